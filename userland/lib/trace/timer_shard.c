// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/timer_shard.h"

#include <pthread.h>
#include <string.h>

#include "lib/trace/memory.h"

/* Shards for the waits of threads that have no room for their own. Written under the setup lock. */
static struct app_shard spare_waits[NR_WAIT_SLOTS];
static bool has_spare_waits;

struct app_shard *kontend_shard_get(unsigned int slot, enum app_block_kind kind, uint32_t id)
{
	struct thread *thread = kontend_thread();
	struct app_shard *shard;

	if (!thread)
		return NULL;
	if (likely(thread->shards[slot]))
		return thread->shards[slot];
	kontend_setup_lock();
	shard = thread->shards[slot] ? NULL : kontend_memory_add(kind, id, sizeof(*shard));
	if (shard) {
		shard->min_ns = UINT64_MAX;
		kontend_memory_publish();
		store_release(thread->shards[slot], shard);
	}
	kontend_setup_unlock();
	return thread->shards[slot];
}

/* A compare-and-swap, since the thread's signal handlers may write the shard too. */
static bool replace(uint64_t *place, uint64_t *seen, uint64_t value)
{
	return __atomic_compare_exchange_n(place, seen, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

static void widen(struct app_shard *shard, uint64_t min_ns, uint64_t max_ns)
{
	uint64_t seen = load_relaxed(shard->min_ns);

	while (min_ns < seen && !replace(&shard->min_ns, &seen, min_ns))
		;
	seen = load_relaxed(shard->max_ns);
	while (max_ns > seen && !replace(&shard->max_ns, &seen, max_ns))
		;
	signal_barrier();
}

void kontend_shard_add(struct app_shard *shard, uint64_t ns)
{
	widen(shard, ns, ns);
	shard_count(shard, ns);
}

void kontend_shard_merge(struct app_shard *shard, const struct shard_sum *sum)
{
	if (!sum->count)
		return;
	widen(shard, sum->min_ns, sum->max_ns);
	add_own(&shard->total_ns, sum->total_ns);
	for (int i = 0; i < KONTEND_NR_BUCKETS; i++)
		add_own(&shard->buckets[i], sum->buckets[i]);
}

void kontend_shard_sum(unsigned int slot, struct shard_sum *sum)
{
	memset(sum, 0, sizeof(*sum));
	for_each_thread(thread) {
		const struct app_shard *shard = load_acquire(thread->shards[slot]);

		if (shard)
			shard_sum_add(sum, shard);
	}
}

void kontend_waits_add(unsigned int type, uint64_t wait_ns)
{
	unsigned int index = type % NR_WAIT_SLOTS;
	struct app_shard *shard =
		kontend_shard_get(NR_TIMER_SLOTS + index, APP_BLOCK_WAIT_SHARD, type);

	if (likely(shard)) {
		kontend_shard_add(shard, wait_ns);
		return;
	}
	kontend_setup_lock();
	for (int i = 0; !has_spare_waits && i < NR_WAIT_SLOTS; i++)
		spare_waits[i] = (struct app_shard){ .min_ns = UINT64_MAX };
	store_release(has_spare_waits, true);
	kontend_shard_add(&spare_waits[index], wait_ns);
	count_drop(measurements);
	kontend_setup_unlock();
}

void kontend_waits_sum(unsigned int type, struct shard_sum *sum)
{
	unsigned int index = type % NR_WAIT_SLOTS;

	kontend_shard_sum(NR_TIMER_SLOTS + index, sum);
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
