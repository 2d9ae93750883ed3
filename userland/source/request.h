/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the user wants measured or read. It is plain data, and borrows what it points to. */
#ifndef SOURCE_REQUEST_H
#define SOURCE_REQUEST_H

#include "shared/lock_types.h"
#include "stages/filter.h"

/* Where the data comes from. Only the first is measured over time; the others are read once. */
enum origin {
	FROM_MACHINE, /* the kernel, loading the module if need be, and applications */
	FROM_MODULE, /* a loaded module, with no recorder */
	FROM_RESIDENT, /* the resident recorder */
	FROM_PROCESSES, /* what the memory of the filter's pids holds now */
	FROM_FILES, /* capture files, or one ring file */
	FROM_MEMORY, /* the bytes of a ring file */
};

/* The items that are wanted. A source may emit more, if that costs nothing. */
#define WANT_STATS (1U << 0)
#define WANT_WAITS (1U << 1)
#define WANT_ANNOTATIONS (1U << 2)
#define WANT_TIMERS (1U << 3)
#define WANT_WAITERS (1U << 4) /* the waits that are open at the end of the last period */
#define WANT_PERIOD_WAITERS (1U << 5) /* those at the end of every other period */
#define WANT_PASSED_TIME (1U << 8) /* rows as stages/passed_time.h makes them */
#define WANT_THREAD_TIMES (1U << 9) /* in each period, if the filter names any tasks */
#define WANT_EVENTS (WANT_WAITS | WANT_ANNOTATIONS)
#define WANT_RECORDING (WANT_STATS | WANT_EVENTS)

/* The parts of a site that rows need not tell apart. */
#define MERGE_TASKS (1U << 0)
#define MERGE_HOLDERS (1U << 1)
#define MERGE_INSTANCES (1U << 2)

struct tid_list {
	uint32_t count;
	uint32_t tids[KONTEND_MAX_WATCHED];
};

/* How to sample counters. Times are 0 for the default. */
struct counters_options {
	uint64_t period_ns;
	uint64_t fast_period_ns;
	uint64_t memory_period_ns; /* of a process's mappings and malloc statistics */
	bool high_frequency;
	bool all_threads;
	struct tid_list watched;
};

struct request {
	enum origin origin;
	unsigned int wants; /* WANT_* bits */
	struct filter filter;
	bool infer_holders;

	/* FROM_MACHINE. The sizes are 0 for the default. */
	uint64_t duration_ns; /* 0 for no limit */
	uint64_t period_ns; /* 0 for a single period */
	uint64_t first_period_ns; /* 0 if it is as long as the others */
	uint64_t cgroup_id; /* of the filter's cgroup */
	unsigned int merges; /* MERGE_* bits */
	uint32_t stack_depth;
	uint32_t table_bytes;
	uint32_t ring_bytes;
	bool user_stacks;
	bool overwrite; /* a full ring loses its oldest events, not its newest */
	const struct counters_options *counters; /* NULL to sample none */
	const char *node_name; /* NULL for the host name */
	bool around_command; /* a command will be started, with the environment as it is then */
	bool expects_apps; /* the processes are instrumented, even if they never record anything */
	/* The sink keeps no id past a period's end unchecked, so the dictionary may be reset. */
	bool bounded;
	/* Even then, a period may end early so that the end of an older wait is timed well. */
	bool may_end_periods_early;
	/* The dictionary may hold twice what a period needs, so that a busy machine keeps its names. */
	bool spares_resets;

	/* FROM_RESIDENT */
	bool clear; /* reading the statistics clears them */

	/* FROM_FILES */
	char *const *paths; /* "-" is standard input */
	size_t nr_paths;
	const char *since; /* as typed, or NULL */
	const char *until;
	bool *cut_off; /* set if a file stops before its end; may be NULL */

	/* FROM_MEMORY */
	const void *memory; /* aligned to 8 bytes */
	size_t memory_bytes;
};

/* The mask of the lock types that it asks for. */
static inline uint32_t request_types(const struct request *request)
{
	return request->filter.type_mask ?: KONTEND_DEFAULT_TYPES;
}

/* Does the filter name processes or threads? */
static inline bool request_has_targets(const struct request *request)
{
	return request->filter.nr_pids || request->filter.nr_tids;
}

/* Does it name any tasks, by their ids or by their cgroup? */
static inline bool request_filters_tasks(const struct request *request)
{
	return request_has_targets(request) || request->cgroup_id;
}

static inline bool request_times_threads(const struct request *request)
{
	return (request->wants & WANT_THREAD_TIMES) && request_filters_tasks(request);
}

#endif
