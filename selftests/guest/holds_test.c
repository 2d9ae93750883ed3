// SPDX-License-Identifier: GPL-2.0-only
/* How long a lock was held, between readings of the clock inside each hold and around it. */
#include "guest/sleeping.h"

#define BLAME (KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_BLAME)
#define HOLD_US 30000

static void expect_hold(struct __test_metadata *_metadata, struct sum sum, bool is_exact,
			uint64_t inner_ns, uint64_t outer_ns)
{
	EXPECT_EQ(sum.count, 1);
	EXPECT_EQ(sum.failed, !is_exact);
	EXPECT_GE(with_clock_error(sum.wait_ns), inner_ns);
	EXPECT_LE(sum.wait_ns, with_clock_error(outer_ns));
	EXPECT_EQ(sum.max_ns, sum.wait_ns);
	EXPECT_EQ(sum.buckets[kontend_bucket(sum.wait_ns)], 1);
}

/* Returns how long the lock was surely held from now on. */
static uint64_t keep_for_a_while(void)
{
	uint64_t start_ns = monotonic_ns();

	usleep(HOLD_US);
	return monotonic_ns() - start_ns;
}

/* The first holder had the lock before anybody came. The second was seen to get it. */
TEST(exact_after_a_hand_over_and_otherwise_a_lower_bound)
{
	struct actor second = {
		FIXTURE_TAKE,
		{ .lock = KONTEND_LOCK_MUTEX, .mode = FIXTURE_HOLD_ASLEEP, .hold_us = ~0U },
		"second",
		-1
	};
	struct kontend *device = START(.flags = BLAME), *plain = START();
	uint64_t arrival_ns, hand_over_ns, first_ns, first_end_ns, second_ns, lock;
	struct actor first, last;

	hold_mutex(&first, FIXTURE_HOLD_ASLEEP);
	keep_for_a_while();
	arrival_ns = monotonic_ns();
	MUST(actor_start(&second));
	await_sleep(&second, "fixture_take_mutex");
	wait_for_mutex(&last, -1);
	first_ns = keep_for_a_while();

	hand_over_ns = monotonic_ns();
	release_mutex(&first);
	first_end_ns = monotonic_ns();
	await_sleep(&second, "fixture_keep");
	second_ns = keep_for_a_while();
	release_mutex(&second);
	lock = first.request.address;

	expect_hold(_metadata, SUM(device, .holds = true, .lock = lock, .holder = second.tid), true,
		    second_ns, monotonic_ns() - hand_over_ns);
	expect_hold(_metadata, SUM(device, .holds = true, .lock = lock, .holder = first.tid), false,
		    first_ns, first_end_ns - arrival_ns);
	MUST(actor_join(&last));
	EXPECT_EQ(SUM(device, .holds = true, .lock = lock).count, 2);
	EXPECT_EQ(
		SUM(device, .lock = lock, .type_mask = 1U << shown_type(KONTEND_LOCK_MUTEX)).count,
		2);
	EXPECT_EQ(SUM(plain, .holds = true).rows, 0);
	kontend_close(plain);
	kontend_close(device);
}

/* The brief holder wakes nobody, since the first waiter is awake and has no CPU. */
TEST(slow_a_hold_has_none_of_the_time_before_an_unseen_release)
{
	struct actor first, brief, slow, occupier, woken, late;
	uint64_t start_ns, slow_ns;
	struct kontend *device;

	if (kernel_is_rt())
		SKIP(return, "an rt-mutex is kept for the waiter that was woken");
	MUST(pin_thread(0, DUEL_HOLDER_CPU));
	device = START(.flags = BLAME);
	hold_mutex(&first, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&woken, DUEL_WAITER_CPU);
	occupy_cpu(&occupier, DUEL_WAITER_CPU);
	release_mutex(&first);
	hold_mutex(&brief, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&late, DUEL_HOLDER_CPU);
	keep_for_a_while();
	release_mutex(&brief);

	start_ns = monotonic_ns();
	hold_mutex(&slow, FIXTURE_HOLD_ASLEEP);
	MUST(-pthread_kill(occupier.thread, SIGUSR1));
	MUST(actor_join(&occupier));
	await_sleep(&woken, "fixture_take_mutex");
	slow_ns = keep_for_a_while();
	release_mutex(&slow);
	expect_hold(_metadata,
		    SUM(device, .holds = true, .lock = slow.request.address, .holder = slow.tid),
		    false, slow_ns, monotonic_ns() - start_ns);
	MUST(actor_join(&woken));
	MUST(actor_join(&late));
	kontend_close(device);
}

