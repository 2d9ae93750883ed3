// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/timer_shard.h"

#include <pthread.h>
#include <string.h>

#include "lib/trace/budget.h"
#include "lib/trace/memory.h"

/* Shards for the waits of threads that have no room for their own. Written under the setup lock. */
static struct app_shard spare_waits[NR_WAIT_SLOTS];
static bool has_spare_waits;
static SPARSE_ARRAY(common_shards, NR_TIMER_SLOTS);

/* This is called under the setup lock, and may return NULL. */
static struct app_shard *new_shard(enum app_block_kind kind, uint32_t id)
{
	struct app_shard *shard = kontend_memory_add(kind, id, sizeof(*shard));

	if (shard) {
		shard->min_ns = UINT64_MAX;
		kontend_memory_publish();
	}
	return shard;
}

static bool may_have_own(struct thread *thread, uint32_t timer)
{
	size_t bytes = round_up(sizeof(struct app_shard), APP_BLOCK_ALIGN);

	if (!thread->has_timer_shard) {
		thread->has_timer_shard = true;
		return true;
	}
	if (!thread->timer_shards[timer / SPARSE_ROW])
		bytes += SPARSE_ROW * sizeof(void *);
	return kontend_budget_take(bytes);
}

static void add_timer_shard(struct thread *thread, uint32_t timer, uint32_t name)
{
	void **place;

	kontend_setup_lock();
	place = kontend_sparse_place(may_have_own(thread, timer) ? thread->timer_shards :
								   common_shards,
				     timer, &kontend_process_arena);
	if (place && !*place)
		store_release(*place, new_shard(APP_BLOCK_TIMER_SHARD, name));
	kontend_setup_unlock();
}

/* The shard to which the calling thread adds, which is made if need be; or NULL. */
static struct app_shard *timer_shard(uint32_t timer, uint32_t name, bool *is_own)
{
	struct thread *thread = kontend_thread();
	struct app_shard *own;

	if (!thread)
		return NULL;
	own = sparse_get(thread->timer_shards, timer);
	if (unlikely(!own) && !(thread->has_timer_shard && sparse_get(common_shards, timer))) {
		add_timer_shard(thread, timer, name);
		own = sparse_get(thread->timer_shards, timer);
	}
	*is_own = own;
	return own ?: sparse_get(common_shards, timer);
}

static struct app_shard *wait_shard(unsigned int type)
{
	struct thread *thread = kontend_thread();
	struct app_shard **place;

	if (!thread)
		return NULL;
	place = &thread->wait_shards[type % NR_WAIT_SLOTS];
	if (likely(*place))
		return *place;
	kontend_setup_lock();
	if (!*place)
		store_release(*place, new_shard(APP_BLOCK_WAIT_SHARD, type));
	kontend_setup_unlock();
	return *place;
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

static void add_to(uint64_t *sum, uint64_t amount, bool is_own)
{
	if (likely(is_own))
		add_own(sum, amount);
	else
		__atomic_fetch_add(sum, amount, __ATOMIC_RELEASE);
}

static void measure(struct app_shard *shard, uint64_t ns, bool is_own)
{
	widen(shard, ns, ns);
	add_to(&shard->total_ns, ns, is_own);
	add_to(&shard->buckets[kontend_bucket(ns)], 1, is_own);
}

bool kontend_shard_add(uint32_t timer, uint32_t name, uint64_t ns)
{
	bool is_own;
	struct app_shard *shard = timer_shard(timer, name, &is_own);

	if (shard)
		measure(shard, ns, is_own);
	return shard;
}

bool kontend_shard_merge(uint32_t timer, uint32_t name, const struct shard_sum *sum)
{
	bool is_own;
	struct app_shard *shard = timer_shard(timer, name, &is_own);

	if (!shard || !sum->count)
		return shard;
	widen(shard, sum->min_ns, sum->max_ns);
	add_to(&shard->total_ns, sum->total_ns, is_own);
	for (int i = 0; i < KONTEND_NR_BUCKETS; i++)
		add_to(&shard->buckets[i], sum->buckets[i], is_own);
	return true;
}

static void include(struct shard_sum *sum, const struct app_shard *shard)
{
	if (shard)
		shard_sum_add(sum, shard);
}

void kontend_shard_sum(uint32_t timer, struct shard_sum *sum)
{
	memset(sum, 0, sizeof(*sum));
	for_each_thread(thread)
		include(sum, sparse_get(thread->timer_shards, timer));
	include(sum, sparse_get(common_shards, timer));
}

void kontend_waits_add(unsigned int type, uint64_t wait_ns)
{
	struct app_shard *shard = wait_shard(type);

	if (likely(shard)) {
		measure(shard, wait_ns, true);
		return;
	}
	kontend_setup_lock();
	for (int i = 0; !has_spare_waits && i < NR_WAIT_SLOTS; i++) {
		memset(&spare_waits[i], 0, sizeof(*spare_waits));
		spare_waits[i].min_ns = UINT64_MAX;
	}
	store_release(has_spare_waits, true);
	measure(&spare_waits[type % NR_WAIT_SLOTS], wait_ns, true);
	count_drop(measurements);
	kontend_setup_unlock();
}

void kontend_waits_sum(unsigned int type, struct shard_sum *sum)
{
	unsigned int index = type % NR_WAIT_SLOTS;

	memset(sum, 0, sizeof(*sum));
	for_each_thread(thread)
		include(sum, load_acquire(thread->wait_shards[index]));
	if (load_acquire(has_spare_waits))
		shard_sum_add(sum, &spare_waits[index]);
}

static void forget_shards(void)
{
	memset(common_shards, 0, sizeof(common_shards));
	has_spare_waits = false;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_shards);
}
