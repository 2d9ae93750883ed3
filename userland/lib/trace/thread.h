/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A thread's clock, rings and shards. A thread gets them at its first call, and when it is gone a
 * new thread takes them over with their contents. So memory follows the number of threads alive at
 * once, and nothing is lost when one exits.
 */
#ifndef LIB_TRACE_THREAD_H
#define LIB_TRACE_THREAD_H

#include "lib/trace/clock.h"
#include "layout/ring_file.h"
#include "lib/trace/mapping.h"

#pragma GCC visibility push(hidden)

#define MAX_THREADS 16384
/* One writer is the thread's, and the rest are for signal handlers that each interrupt a write. */
#define NR_WRITERS 4
#define NR_TIMER_SLOTS (APP_MAX_TIMERS + 1)
#define NR_WAIT_SLOTS 16
/* Each ring of a writer is at least twice as large as the one before. */
#define MAX_WRITER_RINGS 12

/* The writing end of a ring. It trusts nothing in shared memory. */
struct writer {
	bool idle;
	uint64_t head;
	uint64_t limit; /* records up to here overwrite nothing that a reader may still take */
	uint64_t seq;
	uintptr_t origin; /* the address that position 0 would have, on this lap */
	struct app_ring *ring;
	uint32_t data_bytes;
	bool full_grown; /* it has been refused a larger ring */
	uint64_t lap_ns; /* when this lap began */
	uint64_t nr_intervals; /* ever written */

	/* All that it has had, oldest first. The count is released, for the default profiler. */
	struct app_ring *rings[MAX_WRITER_RINGS];
	unsigned int nr_rings;

	/* The ring, head and nr_intervals at the default profiler's last reset. */
	struct app_ring *reset_ring;
	uint64_t reset_head;
	uint64_t reset_intervals;
};

struct thread {
	struct clock clock;
	uint64_t cpu_and_tid; /* as in a record; the CPU is up to a millisecond old */
	uint32_t tid;
	uint32_t pid;
	struct writer writers[NR_WRITERS];
	struct app_open_wait *open_wait; /* NULL until the thread has shown a wait */
	uint64_t open_wait_seq; /* its seq, which is never read back from shared memory */

	bool renewing; /* the clock is being renewed */
	uint64_t start_ns;
	uint64_t next_cpu_ns; /* when to look again at the CPU, and at the name */
	uint64_t next_name_ns;
	uint32_t name_slot; /* 0 until it has written to a ring */
	unsigned int exit_rounds;
	bool leaving;
	struct thread *next_leaving;
	struct thread *next; /* never changes */

	/* Both hold struct app_shards, which are released for those who add them up. */
	SPARSE_ARRAY(timer_shards, NR_TIMER_SLOTS);
	struct app_shard *wait_shards[NR_WAIT_SLOTS];
	bool has_timer_shard;
};

/* Never NULL. It starts as an all-zero structure, with which every fast path fails. */
extern __thread INITIAL_EXEC struct thread *kontend_this_thread;

/* The calling thread's state, which is set up if need be; or NULL if there is no room. */
struct thread *kontend_thread(void);
/* The head of the list of all threads' states. */
struct thread *kontend_threads(void);

/* Withdraw the wait that the calling @thread shows to readers, if there is one. */
static inline void thread_hide_wait(struct thread *thread)
{
	if (thread->open_wait_seq % 2)
		store_relaxed(thread->open_wait->seq, ++thread->open_wait_seq);
}

#define for_each_thread(thread) \
	for (struct thread *thread = kontend_threads(); thread; thread = thread->next)

#pragma GCC visibility pop

#endif
