// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/times.h"

#include <pthread.h>
#include <string.h>

#include "lib/trace/memory.h"

/* The waits of threads that have no share of their own, under the setup lock. */
static struct app_times spare_waits[NR_WAIT_SLOTS];
static bool has_spare_waits;

struct app_times *kontend_times_get(unsigned int slot, enum app_block_kind kind, uint32_t id)
{
	struct thread *thread = kontend_thread();
	struct app_times *times;

	if (!thread)
		return NULL;
	if (likely(thread->times[slot]))
		return thread->times[slot];
	kontend_setup_lock();
	times = thread->times[slot] ? NULL : kontend_memory_add(kind, id, sizeof(*times));
	if (times) {
		times->min_ns = UINT64_MAX;
		kontend_memory_publish();
		store_release(thread->times[slot], times);
	}
	kontend_setup_unlock();
	return thread->times[slot];
}

/* Atomic against the thread's signal handlers. */
static bool replace(uint64_t *place, uint64_t *seen, uint64_t value)
{
	return __atomic_compare_exchange_n(place, seen, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

static void widen(struct app_times *times, uint64_t min_ns, uint64_t max_ns)
{
	uint64_t seen = load_relaxed(times->min_ns);

	while (min_ns < seen && !replace(&times->min_ns, &seen, min_ns))
		;
	seen = load_relaxed(times->max_ns);
	while (max_ns > seen && !replace(&times->max_ns, &seen, max_ns))
		;
	signal_barrier();
}

void kontend_times_add(struct app_times *times, uint64_t ns)
{
	widen(times, ns, ns);
	times_count(times, ns);
}

void kontend_times_merge(struct app_times *times, const struct times_sum *sum)
{
	if (!sum->count)
		return;
	widen(times, sum->min_ns, sum->max_ns);
	add_own(&times->total_ns, sum->total_ns);
	for (int i = 0; i < KONTEND_NR_BUCKETS; i++)
		add_own(&times->buckets[i], sum->buckets[i]);
}

void kontend_times_sum(unsigned int slot, struct times_sum *sum)
{
	memset(sum, 0, sizeof(*sum));
	for_each_thread(thread) {
		const struct app_times *times = load_acquire(thread->times[slot]);

		if (times)
			shard_sum_add(sum, times);
	}
}

void kontend_waits_add(unsigned int type, uint64_t wait_ns)
{
	unsigned int index = type % NR_WAIT_SLOTS;
	struct app_times *times = kontend_times_get(NR_TIMER_SLOTS + index, APP_BLOCK_WAITS, type);

	if (likely(times)) {
		kontend_times_add(times, wait_ns);
		return;
	}
	kontend_setup_lock();
	for (int i = 0; !has_spare_waits && i < NR_WAIT_SLOTS; i++)
		spare_waits[i] = (struct app_times){ .min_ns = UINT64_MAX };
	store_release(has_spare_waits, true);
	kontend_times_add(&spare_waits[index], wait_ns);
	count_drop(measurements);
	kontend_setup_unlock();
}

void kontend_waits_sum(unsigned int type, struct times_sum *sum)
{
	unsigned int index = type % NR_WAIT_SLOTS;

	kontend_times_sum(NR_TIMER_SLOTS + index, sum);
	if (load_acquire(has_spare_waits))
		shard_sum_add(sum, &spare_waits[index]);
}

static void forget_spare_waits(void)
{
	has_spare_waits = false;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_spare_waits);
}