/* As in PostgreSQL, each waiter sleeps in a place of its own. */
struct queued {
	pthread_t thread;
	pid_t tid;
	int word;
};

static void *queue_up(void *data)
{
	struct queued *queued = data;

	__atomic_store_n(&queued->tid, gettid(), __ATOMIC_RELEASE);
	syscall(SYS_futex, &queued->word, FUTEX_WAIT_PRIVATE, 0, NULL);
	return NULL;
}

static void *wake_queued(void *data)
{
	struct queued *queued = data;

	syscall(SYS_futex, &queued->word, FUTEX_WAKE_PRIVATE, 1);
	return NULL;
}

/* The second holder is a new thread, which cannot have had the lock since its waiter came. */
TEST(slow_the_length_of_a_queue_is_no_hold)
{
	struct kontend *device = START(.flags = BLAME, .nr_pids = 1, .pids = { getpid() });
	struct queued queue[2] = {};
	uint64_t start_ns, kept_ns;
	pthread_t newcomer;

	sleep_once_on(&queue[0].word, 0);
	ASSERT_GE(teach_stacks(device, KONTEND_LOCK_POSTGRES_LWLOCK).samples, 1);
	start_ns = monotonic_ns();
	for (int i = 0; i < 2; i++) {
		MUST(-pthread_create(&queue[i].thread, NULL, queue_up, &queue[i]));
		await_thread(&queue[i].tid, "queued", "futex");
	}
	kept_ns = keep_for_a_while();
	wake_queued(&queue[0]);
	MUST(-pthread_create(&newcomer, NULL, wake_queued, &queue[1]));
	while (pthread_tryjoin_np(queue[1].thread, NULL))
		usleep(1000);

	expect_hold(_metadata,
		    SUM(device, .holds = true, .type_mask = 1U << KONTEND_LOCK_POSTGRES_LWLOCK),
		    false, kept_ns, monotonic_ns() - start_ns);
	kontend_close(device);
}

/* One hold of fixture_mutex. Returns its address. */
static uint64_t hold_once(void)
{
	struct actor holder, waiter;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&waiter, -1);
	release_mutex(&holder);
	MUST(actor_join(&waiter));
	return holder.request.address;
}

TEST(slow_a_wait_that_ended_unmeasured_is_no_part_of_a_later_hold)
{
	struct kontend *device = START(.flags = BLAME);
	struct actor holder, waiter;
	uint64_t start_ns, lock;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&waiter, -1);
	MUST(kontend_disable(device));
	release_mutex(&holder);
	MUST(actor_join(&waiter));
	keep_for_a_while();
	MUST(kontend_enable(device));

	start_ns = monotonic_ns();
	lock = hold_once();
	expect_hold(_metadata, SUM(device, .holds = true, .lock = lock), false, 0,
		    monotonic_ns() - start_ns);
	kontend_close(device);
}

