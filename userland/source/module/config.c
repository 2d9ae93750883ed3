// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/config.h"

#include <string.h>

#include "shared/lock_types.h"
#include "util/alloc.h"

static const struct {
	unsigned int merge;
	uint32_t flag;
} merge_flags[] = {
	{ MERGE_TASKS, KONTEND_CONFIG_MERGE_TASKS },
	{ MERGE_HOLDERS, KONTEND_CONFIG_MERGE_HOLDERS },
	{ MERGE_INSTANCES, KONTEND_CONFIG_MERGE_INSTANCES },
};

/* Only the scheduler shows a percpu-rwsem's writer waiting for its readers. */
bool request_needs_sleeps(const struct request *request)
{
	return (request->wants & (WANT_STATS | WANT_WAITS | WANT_WAITERS)) &&
	       (request_types(request) &
		(KONTEND_SLEEP_TYPES | 1U << KONTEND_LOCK_PERCPU_RWSEM_WRITE));
}

/* KONTEND_CONFIG_EVENTS asks for rings, which get waits unless KONTEND_CONFIG_NO_WAITS is set. */
static uint32_t flags_of_request(const struct request *request)
{
	uint32_t flags = 0;

	if (request->wants & WANT_STATS)
		flags |= KONTEND_CONFIG_STATS;
	if (request->wants & WANT_WAITS)
		flags |= KONTEND_CONFIG_EVENTS;
	else if ((request->wants & WANT_RECORDING) != WANT_STATS)
		flags |= KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_NO_WAITS;
	if (request->wants & WANT_ANNOTATIONS)
		flags |= KONTEND_CONFIG_ANNOTATIONS;
	if ((request->wants & (WANT_STATS | WANT_WAITS)) && request_needs_sleeps(request))
		flags |= KONTEND_CONFIG_SLEEPS;
	if ((request->wants & (WANT_STATS | WANT_WAITS)) && !(request->merges & MERGE_HOLDERS))
		flags |= KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_BLAME;
	if (request_times_threads(request))
		flags |= KONTEND_CONFIG_THREAD_TIMES;
	if (request->overwrite)
		flags |= KONTEND_CONFIG_OVERWRITE;
	if (request->filter.has_cpus)
		flags |= KONTEND_CONFIG_CPU_FILTER;
	for (size_t i = 0; i < ARRAY_SIZE(merge_flags); i++)
		if (request->merges & merge_flags[i].merge)
			flags |= merge_flags[i].flag;
	if (request->filter.nr_pids)
		flags |= KONTEND_CONFIG_DESCENDANTS;
	/* A measurement says which of several ids matched nothing, so its rows keep their tasks. */
	if (request->period_ns && request->filter.nr_pids + request->filter.nr_tids > 1)
		flags &= ~KONTEND_CONFIG_MERGE_TASKS;
	return flags;
}

struct kontend_config config_of_request(const struct request *request)
{
	const struct filter *filter = &request->filter;
	struct kontend_config config = {
		.size = sizeof(config),
		.flags = flags_of_request(request),
		.stack_depth = request->stack_depth,
		.table_bytes = request->table_bytes,
		.type_mask = filter->type_mask,
		.min_wait_ns = filter->min_wait_ns,
		.cgroup_id = request->cgroup_id,
		.nr_pids = filter->nr_pids,
		.nr_tids = filter->nr_tids,
	};

	memcpy(config.pids, filter->pids, sizeof(config.pids));
	memcpy(config.tids, filter->tids, sizeof(config.tids));
	memcpy(config.cpu_mask, filter->cpu_mask, sizeof(config.cpu_mask));
	/* Without rings here, the size is meant for applications alone. */
	if (config.flags & KONTEND_CONFIG_EVENTS)
		config.ring_bytes = request->ring_bytes;
	if (request->user_stacks)
		config.user_stack_depth = request->stack_depth ?: KONTEND_DEFAULT_STACK_DEPTH;
	return config;
}

void config_leave_out_sleeps(struct kontend_config *config)
{
	config->flags &= ~(KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_BLAME);
	if (!config->type_mask)
		return;
	config->type_mask &= ~(KONTEND_KERNEL_TYPES & KONTEND_SLEEP_TYPES);
	/* An empty mask would mean all types, and the module never sees this one. */
	config->type_mask = config->type_mask ?: 1U << KONTEND_LOCK_USER;
}

struct request request_of_config(const struct kontend_config *config)
{
	struct request request = {
		.origin = FROM_RESIDENT,
		.filter = { .nr_pids = config->nr_pids,
			    .nr_tids = config->nr_tids,
			    .has_cpus = config->flags & KONTEND_CONFIG_CPU_FILTER,
			    .type_mask = config->type_mask,
			    .min_wait_ns = config->min_wait_ns },
		.cgroup_id = config->cgroup_id,
		.stack_depth = config->stack_depth,
		.table_bytes = config->table_bytes,
		.ring_bytes = config->ring_bytes,
		.user_stacks = config->user_stack_depth,
		.overwrite = config->flags & KONTEND_CONFIG_OVERWRITE,
	};

	memcpy(request.filter.pids, config->pids, sizeof(config->pids));
	memcpy(request.filter.tids, config->tids, sizeof(config->tids));
	memcpy(request.filter.cpu_mask, config->cpu_mask, sizeof(config->cpu_mask));
	if (config->flags & KONTEND_CONFIG_STATS)
		request.wants |= WANT_STATS;
	if ((config->flags & KONTEND_CONFIG_EVENTS) && !(config->flags & KONTEND_CONFIG_NO_WAITS))
		request.wants |= WANT_WAITS;
	if (config->flags & KONTEND_CONFIG_ANNOTATIONS)
		request.wants |= WANT_ANNOTATIONS;
	for (size_t i = 0; i < ARRAY_SIZE(merge_flags); i++)
		if (config->flags & merge_flags[i].flag)
			request.merges |= merge_flags[i].merge;
	return request;
}
