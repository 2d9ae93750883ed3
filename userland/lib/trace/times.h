/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A thread's share of a timer or of the lock totals, and the sum over all threads. */
#ifndef LIB_TRACE_TIMES_H
#define LIB_TRACE_TIMES_H

#include "lib/trace/internal.h"
#include "lib/trace/thread.h"

#pragma GCC visibility push(hidden)

/* Only one thread adds to @sum, so it is enough that a signal cannot come in between. */
static inline void add_own(uint64_t *sum, uint64_t amount)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
	asm volatile("addq %1, %0" : "+m"(*sum) : "er"(amount));
#else
	__atomic_fetch_add(sum, amount, __ATOMIC_RELEASE);
#endif
}

/* Count a measurement that the extremes already cover. */
static inline void times_count(struct app_times *times, uint64_t ns)
{
	add_own(&times->total_ns, ns);
	add_own(&times->buckets[kontend_bucket(ns)], 1);
}

static inline bool times_cover(const struct app_times *times, uint64_t ns)
{
	return likely(times && ns >= times->min_ns && ns <= times->max_ns);
}

/* The calling thread's share in @slot, which is made as a block of @kind and @id; or NULL. */
struct app_times *kontend_times_get(unsigned int slot, enum app_block_kind kind, uint32_t id);
void kontend_times_add(struct app_times *times, uint64_t ns);
void kontend_times_merge(struct app_times *times, const struct times_sum *sum);
void kontend_times_sum(unsigned int slot, struct times_sum *sum);

#pragma GCC visibility pop

#endif
