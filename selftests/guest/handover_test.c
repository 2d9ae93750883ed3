// SPDX-License-Identifier: GPL-2.0-only
/* What is said of a thread that has just got its lock, or that lost its CPU while it spun. */
#include <sys/resource.h>

#include "guest/recording.h"

#define HAMMERS 3

/* A thread that takes its share of the waiters' CPU. */
struct hog {
	pthread_t thread;
	bool running;
	bool stop;
};

static void *hog_main(void *data)
{
	struct hog *hog = data;

	MUST(pin_thread(0, DUEL_WAITER_CPU));
	__atomic_store_n(&hog->running, true, __ATOMIC_RELEASE);
	while (!__atomic_load_n(&hog->stop, __ATOMIC_ACQUIRE))
		;
	return NULL;
}

static void hog_start(struct hog *hog)
{
	*hog = (struct hog){ 0 };
	MUST(-pthread_create(&hog->thread, NULL, hog_main, hog));
	while (!__atomic_load_n(&hog->running, __ATOMIC_ACQUIRE))
		usleep(1000);
}

static void hog_stop(struct hog *hog)
{
	__atomic_store_n(&hog->stop, true, __ATOMIC_RELEASE);
	MUST(-pthread_join(hog->thread, NULL));
}

/* The open waits of some threads. */
struct scan {
	const struct actor *actors;
	unsigned int nr_actors;
	struct kontend_key keys[HAMMERS];
};

static int note_waiter(const struct kontend_record *record, void *data)
{
	const struct kontend_key *key = &((const struct kontend_waiter_record *)record)->key;
	struct scan *scan = data;

	for (unsigned int i = 0; i < scan->nr_actors; i++) {
		if (record->tid ==
		    (uint32_t)__atomic_load_n(&scan->actors[i].tid, __ATOMIC_ACQUIRE))
			scan->keys[i] = *key;
	}
	return 0;
}

static struct scan scan_actors(struct kontend *device, const struct actor *actors,
			       unsigned int count)
{
	struct scan scan = { actors, count };

	MUST(kontend_read_waiters(device, 0, note_waiter, &scan));
	return scan;
}

static uint64_t count_sleeps(pid_t tid)
{
	const char *label = "\nvoluntary_ctxt_switches:";
	char path[32], text[4096] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	file = fopen(path, "r");
	if (!file || !fread(text, 1, sizeof(text) - 1, file) || !strstr(text, label))
		errx(KSFT_FAIL, "cannot read %s", path);
	fclose(file);
	return strtoull(strstr(text, label) + strlen(label), NULL, 10);
}

/* A waiter that wakes in vain asks to be handed the mutex. */
static void wake_in_vain(const struct actor *waiter)
{
	uint64_t sleeps = count_sleeps(waiter->tid);

	fixture(FIXTURE_WAKE, REQUEST(.index = waiter->tid));
	while (count_sleeps(waiter->tid) == sleeps)
		usleep(1000);
}

TEST(slow_a_holder_that_was_handed_the_mutex_is_runnable)
{
	struct actor first, occupier, actors[2], *next = &actors[0], *last = &actors[1];
	struct kontend *device;
	struct scan scan;
	struct sum sum;

	if (kernel_is_rt())
		SKIP(return, "only a waiter itself takes an rt-mutex");
	MUST(pin_thread(0, DUEL_HOLDER_CPU));
	device = START(.type_mask = MUTEXES);
	hold_mutex(&first, FIXTURE_HOLD_ASLEEP);
	MUST(pin_thread(first.tid, DUEL_HOLDER_CPU));
	wait_for_mutex(next, DUEL_WAITER_CPU);
	wake_in_vain(next);
	occupy_cpu(&occupier, DUEL_WAITER_CPU);
	release_mutex(&first);
	wait_for_mutex(last, DUEL_HOLDER_CPU);
	scan = scan_actors(device, actors, 2);
	MUST(-pthread_kill(occupier.thread, SIGUSR1));
	MUST(actor_join(&occupier));
	MUST(actor_join(next));
	MUST(actor_join(last));

	sum = SUM(device, .lock = first.request.address, .holder = next->tid);
	EXPECT_EQ(scan.keys[0].lock, first.request.address);
	EXPECT_EQ(scan.keys[0].holder.tid, 0);
	EXPECT_EQ(scan.keys[1].holder.tid, next->tid);
	EXPECT_EQ(scan.keys[1].holder_state, KONTEND_HOLDER_PREEMPTED);
	EXPECT_EQ(sum.count, 1);
	EXPECT_EQ(sum.top.key.holder_state, KONTEND_HOLDER_PREEMPTED);
	kontend_close(device);
}

