// SPDX-License-Identifier: GPL-2.0-only
/* The parts of a writer's wait that the lock tracepoints leave out, or report unevenly. */
#include <sys/resource.h>

#include "guest/recording.h"

#define WRITES (1U << KONTEND_LOCK_RWSEM_WRITE)
#define PERCPU_WRITES (1U << KONTEND_LOCK_PERCPU_RWSEM_WRITE)
#define TRIES 50

#define NO_SPINNERS "an rt-mutex does not tell its phases apart"

static struct kontend_totals totals_of(struct kontend *device, unsigned int type)
{
	struct kontend_totals totals = { .size = sizeof(totals), .type = type };

	MUST(kontend_get_totals(device, &totals));
	return totals;
}

/* Start a thread that takes the fixture's lock of @type @rounds times. */
static void start_taker(struct actor *actor, unsigned int type, unsigned int mode, uint32_t rounds,
			uint32_t hold_us)
{
	*actor = (struct actor){
		FIXTURE_HAMMER,
		{ .lock = type, .mode = mode, .rounds = rounds, .hold_us = hold_us },
		"taker",
		-1
	};
	signal(SIGUSR1, ignore_signal);
	MUST(actor_start(actor));
}

/* One that has only just started would go on after the first signal. */
static void stop_taker(struct actor *actor)
{
	while (pthread_tryjoin_np(actor->thread, NULL)) {
		pthread_kill(actor->thread, SIGUSR1);
		usleep(1000);
	}
}

static int count_open_wait(const struct kontend_record *record, void *data)
{
	struct sum *sum = data;

	sum->count += record->type == KONTEND_RECORD_WAITER &&
		      ((const struct kontend_waiter_record *)record)->key.lock == sum->lock;
	return 0;
}

static uint64_t open_waits(struct kontend *device, uint64_t lock)
{
	struct sum sum = { .lock = lock };

	MUST(kontend_read_waiters(device, KONTEND_WAITERS_SLEEPS, count_open_wait, &sum));
	return sum.count;
}

TEST(a_writer_spins_while_its_holder_runs)
{
	struct kontend *device = open_device();
	uint64_t before = totals_of(device, KONTEND_LOCK_RWSEM_WRITE).count;
	struct measured_duel duel;

	if (kernel_is_rt())
		SKIP(return, NO_SPINNERS);
	duel = expect_accurate(_metadata, REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 20,
						  .hold_us = 2000, .mode = FIXTURE_HOLD_RUNNING));
	EXPECT_GT(duel.truth.spun_ns, 0);
	EXPECT_GE(with_clock_error(duel.sum.spin_ns + duel.other_waits_ns), duel.truth.spun_ns);
	EXPECT_STREQ(duel.sum.top.key.holder.comm, "holder");
	EXPECT_EQ(duel.sum.stats.blind, 0);
	EXPECT_GE(totals_of(device, KONTEND_LOCK_RWSEM_WRITE).count - before, 20);
	EXPECT_EQ(open_waits(device, duel.truth.address), 0);
	kontend_close(device);
}

static void expect_later_spinning(struct __test_metadata *_metadata, bool sleeps_again)
{
	struct fixture_request truth = {};
	struct kontend *device = START();

	MUST(pin_thread(0, DUEL_WAITER_CPU));
	for (int i = 0; i < TRIES && !truth.spun_ns; i++) {
		struct sum sum;

		SUM(device, .stats.flags = KONTEND_STATS_CLEAR);
		truth = fixture(FIXTURE_HAND_OFF, REQUEST(.hold_us = 20000, .extra = sleeps_again));
		sum = SUM(device, .lock = truth.address, .type_mask = WRITES);
		printf("# %lu ns of spinning, between %llu and %llu\n", sum.spin_ns, truth.spun_ns,
		       truth.wait_ns - truth.sure_ns);
		EXPECT_EQ(sum.count, 1);
		expect_length(_metadata, device, &sum, truth.sure_ns + truth.spun_ns,
			      truth.wait_ns);
		EXPECT_GE(with_clock_error(sum.spin_ns + other_waits_ns(device, &sum)),
			  truth.spun_ns);
		EXPECT_LE(sum.spin_ns, with_clock_error(truth.wait_ns - truth.sure_ns));
	}
	EXPECT_GT(truth.spun_ns, 0);
	kontend_close(device);
}

