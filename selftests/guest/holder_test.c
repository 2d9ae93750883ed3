// SPDX-License-Identifier: GPL-2.0-only
/* Who held the lock, what they were doing, and who is waiting now. */
#include "guest/recording.h"

/* clang-format off */
FIXTURE(holder) {};

FIXTURE_VARIANT(holder) {
	unsigned int lock;
	bool known;
};

FIXTURE_VARIANT_ADD(holder, mutex) { KONTEND_LOCK_MUTEX, true };
FIXTURE_VARIANT_ADD(holder, rt_mutex) { KONTEND_LOCK_RT_MUTEX, true };
FIXTURE_VARIANT_ADD(holder, rwsem_read) { KONTEND_LOCK_RWSEM_READ, true };
FIXTURE_VARIANT_ADD(holder, rwsem_write) { KONTEND_LOCK_RWSEM_WRITE, true };
FIXTURE_VARIANT_ADD(holder, spinlock) { KONTEND_LOCK_SPINLOCK, false };
FIXTURE_VARIANT_ADD(holder, semaphore) { KONTEND_LOCK_SEMAPHORE, false };
/* clang-format on */

FIXTURE_SETUP(holder)
{
}

FIXTURE_TEARDOWN(holder)
{
}

TEST_F(holder, is_named_or_unknown)
{
	struct kontend *device = START(.type_mask = 1U << shown_type(variant->lock));
	struct duel duel = fight(REQUEST(.lock = variant->lock, .rounds = 30, .hold_us = 2000,
					 .mode = FIXTURE_HOLD_ASLEEP));
	struct sum sum =
		SUM(device, .lock = shown_address(variant->lock, duel.waiter.request.address));

	EXPECT_GE(sum.count, 30);
	if (variant->known) {
		EXPECT_EQ(SUM(device, .lock = sum.lock, .holder = duel.holder.tid).count, 30);
		EXPECT_STREQ(sum.top.key.holder.comm, "holder");
		EXPECT_EQ(sum.top.key.holder.pid, getpid());
		EXPECT_EQ(sum.top.key.holder.cgroup_id, sum.top.key.waiter.cgroup_id);
	} else {
		EXPECT_EQ(sum.top.key.holder_state, KONTEND_HOLDER_UNKNOWN);
		EXPECT_EQ(sum.top.key.holder.tid, 0);
	}
	kontend_close(device);
}

static struct kontend_key key_of_duel(unsigned int lock, unsigned int type, unsigned int mode)
{
	struct kontend *device = START(.type_mask = 1U << type);
	struct duel duel =
		fight(REQUEST(.lock = lock, .rounds = 20, .hold_us = 2000, .mode = mode));
	struct sum sum = SUM(device, .lock = duel.waiter.request.address);

	kontend_close(device);
	return sum.top.key;
}

TEST(running)
{
	EXPECT_EQ(key_of_duel(KONTEND_LOCK_MUTEX, shown_type(KONTEND_LOCK_MUTEX),
			      FIXTURE_HOLD_RUNNING)
			  .holder_state,
		  KONTEND_HOLDER_RUNNING);
}

TEST(readers_are_not_named)
{
	struct kontend_key key = key_of_duel(KONTEND_LOCK_RWSEM_WRITE, KONTEND_LOCK_RWSEM_WRITE,
					     FIXTURE_HOLD_READING);

	EXPECT_EQ(key.holder_state, KONTEND_HOLDER_READERS);
	EXPECT_EQ(key.holder.tid, 0);
}

/* What a wait on CPU 0 says of @holder, which this then releases. */
static int state_seen(struct actor *holder)
{
	struct kontend *device = START();
	struct actor waiter;
	struct sum sum;

	wait_for_mutex(&waiter, 0);
	release_mutex(holder);
	MUST(actor_join(&waiter));
	sum = SUM(device, .lock = holder->request.address, .holder = holder->tid);
	kontend_close(device);
	return sum.count == 1 ? sum.top.key.holder_state : -1;
}

TEST(asleep_or_in_io)
{
	struct actor holder;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	EXPECT_EQ(state_seen(&holder), KONTEND_HOLDER_ASLEEP);
	hold_mutex(&holder, FIXTURE_HOLD_IO);
	EXPECT_EQ(state_seen(&holder), KONTEND_HOLDER_IO);
}

