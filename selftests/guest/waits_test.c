// SPDX-License-Identifier: GPL-2.0-only
/* Every lock type but spinlocks, beside the fixture's own figures. */
#include "guest/recording.h"

/* clang-format off */
FIXTURE(type) {};

FIXTURE_VARIANT(type) {
	unsigned int lock;
};

FIXTURE_VARIANT_ADD(type, rwlock_read) { KONTEND_LOCK_RWLOCK_READ };
FIXTURE_VARIANT_ADD(type, rwlock_write) { KONTEND_LOCK_RWLOCK_WRITE };
FIXTURE_VARIANT_ADD(type, mutex) { KONTEND_LOCK_MUTEX };
FIXTURE_VARIANT_ADD(type, rwsem_read) { KONTEND_LOCK_RWSEM_READ };
FIXTURE_VARIANT_ADD(type, rwsem_write) { KONTEND_LOCK_RWSEM_WRITE };
FIXTURE_VARIANT_ADD(type, percpu_rwsem_read) { KONTEND_LOCK_PERCPU_RWSEM_READ };
FIXTURE_VARIANT_ADD(type, percpu_rwsem_write) { KONTEND_LOCK_PERCPU_RWSEM_WRITE };
FIXTURE_VARIANT_ADD(type, rt_mutex) { KONTEND_LOCK_RT_MUTEX };
FIXTURE_VARIANT_ADD(type, semaphore) { KONTEND_LOCK_SEMAPHORE };
/* clang-format on */

FIXTURE_SETUP(type)
{
}

FIXTURE_TEARDOWN(type)
{
}

TEST_F(type, count_time_and_caller)
{
	struct measured_duel duel =
		expect_accurate(_metadata, REQUEST(.lock = variant->lock, .rounds = 50,
						   .hold_us = 10000, .mode = FIXTURE_HOLD_ASLEEP));
	unsigned int type = shown_type(variant->lock);
	struct sum sum = duel.sum;

	if (type <= KONTEND_LOCK_RWLOCK_WRITE) {
		EXPECT_EQ(sum.spin_ns, sum.wait_ns);
	} else if (type == KONTEND_LOCK_MUTEX || type == KONTEND_LOCK_RWSEM_WRITE) {
		/* It spins only until the holder goes to sleep. */
		EXPECT_GT(sum.spin_ns, 0);
		EXPECT_LE(sum.spin_ns, with_clock_error(duel.truth.wait_ns - duel.truth.sure_ns));
	} else {
		EXPECT_EQ(sum.spin_ns, 0);
	}
}

TEST(a_mutex_spins_while_its_holder_runs)
{
	struct measured_duel duel =
		expect_accurate(_metadata, REQUEST(.lock = KONTEND_LOCK_MUTEX, .rounds = 50,
						   .hold_us = 5000, .mode = FIXTURE_HOLD_RUNNING));

	/* An rt-mutex does not tell its phases apart. */
	if (kernel_is_rt()) {
		EXPECT_EQ(duel.sum.spin_ns, 0);
		return;
	}
	EXPECT_GT(duel.truth.spun_ns, 0);
	EXPECT_GE(with_clock_error(duel.sum.spin_ns + duel.other_waits_ns), duel.truth.spun_ns);
}

/* For how long the thread was surely asleep in @function. Returns when it is so no longer. */
static uint64_t watch_sleep(const struct actor *actor, const char *function)
{
	uint64_t first_ns = 0, last_ns = 0;

	for (;; usleep(1000)) {
		uint64_t before_ns = monotonic_ns();

		if (sleeps_in(actor, function)) {
			first_ns = first_ns ?: monotonic_ns();
			last_ns = before_ns;
		} else if (__atomic_load_n(&actor->request.waits, __ATOMIC_RELAXED)) {
			return last_ns > first_ns ? last_ns - first_ns : 0;
		}
	}
}

TEST(a_failed_wait_counts_once)
{
	struct actor waiter = { FIXTURE_TIME_OUT, { .hold_us = 200000 }, "waiter", -1 };
	struct kontend *device = START();
	uint64_t asleep_ns;
	struct sum sum;

	MUST(actor_start(&waiter));
	asleep_ns = watch_sleep(&waiter, "down_timeout");
	MUST(actor_join(&waiter));
	sum = SUM(device, .lock = waiter.request.address, .type_mask = 1 << KONTEND_LOCK_SEMAPHORE);
	EXPECT_EQ(sum.count, 1);
	EXPECT_EQ(sum.failed, 1);
	expect_length(_metadata, device, &sum, asleep_ns, waiter.request.wait_ns);
	kontend_close(device);
}