TEST(a_queued_writer_spins_until_it_is_handed_the_lock)
{
	if (kernel_is_rt())
		SKIP(return, NO_SPINNERS);
	expect_later_spinning(_metadata, false);
	expect_later_spinning(_metadata, true);
}

TEST(the_hooks_trial_is_no_wait)
{
	struct kontend *device = START(.type_mask = WRITES);

	/* Each read runs a trial in this thread, which takes no other rwsem meanwhile. */
	for (int i = 0; i < 20; i++)
		EXPECT_EQ(SUM(device, .tid = gettid()).count, 0);
	kontend_close(device);
}

/* A short sleep can be over before it begins. */
static void leave_the_cpu(void)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	do {
		usleep(1000);
		getrusage(RUSAGE_THREAD, &after);
	} while (after.ru_nvcsw == before.ru_nvcsw);
}

/* Switch ftrace off while this thread spins, until a wait is won and so never seen to end. */
static uint64_t abandon_a_wait(struct __test_metadata *_metadata, struct kontend *device)
{
	for (int i = 0; i < TRIES; i++) {
		uint64_t lock = fixture(FIXTURE_SILENCE, REQUEST()).address;
		struct sum sum;

		/* Nothing has read a recorder yet, and so nothing has swept the wait away. */
		write_file(FTRACE_ENABLED, "1");
		leave_the_cpu();
		EXPECT_EQ(open_waits(device, lock), 0);
		EXPECT_EQ(totals_of(device, KONTEND_LOCK_RWSEM_WRITE).open_count, 0);
		sum = SUM(device, .lock = lock, .stats.flags = KONTEND_STATS_CLEAR);
		if (!sum.count)
			return lock;
	}
	errx(KSFT_FAIL, "the writer never won the lock by spinning");
}

TEST(slow_a_wait_whose_end_is_not_seen_is_missed_and_frees_its_slot)
{
	struct sched_param priority = { .sched_priority = 1 };
	struct kontend *device;
	uint64_t lock;

	if (kernel_is_rt())
		SKIP(return, NO_SPINNERS);
	if (!ftrace_has_switch())
		SKIP(return, "ftrace cannot be switched off");
	MUST(reload_module("max_waiters=2"));
	device = START(.type_mask = WRITES);
	MUST(pin_thread(0, DUEL_WAITER_CPU));
	MUST(-pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority));
	for (int slots = 0; slots < 2; slots++) {
		uint64_t missed = module_info().missed;

		lock = abandon_a_wait(_metadata, device);
		EXPECT_GT(module_info().missed, missed);
	}
	fixture(FIXTURE_HAND_OFF, REQUEST(.hold_us = 1000));
	EXPECT_EQ(SUM(device, .lock = lock).count, 1);
	kontend_close(device);
	MUST(reload_module(""));
}

TEST(slow_only_recorders_of_writers_are_blind_without_the_hooks)
{
	struct kontend *writers, *mutexes;
	struct duel duel;

	if (kernel_is_rt())
		SKIP(return, NO_SPINNERS);
	if (!ftrace_has_switch())
		SKIP(return, "ftrace cannot be switched off");
	write_file(FTRACE_ENABLED, "0");
	EXPECT_EQ(reload_module(""), 0);
	writers = START(.type_mask = WRITES);
	mutexes = START(.type_mask = MUTEXES);
	duel = fight(REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 5, .hold_us = 1000,
			     .mode = FIXTURE_HOLD_ASLEEP));
	write_file(FTRACE_ENABLED, "1");
	EXPECT_EQ(SUM(writers, .lock = duel.waiter.request.address).count, 5);
	EXPECT_FALSE(SUM(mutexes).stats.blind & KONTEND_BLIND_RWSEM_SPINS);
	EXPECT_TRUE(SUM(writers, .stats.flags = KONTEND_STATS_CLEAR).stats.blind &
		    KONTEND_BLIND_RWSEM_SPINS);

	/* They are tried again, and used from then on. */
	EXPECT_FALSE(SUM(writers).stats.blind & KONTEND_BLIND_RWSEM_SPINS);
	duel = fight(REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 5, .hold_us = 1000));
	EXPECT_EQ(SUM(writers, .lock = duel.waiter.request.address).count, 5);
	kontend_close(writers);
	kontend_close(mutexes);
	MUST(reload_module(""));
}