/* While they hold the lock, these threads wait for no other. */
static void expect_no_lock_waits(struct __test_metadata *_metadata, unsigned int type)
{
	uint64_t lock = shown_address(type, fixture(FIXTURE_HAMMER, REQUEST(.lock = type)).address);
	struct kontend *device = START(.type_mask = 1U << shown_type(type));
	struct actor actors[HAMMERS];
	unsigned int listed = 0;

	for (int i = 0; i < HAMMERS; i++) {
		actors[i] = (struct actor){ FIXTURE_HAMMER,
					    { .lock = type, .rounds = ~0U, .hold_us = 100 },
					    "hammer",
					    -1 };
		MUST(actor_start(&actors[i]));
	}
	for (int scans = 0; scans < 100 || SUM(device, .lock = lock).count < 100; scans++) {
		struct scan scan = scan_actors(device, actors, HAMMERS);

		for (int i = 0; i < HAMMERS; i++)
			listed += scan.keys[i].lock == lock &&
				  scan.keys[i].holder_state == KONTEND_HOLDER_LOCK_WAIT;
		usleep(5000);
	}
	/* One that has only just started would go on after the signal. */
	for (int i = 0; i < HAMMERS; i++) {
		while (pthread_tryjoin_np(actors[i].thread, NULL)) {
			pthread_kill(actors[i].thread, SIGUSR1);
			usleep(1000);
		}
	}
	EXPECT_EQ(listed, 0);
	EXPECT_EQ(SUM(device, .lock = lock, .holder_state = KONTEND_HOLDER_LOCK_WAIT).count, 0);
	kontend_close(device);
}

TEST(slow_threads_on_one_lock_are_never_behind_a_lock_wait)
{
	signal(SIGUSR1, ignore_signal);
	expect_no_lock_waits(_metadata, KONTEND_LOCK_MUTEX);
	expect_no_lock_waits(_metadata, KONTEND_LOCK_RT_MUTEX);
	/* With PREEMPT_RT a writer that has the inner rt-mutex goes on to wait for readers. */
	if (!kernel_is_rt())
		expect_no_lock_waits(_metadata, KONTEND_LOCK_RWSEM_WRITE);
}

TEST(slow_a_thread_that_takes_its_own_mutex_is_in_a_lock_wait)
{
	struct actor actor = { FIXTURE_TAKE, { .lock = FIXTURE_ARRAY, .extra = 1 }, "twice", -1 };
	struct kontend *device = open_device();
	struct kontend_key key;

	if (kernel_is_rt())
		SKIP(return, "an rt-mutex takes this for a bug of the kernel's");
	actor.tid = fork();
	if (!actor.tid)
		_exit(fixture_run(actor.command, &actor.request));
	await_sleep(&actor, "fixture_take_mutex");
	key = scan_actors(device, &actor, 1).keys[0];
	kill(actor.tid, SIGKILL);
	waitpid(actor.tid, NULL, 0);
	EXPECT_EQ(key.holder.tid, actor.tid);
	EXPECT_EQ(key.holder_state, KONTEND_HOLDER_LOCK_WAIT);
	kontend_close(device);
}

static uint64_t thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* The scheduler's own account of the waiter's CPU time bounds its spinning. */
static void expect_spinning_on_cpu(struct __test_metadata *_metadata, unsigned int type)
{
	struct fixture_request request = {
		.lock = type, .mode = FIXTURE_HOLD_RUNNING, .rounds = 5, .hold_us = 50000
	};
	struct actor holder = { FIXTURE_HOLD, request, "holder", DUEL_HOLDER_CPU };
	struct kontend *device = START(.type_mask = 1U << shown_type(type));
	uint64_t cpu_ns;
	struct hog hog;
	struct sum sum;

	hog_start(&hog);
	MUST(actor_start(&holder));
	MUST(pin_thread(0, DUEL_WAITER_CPU));
	MUST(setpriority(PRIO_PROCESS, gettid(), 10) ? -errno : 0);
	cpu_ns = thread_cpu_ns();
	request = fixture(FIXTURE_WAIT, request);
	cpu_ns = thread_cpu_ns() - cpu_ns;
	hog_stop(&hog);
	MUST(actor_join(&holder));

	sum = SUM(device, .lock = shown_address(type, request.address), .tid = gettid());
	printf("# %lu ns of spinning in %lu; %lu on the CPU\n", sum.spin_ns, sum.wait_ns, cpu_ns);
	EXPECT_EQ(sum.count, 5);
	/* Some kernels leave interrupts out of a thread's time. */
	EXPECT_LE(sum.spin_ns, cpu_ns + sum.wait_ns / 10);
	kontend_close(device);
}

TEST(slow_time_on_the_run_queue_is_not_spinning)
{
	expect_spinning_on_cpu(_metadata, KONTEND_LOCK_MUTEX);
}

TEST(slow_nor_is_it_for_an_rwsems_writer)
{
	expect_spinning_on_cpu(_metadata, KONTEND_LOCK_RWSEM_WRITE);
}

TEST_HARNESS_MAIN