TEST(a_wait_belongs_to_the_cpu_where_it_ends)
{
	struct kontend *device = START();
	struct actor holder, waiter;
	uint64_t start_ns, end_ns;
	struct sum sum;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&waiter, 0);
	start_ns = monotonic_ns();
	MUST(pin_thread(waiter.tid, 1));
	usleep(200000);
	end_ns = monotonic_ns();
	release_mutex(&holder);
	MUST(actor_join(&waiter));

	sum = SUM(device, .lock = holder.request.address, .type_mask = MUTEXES);
	EXPECT_EQ(sum.count, 1);
	EXPECT_EQ(sum.top.header.cpu, 1);
	expect_length(_metadata, device, &sum, end_ns - start_ns, waiter.request.wait_ns);
	kontend_close(device);
}

/* Returns the rows for the mutex that @count threads waited on together. */
static struct sum queue_behind_one_holder(struct kontend *device, int count, pid_t *holder_tid)
{
	struct actor holder, *waiters = calloc(count, sizeof(*waiters));

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	for (int i = 0; i < count; i++)
		wait_for_mutex(&waiters[i], -1);
	release_mutex(&holder);
	for (int i = 0; i < count; i++)
		MUST(actor_join(&waiters[i]));
	free(waiters);
	*holder_tid = holder.tid;
	return SUM(device, .lock = holder.request.address, .type_mask = MUTEXES);
}

TEST(a_hundred_waiters_are_a_hundred_waits)
{
	struct kontend *device = START();
	pid_t holder;
	struct sum sum = queue_behind_one_holder(device, 100, &holder);

	EXPECT_EQ(sum.count, 100);
	EXPECT_EQ(SUM(device, .lock = sum.lock, .holder = holder).count, 100);
	kontend_close(device);
}

/* A woken waiter that finds the mutex still held spins, and so begins again. */
TEST(a_later_phase_of_an_unseen_wait_is_no_wait)
{
	struct actor holder, waiter;
	struct kontend *device;

	MUST(reload_module("totals=0"));
	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&waiter, -1);
	device = START();
	fixture(FIXTURE_WAKE, REQUEST(.index = waiter.tid));
	await_sleep(&waiter, "fixture_take_mutex");
	release_mutex(&holder);
	MUST(actor_join(&waiter));
	EXPECT_EQ(SUM(device, .lock = holder.request.address, .type_mask = MUTEXES).count, 0);
	kontend_close(device);
}

TEST(repeated_begins_are_one_wait)
{
	struct kontend *device = START();
	struct actor holder, waiter;
	uint64_t start_ns, end_ns;
	struct sum sum;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&waiter, -1);
	start_ns = monotonic_ns();
	for (int i = 0; i < 5; i++) {
		fixture(FIXTURE_WAKE, REQUEST(.index = waiter.tid));
		usleep(50000);
	}
	end_ns = monotonic_ns();
	release_mutex(&holder);
	MUST(actor_join(&waiter));
	sum = SUM(device, .lock = holder.request.address, .type_mask = MUTEXES);
	EXPECT_EQ(sum.count, 1);
	expect_length(_metadata, device, &sum, end_ns - start_ns, waiter.request.wait_ns);
	kontend_close(device);
}

TEST(waiters_beyond_the_limit_are_missed)
{
	struct kontend *device;
	struct sum sum;
	pid_t holder;

	MUST(reload_module("max_waiters=8"));
	device = START();
	sum = queue_behind_one_holder(device, 20, &holder);
	EXPECT_GE(sum.count, 1);
	EXPECT_LT(sum.count, 20);
	EXPECT_GE(sum.stats.missed, 20 - sum.count);
	kontend_close(device);
}

/* clang-format off */
FIXTURE(edges) {};

FIXTURE_VARIANT(edges) {
	const char *parameters;
};

FIXTURE_VARIANT_ADD(edges, with_totals) { "totals=1" };
FIXTURE_VARIANT_ADD(edges, without_totals) { "totals=0" };
/* clang-format on */

FIXTURE_SETUP(edges)
{
	MUST(reload_module(variant->parameters));
}

FIXTURE_TEARDOWN(edges)
{
}

TEST_F(edges, no_phantom_when_recording_starts_or_stops)
{
	struct actor holder, before, during;
	struct kontend *first, *second;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&before, -1);
	first = START();
	wait_for_mutex(&during, -1);
	MUST(kontend_disable(first));
	/* This one gets the place that the first had. */
	second = START();
	MUST(kontend_enable(first));
	release_mutex(&holder);
	MUST(actor_join(&before));
	MUST(actor_join(&during));
	EXPECT_EQ(SUM(first, .lock = holder.request.address, .type_mask = MUTEXES).count, 0);
	EXPECT_EQ(SUM(second, .lock = holder.request.address, .type_mask = MUTEXES).count, 0);

	/* Nothing is left behind to spoil the next waits. */
	fight(REQUEST(.lock = KONTEND_LOCK_MUTEX, .rounds = 10, .hold_us = 1000));
	EXPECT_EQ(SUM(first, .lock = holder.request.address, .type_mask = MUTEXES).count, 10);
	kontend_close(first);
	kontend_close(second);
}

TEST_HARNESS_MAIN
