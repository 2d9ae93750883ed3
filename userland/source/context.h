/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of the live source share. */
#ifndef SOURCE_CONTEXT_H
#define SOURCE_CONTEXT_H

#include "source/open_period.h"

struct live_context {
	/* What is wanted, of the kernel and of applications alike. All zero without a recorder. */
	struct kontend_config config;
	const char *cgroup; /* the path of its cgroup_id, or NULL */
	/* live_renew() replaces these two, and the period's node. */
	struct capture *capture;
	struct names *names;
	struct pending pending;
};

static inline bool context_wants(const struct live_context *context, uint32_t config_flag)
{
	return context->config.flags & config_flag;
}

static inline uint32_t context_node(const struct live_context *context)
{
	return context->pending.period.node;
}

#endif
