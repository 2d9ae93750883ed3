/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A shard is one thread's part of a timer or of the lock totals. Only that thread writes it. Threads
 * that the budget has no shard for add to a timer's common one, atomically.
 */
#ifndef LIB_TRACE_TIMER_SHARD_H
#define LIB_TRACE_TIMER_SHARD_H

#include "lib/trace/internal.h"
#include "lib/trace/thread.h"

#pragma GCC visibility push(hidden)

/* Only one thread adds to @sum, so the addition has to be atomic only against its signals. */
static inline void add_own(uint64_t *sum, uint64_t amount)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
	asm volatile("addq %1, %0" : "+m"(*sum) : "er"(amount));
#else
	__atomic_fetch_add(sum, amount, __ATOMIC_RELEASE);
#endif
}

/* Count a measurement that the extremes already cover. */
static inline void shard_count(struct app_shard *shard, uint64_t ns)
{
	add_own(&shard->total_ns, ns);
	add_own(&shard->buckets[kontend_bucket(ns)], 1);
}

static inline bool shard_covers(const struct app_shard *shard, uint64_t ns)
{
	return likely(shard && ns >= shard->min_ns && ns <= shard->max_ns);
}

/* @timer's name has the id @name. These two return false if there is no room for a shard. */
bool kontend_shard_add(uint32_t timer, uint32_t name, uint64_t ns);
bool kontend_shard_merge(uint32_t timer, uint32_t name, const struct shard_sum *sum);
void kontend_shard_sum(uint32_t timer, struct shard_sum *sum);

#pragma GCC visibility pop

#endif
