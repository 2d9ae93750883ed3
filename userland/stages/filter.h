/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which waits to keep. An all-zero filter keeps everything. */
#ifndef STAGES_FILTER_H
#define STAGES_FILTER_H

#include "capture/stream.h"

#define FILTER_MAX_PATTERNS 16

struct filter_tally;

/* Plain data; it borrows its strings. A wait must match each part that is set. */
struct filter {
	/*
	 * A waiter in either list matches, and so does one that descends from any of @pids. Like
	 * @cgroup, they leave out interrupts.
	 */
	uint32_t pids[KONTEND_MAX_FILTER_IDS];
	uint32_t tids[KONTEND_MAX_FILTER_IDS];
	uint32_t nr_pids;
	uint32_t nr_tids;
	const char *cgroup; /* this path and all below it, with or without /sys/fs/cgroup */
	bool has_cpus;
	uint64_t cpu_mask[KONTEND_MAX_CPUS / 64];
	uint32_t type_mask;
	bool hides_sleeps; /* those on no lock, unless their node measured nothing else */
	bool older_types_only; /* leave out what release 0.2 could not see */
	/* Comma-separated lists of the patterns of stages/name_pattern.h. */
	const char *locks[FILTER_MAX_PATTERNS];
	const char *callers[FILTER_MAX_PATTERNS];
	uint32_t nr_locks;
	uint32_t nr_callers;
	/* Rows cannot be cut by these, so they are applied by stages/clip_waits.h alone. */
	uint64_t min_wait_ns;
	int64_t since_ns; /* wall clock; 0 for no bound */
	int64_t until_ns;
	struct filter_tally *tally; /* where a session notes what matched; or NULL */
};

static inline bool cpu_mask_has(const uint64_t *mask, uint64_t cpu)
{
	return cpu < KONTEND_MAX_CPUS && (mask[cpu / 64] >> cpu % 64 & 1);
}

/*
 * A sink that emits to @next the waits, rows and waiters whose site and CPU match, and
 * all periods and losses. Annotations, timers and samples need match only by their task, CPU
 * or cgroup. Dropped waits cannot be shown to match, so a filter that leaves out anything turns
 * them into undecided ones. A period loses its threads' times if the filter chooses other threads.
 * Holds pass if a wait for their lock has. The sink keeps a copy of @filter.
 */
struct capture_sink *filter_sink_new(const struct capture *capture, const struct filter *filter,
				     struct capture_sink *next);
/* Note in @tally, unless it is NULL, what arrives from now on. */
void filter_sink_tally(struct capture_sink *sink, struct filter_tally *tally);
void filter_sink_free(struct capture_sink *sink);

#endif
