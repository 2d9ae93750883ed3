/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The contents of a profiler that a program created, or of a copy of any profiler. */
#ifndef LIB_TRACE_PROFILER_DATA_H
#define LIB_TRACE_PROFILER_DATA_H

#include <kontend/trace.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#pragma GCC visibility push(hidden)

#define MAX_INTERVALS (1U << 22)

struct interval {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t name;
	uint32_t level;
	uint32_t tid;
	uint32_t cpu;
};

struct counter {
	int64_t value;
	uint32_t name;
};

struct kontend_profiler {
	LIST_ENTRY(kontend_profiler) link;
	pthread_mutex_t lock;
	uint64_t base_ns;
	uint64_t dropped;
	struct interval *intervals; /* in a fresh copy, in the order of their ends */
	size_t nr_intervals;
	size_t intervals_room;
	struct counter *counters; /* in the order of their names */
	size_t nr_counters;
	size_t counters_room;
};

/* The caller holds the lock, or the only reference. Both fail if there is no room. */
bool kontend_append_interval(struct kontend_profiler *profiler, const struct interval *interval);
struct counter *kontend_find_counter(struct kontend_profiler *profiler, uint32_t name, bool create);

#pragma GCC visibility pop

#endif
