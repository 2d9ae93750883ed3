/* SPDX-License-Identifier: GPL-2.0-only */
/* Checking a recorder's configuration, and filling in its defaults. */
#ifndef KONTEND_RECORDER_CONFIG_H
#define KONTEND_RECORDER_CONFIG_H

#include <linux/kontend.h>

int kontend_config_resolve(struct kontend_config *config);
bool kontend_config_has_cpu(const struct kontend_config *config, unsigned int cpu);
u32 kontend_config_hold_bytes(const struct kontend_config *config);
u64 kontend_config_bytes(const struct kontend_config *config);
bool kontend_config_rings_take_waits(const struct kontend_config *config);
bool kontend_config_wants_waits(const struct kontend_config *config);
u32 kontend_config_types(const struct kontend_config *config);
bool kontend_config_wants_sleeps(const struct kontend_config *config);
unsigned int kontend_config_app_depth(const struct kontend_config *config);

#endif