TEST(slow_hooks_come_and_go_while_writers_spin)
{
	struct kontend *keeper, *device;
	struct actor takers[2];
	uint64_t lock;

	if (kernel_is_rt())
		SKIP(return, NO_SPINNERS);
	MUST(reload_module("totals=0"));
	/* This keeps the open waits from being forgotten each time. */
	keeper = START(.type_mask = MUTEXES);
	lock = fixture(FIXTURE_HAMMER, REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE)).address;
	for (size_t i = 0; i < ARRAY_SIZE(takers); i++)
		start_taker(&takers[i], KONTEND_LOCK_RWSEM_WRITE, FIXTURE_HOLD_RUNNING, ~0U, 500);
	for (int i = 0; i < 4; i++) {
		device = START(.type_mask = WRITES);
		while (!SUM(device, .lock = lock).count)
			usleep(1000);
		kontend_close(device);
	}
	for (size_t i = 0; i < ARRAY_SIZE(takers); i++)
		stop_taker(&takers[i]);
	device = START(.type_mask = WRITES);
	EXPECT_EQ(open_waits(device, lock), 0);
	fight(REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 10, .hold_us = 1000));
	EXPECT_EQ(SUM(device, .lock = lock).count, 10);
	kontend_close(device);
	kontend_close(keeper);
	MUST(reload_module(""));
}

/* Each reader that leaves or is turned away does that. Returns the writer's rows. */
static struct sum wake_writer_in_vain(struct kontend *device, uint64_t lock)
{
	struct actor reader, writer;

	start_taker(&reader, KONTEND_LOCK_PERCPU_RWSEM_READ, FIXTURE_HOLD_ASLEEP, 1, ~0U);
	await_sleep(&reader, "fixture_keep");
	start_taker(&writer, KONTEND_LOCK_PERCPU_RWSEM_WRITE, FIXTURE_HOLD_ASLEEP, 1, 0);
	while (!open_waits(device, lock))
		usleep(1000);
	for (int i = 0; i < 2; i++) {
		fixture(FIXTURE_WAKE, REQUEST(.index = writer.tid));
		await_sleep(&writer, "fixture_wait_for_lock");
	}
	stop_taker(&reader);
	MUST(actor_join(&writer));
	return SUM(device, .lock = lock, .tid = writer.tid);
}

static void await_percpu_queue(const struct actor *one, const struct actor *other)
{
	while (!sleeps_in(one, "percpu_rwsem_wait") && !sleeps_in(other, "percpu_rwsem_wait"))
		usleep(1000);
}

/* The cases share a recorder, since one that hooks the scheduler is slow to start and to stop. */
TEST(a_percpu_writer_waits_only_for_other_threads)
{
	const unsigned int writing = KONTEND_LOCK_PERCPU_RWSEM_WRITE;
	struct kontend *device = START(.flags = KONTEND_CONFIG_SLEEPS, .type_mask = PERCPU_WRITES);
	struct actor first, second;
	struct fixture_request truth;
	struct sum sum;

	/* Two that come together share a grace period, and then one waits for the other. */
	start_taker(&first, writing, FIXTURE_HOLD_ASLEEP, 1, ~0U);
	start_taker(&second, writing, FIXTURE_HOLD_ASLEEP, 1, ~0U);
	await_percpu_queue(&first, &second);
	pthread_kill(second.thread, SIGUSR1);
	stop_taker(&first);
	stop_taker(&second);
	sum = SUM(device, .lock = first.request.address, .stats.flags = KONTEND_STATS_CLEAR);
	EXPECT_EQ(sum.count, 1);
	EXPECT_TRUE(is_in_function(sum.frames[0], "fixture_wait_for_lock"));

	truth = fixture(FIXTURE_HAMMER, REQUEST(.lock = writing, .rounds = 5));
	EXPECT_EQ(SUM(device, .lock = truth.address).count, 0);

	truth = fight(REQUEST(.lock = writing, .rounds = 10, .hold_us = 5000,
			      .mode = FIXTURE_HOLD_READING))
			.waiter.request;
	sum = SUM(device, .lock = truth.address);
	EXPECT_EQ(sum.count, 10);
	EXPECT_TRUE(is_in_function(sum.frames[0], "fixture_wait_for_lock"));
	expect_length(_metadata, device, &sum, truth.sure_ns, truth.wait_ns);

	/* A writer that loses its CPU between two sleeps begins a new wait, so try again then. */
	for (int i = 0; i < TRIES && sum.count != 1; i++)
		sum = wake_writer_in_vain(device, truth.address);
	EXPECT_EQ(sum.count, 1);
	kontend_close(device);
}

TEST_HARNESS_MAIN