TEST(slow_filters_apply_by_the_waiter)
{
	struct kontend *wanting[] = {
		START(.flags = BLAME, .nr_pids = 1, .pids = { getpid() }),
		START(.flags = BLAME, .min_wait_ns = 1),
	};
	struct kontend *others[] = {
		START(.flags = BLAME, .nr_tids = 1, .tids = { gettid() }),
		START(.flags = BLAME, .min_wait_ns = 1000000 * MS),
		START(.flags = BLAME, .type_mask = 1U << KONTEND_LOCK_SEMAPHORE),
	};
	uint64_t lock = hold_once();

	for (size_t i = 0; i < ARRAY_SIZE(wanting); i++) {
		EXPECT_EQ(SUM(wanting[i], .holds = true, .lock = lock).count, 1);
		kontend_close(wanting[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		EXPECT_EQ(SUM(others[i], .holds = true, .lock = lock).count, 0);
		kontend_close(others[i]);
	}
}

static int count_dropped(const struct kontend_record *record, void *count)
{
	const struct kontend_row_record *row = (const void *)record;

	if (record->type == KONTEND_RECORD_HOLD && !row->nr_buckets)
		*(uint64_t *)count += row->count;
	return 0;
}

static uint64_t dropped_holds(struct kontend *device, unsigned int flags)
{
	struct kontend_read_stats read = { .size = sizeof(read), .flags = flags };
	uint64_t count = 0;

	MUST(kontend_read_stats(device, &read, count_dropped, &count));
	return count;
}

static void hold_for(unsigned int lock, unsigned int index, uint32_t hold_us)
{
	fight(REQUEST(.lock = lock, .index = index % FIXTURE_ARRAY_SIZE, .rounds = 1,
		      .hold_us = hold_us, .mode = FIXTURE_HOLD_ASLEEP));
}

/* Deep stacks leave room for very few rows, and each duel has a new holder. */
TEST(slow_a_full_table_loses_holders_before_locks_and_never_time)
{
	static const unsigned int locks[] = { KONTEND_LOCK_MUTEX,
					      KONTEND_LOCK_RWSEM_READ,
					      KONTEND_LOCK_RWSEM_WRITE,
					      KONTEND_LOCK_SEMAPHORE,
					      KONTEND_LOCK_RT_MUTEX,
					      FIXTURE_NESTED,
					      FIXTURE_SLAB,
					      FIXTURE_ARRAY };
	struct kontend_config config = { .flags = BLAME, .nr_pids = 1, .pids = { getpid() } };
	struct kontend *large, *small;
	struct sum all, kept;
	uint64_t dropped;

	config.type_mask = KONTEND_TRACED_TYPES & ~KONTEND_SPINNING_TYPES;
	config.table_bytes = 32 << 20;
	large = start_recorder(config);
	config.table_bytes = KONTEND_MIN_TABLE_BYTES;
	config.stack_depth = KONTEND_MAX_STACK_DEPTH;
	small = start_recorder(config);
	/* The array's locks outweigh the others, which they push on through the last tier. */
	for (unsigned int i = 0; i < 16 * ARRAY_SIZE(locks); i++) {
		unsigned int lock = locks[i % ARRAY_SIZE(locks)];

		hold_for(lock, i / ARRAY_SIZE(locks), lock == FIXTURE_ARRAY ? 10000 : 100);
	}
	/* A busy host stretches the short holds, and then that takes longer ones. */
	for (uint32_t us = 20000; us < 500000 && !dropped_holds(small, 0); us *= 2) {
		for (unsigned int i = 0; i < 2 * FIXTURE_ARRAY_SIZE; i++)
			hold_for(FIXTURE_ARRAY, i, us);
	}
	MUST(kontend_disable(small));
	MUST(kontend_disable(large));

	all = SUM(large, .holds = true);
	kept = SUM(small, .holds = true);
	EXPECT_GE(all.count, 16 * ARRAY_SIZE(locks));
	EXPECT_EQ(SUM(large, .holds = true, .flags = KONTEND_FLAG_FOLDED).count, 0);
	EXPECT_EQ(kept.count, all.count);
	EXPECT_EQ(kept.wait_ns, all.wait_ns);
	EXPECT_EQ(SUM(small).count + kept.stats.dropped_count, SUM(large).count);

	kept = SUM(small, .holds = true, .flags = KONTEND_FLAG_FOLDED);
	dropped = dropped_holds(small, KONTEND_STATS_CLEAR);
	EXPECT_GT(dropped, 0);
	EXPECT_GT(kept.count, dropped);
	EXPECT_EQ(SUM(small, .holds = true).rows, 0);
	kontend_close(small);
	kontend_close(large);
}

TEST_HARNESS_MAIN
