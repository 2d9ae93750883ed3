// SPDX-License-Identifier: GPL-2.0-only
/* The statistics tables and the totals. Events from a ring are the independent answer. */
#include "guest/recording.h"

#define EVENTS_AND_STATS (KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS)
#define SPINLOCKS (1 << KONTEND_LOCK_SPINLOCK)

static int compare_u64(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The middle of the bucket that holds the wait of this rank. */
static uint64_t estimate(const struct sum *sum, uint64_t rank)
{
	unsigned int bucket = 0;

	for (uint64_t seen = sum->buckets[0]; seen <= rank; seen += sum->buckets[bucket])
		bucket++;
	return (kontend_bucket_floor(bucket) + kontend_bucket_floor(bucket + 1) - 1) / 2;
}

TEST(rows_are_exact_and_percentiles_within_a_fifth)
{
	struct kontend *device = START(.flags = EVENTS_AND_STATS, .type_mask = SPINLOCKS);
	uint64_t waits[256], count = 0, total = 0, lock = 0;
	const struct kontend_record *record;
	struct kontend_reader *reader;
	struct sum sum;

	for (unsigned int us = 10; us <= 10240; us *= 2)
		lock = fight(REQUEST(.rounds = 8, .hold_us = us)).waiter.request.address;
	MUST(kontend_disable(device));
	MUST(kontend_reader_open(device, &reader));
	while (kontend_reader_next(reader, KONTEND_READER_DRAIN, &record) > 0 && count < 256) {
		const struct kontend_wait_record *wait = (const void *)record;

		if (record->type == KONTEND_RECORD_WAIT && wait->key.lock == lock) {
			waits[count++] = wait->wait_ns;
			total += wait->wait_ns;
		}
	}
	ASSERT_EQ(count, 88);
	qsort(waits, count, sizeof(waits[0]), compare_u64);

	sum = SUM(device, .lock = lock);
	ASSERT_EQ(sum.count, count);
	EXPECT_EQ(sum.wait_ns, total);
	EXPECT_EQ(sum.min_ns, waits[0]);
	EXPECT_EQ(sum.max_ns, waits[count - 1]);
	for (uint64_t rank = 0; rank < count; rank++)
		EXPECT_TRUE(within_percent(estimate(&sum, rank), waits[rank], 20));
	kontend_reader_close(reader);
	kontend_close(device);
}

TEST(clearing_loses_nothing_that_arrives_meanwhile)
{
	struct actor passer = { FIXTURE_PASS, { .rounds = 200000, .extra = 50 }, "passer", 1 };
	struct kontend *device = START(.type_mask = SPINLOCKS);
	uint64_t lock = PASS_THROUGH(.rounds = 0, .extra = 50).address;
	uint64_t passes = 0, count = 0, reads_meanwhile = 0;

	MUST(pin_thread(0, 0));
	/* Again, if the host let the passes go by with the reader stalled. */
	for (; reads_meanwhile < 2; passes += passer.request.rounds) {
		bool running = true;

		MUST(actor_start(&passer));
		while (running) {
			uint64_t read;

			running = pthread_tryjoin_np(passer.thread, NULL) != 0;
			read = SUM(device, .lock = lock, .stats.flags = KONTEND_STATS_CLEAR).count;
			reads_meanwhile += running && read;
			count += read;
		}
	}
	EXPECT_EQ(count, passes / 50);
	EXPECT_EQ(SUM(device, .lock = lock).count, 0);
	kontend_close(device);
}

TEST(merging_makes_fewer_rows)
{
	struct kontend *apart = START(.stack_depth = 1);
	struct kontend *merged =
		START(.flags = KONTEND_CONFIG_MERGE_TASKS | KONTEND_CONFIG_MERGE_HOLDERS |
			       KONTEND_CONFIG_MERGE_INSTANCES,
		      .type_mask = MUTEXES);
	struct kontend_cache cache = { .size = sizeof(cache) };
	struct sum sum, one;
	uint64_t lock = 0;

	for (unsigned int i = 0; i < 3; i++)
		lock = fight(REQUEST(.lock = FIXTURE_SLAB, .index = i, .rounds = 10,
				     .hold_us = 5000))
			       .waiter.request.address;
	one = SUM(apart, .lock = lock, .type_mask = MUTEXES);
	sum = SUM(merged, .class_offset = 40);
	EXPECT_EQ(one.count, 10);
	EXPECT_EQ(sum.top.count, 30);
	EXPECT_EQ(sum.top.key.lock | sum.top.key.waiter.tid | sum.top.key.holder.tid, 0);

	EXPECT_EQ(sum.top.key.class_kind, KONTEND_CLASS_SLAB);
	cache.class_id = sum.top.key.class_id;
	EXPECT_EQ(kontend_get_cache(merged, &cache), 0);
	EXPECT_STREQ(cache.name, "fixture_object");
	cache.class_id++;
	EXPECT_EQ(kontend_get_cache(merged, &cache), -ENOENT);
	kontend_close(apart);
	kontend_close(merged);
}

static struct kontend_totals totals_of(struct kontend *device, unsigned int type)
{
	struct kontend_totals totals = { .size = sizeof(totals), .type = type };

	MUST(kontend_get_totals(device, &totals));
	return totals;
}

/* Nothing else in the guest waits to read a per-CPU rwsem. */
TEST(two_recorders_and_the_totals_agree)
{
	struct fixture_request request = { .lock = KONTEND_LOCK_PERCPU_RWSEM_READ,
					   .rounds = 20,
					   .hold_us = 1000 };
	struct kontend *idle, *first, *second;
	struct kontend_totals before, after;
	struct sum sums[2];

	MUST(reload_module(""));
	idle = open_device();
	fight(request);
	before = totals_of(idle, request.lock);
	EXPECT_EQ(before.count, 20);

	first = START();
	second = START(.stack_depth = 2, .flags = KONTEND_CONFIG_MERGE_TASKS);
	fight(request);
	sums[0] = SUM(first, .type_mask = 1U << request.lock, .stats.flags = KONTEND_STATS_CLEAR);
	sums[1] = SUM(second, .type_mask = 1U << request.lock);
	after = totals_of(idle, request.lock);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(sums[i].count, 20);
		EXPECT_EQ(sums[i].count, after.count - before.count);
		EXPECT_EQ(sums[i].wait_ns, after.wait_ns - before.wait_ns);
		for (int bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
			EXPECT_EQ(sums[i].buckets[bucket],
				  after.buckets[bucket] - before.buckets[bucket]);
	}

	/* Another module reads the same. */
	request = fixture(FIXTURE_TOTALS, request);
	EXPECT_EQ(request.waits, after.count);
	EXPECT_EQ(request.wait_ns, after.wait_ns);
	kontend_close(idle);
	kontend_close(first);
	kontend_close(second);
}

static bool slow_path_is_hooked(void)
{
	return !system("grep -q slowpath /sys/kernel/tracing/enabled_functions");
}

TEST(without_totals_nothing_is_hooked_while_idle)
{
	struct kontend_totals totals = { .size = sizeof(totals) };
	struct kontend *device;

	MUST(reload_module("totals=0"));
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_IDLE);
	EXPECT_FALSE(slow_path_is_hooked());
	device = START();
	EXPECT_EQ(kontend_get_totals(device, &totals), -ENODATA);
	EXPECT_TRUE(slow_path_is_hooked());
	kontend_close(device);
	EXPECT_FALSE(slow_path_is_hooked());
}

TEST(sources_are_attached_only_for_the_kernels_types)
{
	struct kontend *application, *mutexes, *spinlocks;
	uint64_t lock;

	MUST(reload_module("totals=0"));
	application = START(.type_mask = 1U << KONTEND_LOCK_PTHREAD_MUTEX);
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_IDLE);
	EXPECT_FALSE(slow_path_is_hooked());

	/* Spins inside a mutex's wait are subtracted from it, so they must be seen. */
	mutexes = START(.type_mask = MUTEXES);
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_FTRACE);
	EXPECT_TRUE(slow_path_is_hooked());

	/* The paravirtual slow path is seen by the tracepoints alone, so they must stay. */
	spinlocks = START(.type_mask = 1U << KONTEND_LOCK_SPINLOCK);
	kontend_close(mutexes);
	lock = PASS_THROUGH(.mode = FIXTURE_PASS_PARAVIRT, .rounds = 1).address;
	EXPECT_EQ(SUM(spinlocks, .lock = lock).count, 1);

	kontend_close(spinlocks);
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_IDLE);
	EXPECT_FALSE(slow_path_is_hooked());
	kontend_close(application);
}

TEST_HARNESS_MAIN
