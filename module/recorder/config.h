/* SPDX-License-Identifier: GPL-2.0-only */
/* Checking a recorder's configuration, and filling in its defaults. */
#ifndef KONTEND_RECORDER_CONFIG_H
#define KONTEND_RECORDER_CONFIG_H

#include <linux/kontend.h>

/* A table that is not wanted has 0 bytes. */
struct kontend_table_sizes {
	u32 waits;
	u32 holds;
};

struct kontend_memory_plan {
	struct kontend_table_sizes online;
	struct kontend_table_sizes offline;
	u64 bytes; /* in all, at most */
};

int kontend_config_resolve(struct kontend_config *config);
bool kontend_config_has_cpu(const struct kontend_config *config, unsigned int cpu);
struct kontend_memory_plan kontend_config_plan(const struct kontend_config *config);
bool kontend_config_rings_take_waits(const struct kontend_config *config);
bool kontend_config_wants_waits(const struct kontend_config *config);
u32 kontend_config_types(const struct kontend_config *config);
bool kontend_config_wants_sleeps(const struct kontend_config *config);
unsigned int kontend_config_app_depth(const struct kontend_config *config);

#endif
