// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/thread_times.h"

#include <sys/param.h>

#include "capture/lock_types.h"

/* The waiters of these are counted by the kernel as waiting for I/O. */
#define IO_LOCK_TYPES (1U << KONTEND_LOCK_FOLIO | 1U << KONTEND_LOCK_BIT)

/* Take as much of @ns from *@from as it has, and return that. */
static uint64_t take(uint64_t *from, uint64_t ns)
{
	ns = MIN(ns, *from);
	*from -= ns;
	return ns;
}

/*
 * The time on locks is that of the rows. The scheduler's accounts have their spinning as running,
 * and a wait that the module was not timing as a sleep, or as I/O. What remains is the work that a
 * waiter does between its sleeps.
 */
bool thread_times_of(const struct summary *summary, struct thread_times *times)
{
	const uint64_t *states = summary->threads.ns;
	uint64_t locks_ns = summary->totals.wait_ns - summary_sleep_ns(summary);
	uint64_t timed_ns = states[KONTEND_THREAD_LOCK] + states[KONTEND_THREAD_IO_LOCK];
	uint64_t io_locks_ns = summary_wait_ns(summary, IO_LOCK_TYPES);
	uint64_t left_ns = locks_ns, *ns = times->ns;

	if (!summary->threads.filter || summary->has_untimed_threads ||
	    (summary->has_several_filters && summary->overlap_ns))
		return false;
	ns[PART_RUNNING] = states[KONTEND_THREAD_RUNNING];
	ns[PART_CPU_WAIT] = states[KONTEND_THREAD_QUEUED];
	ns[PART_LOCKS] = locks_ns;
	ns[PART_IO] = states[KONTEND_THREAD_IO];
	ns[PART_OTHER] = states[KONTEND_THREAD_SLEEP] + timed_ns;

	take(&io_locks_ns, states[KONTEND_THREAD_IO_LOCK]);
	left_ns -= take(&ns[PART_RUNNING], MIN(summary->totals.spin_ns, left_ns));
	left_ns -= take(&ns[PART_IO], MIN(io_locks_ns, left_ns));
	left_ns -= take(&ns[PART_OTHER], left_ns);
	left_ns -= take(&ns[PART_RUNNING], left_ns);
	take(&ns[PART_CPU_WAIT], left_ns);

	times->total_ns = 0;
	for (enum thread_part part = 0; part < NR_THREAD_PARTS; part++)
		times->total_ns += ns[part];
	return true;
}