/* Start a thread that waits for fixture_mutex, and will then hold it until release_mutex(). */
static void queue_to_hold(struct actor *actor, unsigned int mode, int cpu)
{
	*actor = (struct actor){ FIXTURE_TAKE,
				 { .lock = KONTEND_LOCK_MUTEX, .mode = mode, .hold_us = ~0U },
				 "next",
				 cpu };
	MUST(actor_start(actor));
	await_sleep(actor, "fixture_take_mutex");
}

struct search {
	pid_t tid;
	int found;
	struct kontend_waiter_record record;
	uint64_t caller;
};

static int find_waiter(const struct kontend_record *record, void *data)
{
	const struct kontend_waiter_record *waiter = (const void *)record;
	struct search *search = data;

	if (record->tid == (uint32_t)search->tid) {
		search->found++;
		search->record = *waiter;
		search->caller =
			waiter->stack.nr_kernel ? *kontend_stack_frames(record, &waiter->stack) : 0;
	}
	return 0;
}

static struct search scan_for(struct kontend *device, pid_t tid, uint32_t flags)
{
	struct search search = { tid };

	MUST(kontend_read_waiters(device, flags, find_waiter, &search));
	return search;
}

/* It never sleeps, and shares its one CPU with the waiter. */
TEST(preempted)
{
	struct kontend *device = open_device();
	struct actor holder, runner;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	/* Queued first, so that it has the mutex before the waiter can come. */
	queue_to_hold(&runner, FIXTURE_HOLD_RUNNING, 0);
	release_mutex(&holder);
	while (scan_for(device, runner.tid, 0).found)
		usleep(1000);
	kontend_close(device);
	EXPECT_EQ(state_seen(&runner), KONTEND_HOLDER_PREEMPTED);
}

TEST(waiting_for_another_lock)
{
	struct actor last = { FIXTURE_TAKE,
			      { .lock = FIXTURE_ARRAY, .mode = FIXTURE_HOLD_ASLEEP, .hold_us = ~0U },
			      "last",
			      -1 };
	struct actor middle = {
		FIXTURE_TAKE,
		{ .lock = KONTEND_LOCK_MUTEX, .mode = FIXTURE_HOLD_ASLEEP, .extra = 1 },
		"middle",
		-1
	};
	struct kontend *device = START();
	struct actor waiter;

	signal(SIGUSR1, ignore_signal);
	MUST(actor_start(&last));
	await_sleep(&last, "fixture_keep");
	MUST(actor_start(&middle));
	await_sleep(&middle, "fixture_take_mutex");
	wait_for_mutex(&waiter, -1);
	release_mutex(&last);
	await_sleep(&middle, "fixture_keep");
	release_mutex(&middle);
	MUST(actor_join(&waiter));

	EXPECT_EQ(SUM(device, .tid = waiter.tid, .holder = middle.tid).top.key.holder_state,
		  KONTEND_HOLDER_LOCK_WAIT);
	kontend_close(device);
}

TEST(open_waits_are_listed_without_a_recorder)
{
	struct kontend *device = open_device();
	struct search first, second;
	struct actor holder, waiter;

	hold_mutex(&holder, FIXTURE_HOLD_IO);
	/* It stays, asleep, once it has the mutex: a thread that exits waits for other locks. */
	queue_to_hold(&waiter, FIXTURE_HOLD_ASLEEP, -1);
	first = scan_for(device, waiter.tid, KONTEND_WAITERS_SLEEPERS);
	usleep(100000);
	second = scan_for(device, waiter.tid, 0);

	EXPECT_EQ(first.found, 1);
	EXPECT_EQ(first.record.header.type, KONTEND_RECORD_WAITER);
	EXPECT_EQ(first.record.wait_id, second.record.wait_id);
	EXPECT_GE(second.record.elapsed_ns, first.record.elapsed_ns + 99 * MS);
	EXPECT_EQ(second.record.key.holder.tid, holder.tid);
	EXPECT_EQ(second.record.key.holder_state, KONTEND_HOLDER_IO);
	EXPECT_GT(second.record.holder_stack.nr_kernel, 0);
	EXPECT_TRUE(is_in_function(second.caller, "fixture_take_mutex"));
	EXPECT_EQ(scan_for(device, holder.tid, 0).found, 0);
	EXPECT_EQ(scan_for(device, holder.tid, KONTEND_WAITERS_SLEEPERS).record.header.type,
		  KONTEND_RECORD_SLEEPER);

	release_mutex(&holder);
	await_sleep(&waiter, "fixture_keep");
	EXPECT_EQ(scan_for(device, waiter.tid, 0).found, 0);
	release_mutex(&waiter);
	kontend_close(device);
}

TEST_HARNESS_MAIN
