// SPDX-License-Identifier: GPL-2.0-only
/* The hook on the scheduler: its requests, its limits, and its coming and going. */
#include <poll.h>
#include <sys/stat.h>

#include "guest/crowd.h"
#include "guest/sleeping.h"

#define QUEUED_SAMPLES 256
#define FUTEXES (1U << KONTEND_LOCK_FUTEX)
#define FREEZER "/sys/fs/cgroup/frozen"

static int lock[16] __attribute__((aligned(64))) = { CONTENDED };

/* All cases have one layout, so this loads the module afresh to be rid of their rules. */
static struct kontend *watch_this_thread(uint32_t table_bytes)
{
	MUST(reload_module(""));
	return START(.flags = SLEEPS, .nr_tids = 1, .tids = { gettid() },
		     .table_bytes = table_bytes);
}

static bool scheduler_is_hooked(void)
{
	return file_has(TRACING "enabled_functions", "schedule (");
}

static int teach(struct kontend *device, struct kontend_unwind_rule rule)
{
	return kontend_teach(
		device, &(struct kontend_teach){ sizeof(struct kontend_teach), 1, 1, { rule } });
}

#define TEACH(...) teach(device, (struct kontend_unwind_rule){ .address = 1, __VA_ARGS__ })

TEST(bad_requests_are_refused)
{
	static uint64_t buffer[KONTEND_MIN_READ_BYTES / sizeof(uint64_t)];
	struct kontend_read_stack_samples read = {
		.size = sizeof(read), .batch = { (uintptr_t)buffer, 0, sizeof(buffer) }
	};
	struct kontend_config config = { sizeof(config),
					 KONTEND_CONFIG_STATS | SLEEPS | KONTEND_CONFIG_NO_STACKS };
	struct kontend_teach many = { sizeof(many), KONTEND_MAX_STACK_DEPTH + 1 };
	struct kontend_file file = { .size = sizeof(file) };
	struct kontend *device = open_device(), *plain = open_device();
	uint64_t unsampled;

	EXPECT_EQ(TEACH(.base = KONTEND_BASE_FP, .frame_bytes = KONTEND_MAX_FRAME_BYTES), 0);
	EXPECT_EQ(TEACH(.base = UINT8_MAX), -EINVAL);
	EXPECT_EQ(TEACH(.frame_bytes = KONTEND_MAX_FRAME_BYTES + 1), -EINVAL);
	EXPECT_EQ(TEACH(.mark = KONTEND_LOCK_SOCKET), -EINVAL);
	EXPECT_EQ(TEACH(.mark = 32 + KONTEND_LOCK_GIL), -EINVAL);
	EXPECT_EQ(TEACH(.reserved = { [5] = 1 }), -EINVAL);
	EXPECT_EQ(kontend_teach(device, &many), -EINVAL);
	for (file.class_id = 0; file.class_id < 3; file.class_id++)
		EXPECT_EQ(kontend_get_file(device, &file), -ENOENT);
	EXPECT_EQ(kontend_read_waiters(device, KONTEND_WAITERS_HOLDERS << 1, NULL, NULL), -EINVAL);

	EXPECT_EQ(kontend_read_stack_samples(device, &unsampled, NULL, NULL), -ENXIO);
	EXPECT_EQ(kontend_configure(device, &config), -EINVAL);
	config.flags = KONTEND_CONFIG_STATS;
	MUST(kontend_configure(plain, &config));
	EXPECT_EQ(kontend_read_stack_samples(plain, &unsampled, NULL, NULL), -ENODATA);
	config.flags |= SLEEPS;
	MUST(kontend_configure(device, &config));
	EXPECT_EQ(ioctl(kontend_fd(device), KONTEND_IOC_READ_STACK_SAMPLES, &read), 0);
	read.reserved = 1;
	EXPECT_EQ(ioctl(kontend_fd(device), KONTEND_IOC_READ_STACK_SAMPLES, &read), -1);
	EXPECT_EQ(errno, EINVAL);
}

TEST(slow_the_scheduler_is_hooked_only_while_sleeps_are_wanted)
{
	struct kontend *plain = START(), *spins = START(.flags = SLEEPS, .type_mask = 1), *device;

	LIST(plain, SCAN_ALL);
	EXPECT_FALSE(scheduler_is_hooked());
	device = START(.flags = SLEEPS);
	EXPECT_TRUE(scheduler_is_hooked());
	MUST(kontend_disable(device));
	EXPECT_FALSE(scheduler_is_hooked());
	kontend_close(spins);
}

TEST(slow_a_full_queue_of_samples_is_counted)
{
	struct kontend *device = watch_this_thread(0);
	struct pollfd readable = { kontend_fd(device), POLLIN };
	int idle = 0;
	struct lesson lesson;
	struct sum sum;

	for (int i = 0; i < QUEUED_SAMPLES + 10; i++)
		sleep_once_on(&idle, 0);
	sleep_once_on(lock, CONTENDED);
	EXPECT_EQ(poll(&readable, 1, 0), 1);
	lesson = teach_stacks(device, KONTEND_MARK_NONE);
	EXPECT_EQ(lesson.samples, QUEUED_SAMPLES);
	/* A sleep that ended before it left its CPU may have asked for a sample too. */
	EXPECT_GE(lesson.unsampled, 10);

	/* A lock wait loses only its stack. */
	sum = SUM(device, .lock = (uintptr_t)lock);
	EXPECT_EQ(sum.count, 1);
	EXPECT_EQ(sum.failed, 1);
	EXPECT_EQ(sum.top.header.flags, KONTEND_FLAG_SLEEP | KONTEND_FLAG_USER_CUT);

	sleep_once_on(&idle, 0);
	lesson = teach_stacks(device, KONTEND_MARK_NONE);
	EXPECT_EQ(lesson.samples + lesson.unsampled, 0);
	EXPECT_EQ(poll(&readable, 1, 0), 0);
}

TEST(slow_samples_wake_no_reader_that_does_not_know_them)
{
	struct kontend_config config = { sizeof(config), KONTEND_CONFIG_STATS | SLEEPS,
					 .nr_tids = 1, .tids = { gettid() } };
	struct kontend *device;
	int idle = 0;

	MUST(reload_module(""));
	device = open_device();
	MUST(kontend_resident_enable(device, &config));
	MUST(kontend_resident_attach(device));
	sleep_once_on(&idle, 0);
	EXPECT_EQ(poll(&(struct pollfd){ kontend_fd(device), POLLIN }, 1, 0), 0);
	EXPECT_GE(teach_stacks(device, KONTEND_MARK_NONE).samples, 1);
}

/* A row for every sleep and a row for samples alone have different sizes. */
TEST(slow_a_sample_brings_no_frames_that_another_recorder_wanted)
{
	struct kontend *usual = watch_this_thread(0);
	struct kontend *all = START(.flags = SLEEPS, .type_mask = 1U << KONTEND_LOCK_SLEEP,
				    .nr_tids = 1, .tids = { gettid() });
	struct sum sum;
	int idle = 0;

	sleep_once_on(&idle, 0);
	sum = SUM(usual, .flags = KONTEND_FLAG_SAMPLED);
	EXPECT_EQ(sum.count, 1);
	EXPECT_EQ(sum.top.stack.nr_kernel, 0);
	EXPECT_GT(SUM(all, .flags = KONTEND_FLAG_SAMPLED).top.stack.nr_kernel, 0);
}

TEST(slow_folded_rows_keep_what_names_an_applications_lock)
{
	/* With zeros around it, a futex looks like no lock of a known kind. */
	static int locks[600][16];
	struct kontend *device = watch_this_thread(KONTEND_MIN_TABLE_BYTES);
	struct sum one, folded;

	for (size_t i = 0; i < ARRAY_SIZE(locks); i++)
		locks[i][0] = CONTENDED;
	MUST(pin_thread(0, 0));
	sleep_once_on(locks[0], CONTENDED);
	teach_stacks(device, KONTEND_MARK_NONE);
	SUM(device, .stats.flags = KONTEND_STATS_CLEAR);

	for (int i = 0; i < 200; i++) {
		become_another_thread(i);
		sleep_once_on(locks[0], CONTENDED);
	}
	one = SUM(device, .lock = (uintptr_t)locks, .tid = gettid());
	folded = SUM(device, .lock = (uintptr_t)locks, .flags = KONTEND_FLAG_FOLDED);
	EXPECT_EQ(one.count + folded.count, 200);
	ASSERT_GT(folded.count, 0);
	EXPECT_EQ(folded.top.key.waiter.pid, getpid());
	EXPECT_EQ(folded.top.key.class_kind, KONTEND_CLASS_PRIVATE);
	EXPECT_EQ(folded.top.stack.nr_user, 1);
	EXPECT_EQ(folded.frames[0], one.frames[0]);

	/* Locks that are too many even for that are named by their frames. */
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++)
		sleep_once_on(locks[i], CONTENDED);
	EXPECT_EQ(SUM(device, .type_mask = FUTEXES).count, 200 + ARRAY_SIZE(locks));
	folded = SUM(device, .type_mask = FUTEXES, .flags = KONTEND_FLAG_FOLDED);
	EXPECT_EQ(folded.stats.dropped_count, 0);
	EXPECT_EQ(folded.top.key.lock, 0);
	EXPECT_EQ(folded.top.key.waiter.pid, getpid());
	EXPECT_EQ(folded.frames[0], one.frames[0]);
}

/* A process that waits for a lock, with a timeout that never comes. */
static pid_t start_waiter(void)
{
	pid_t pid = SYSTEM(fork());

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		syscall(SYS_futex, lock, FUTEX_WAIT_PRIVATE, CONTENDED, &(struct timespec){ 3600 });
		_exit(1);
	}
	await_thread(&pid, "the waiter", "futex_wait");
	return pid;
}

TEST(slow_a_frozen_thread_waits_for_no_lock_until_it_goes_on)
{
	struct kontend *device = START(.flags = SLEEPS);
	pid_t pid = start_waiter();
	struct listing listing;
	char text[16];

	EXPECT_EQ(LIST(device, SCAN_ALL, .pid = pid).last.key.type, KONTEND_LOCK_FUTEX);
	SYSTEM(mkdir(FREEZER, 0700));
	snprintf(text, sizeof(text), "%d", pid);
	write_file(FREEZER "/cgroup.procs", text);
	write_file(FREEZER "/cgroup.freeze", "1");
	await_thread(&pid, "the waiter", "get_signal");
	listing = LIST(device, SCAN_ALL, .pid = pid);
	EXPECT_EQ(listing.count, 0);

	write_file(FREEZER "/cgroup.freeze", "0");
	await_thread(&pid, "the waiter", "futex");
	listing = LIST(device, SCAN_ALL, .pid = pid);
	EXPECT_EQ(listing.last.key.type, KONTEND_LOCK_FUTEX);
	EXPECT_EQ(listing.untimed, 0);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	SYSTEM(rmdir(FREEZER));
}

/* The crowd's futex holds the number of its round, so in this one it is a lock. */
static void contend(struct crowd *crowd)
{
	while (crowd->round < CONTENDED)
		crowd_stir(crowd);
}

/* Make every thread leave its sleep and begin the same one again. */
static void crowd_jostle(struct crowd *crowd)
{
	syscall(SYS_futex, &crowd->round, FUTEX_WAKE, INT_MAX);
}

/* Returns the waiters, once the last of the crowd has left its CPU. */
static struct listing list_crowd(struct kontend *device, const struct crowd *crowd)
{
	struct listing listing = {};

	for (int tries = 0; tries < 1000 && listing.count < crowd->size; tries++, usleep(10000))
		listing = LIST(device, SCAN_ALL, .pid = crowd->pid);
	return listing;
}

/* Once the rules are known, neither a sleep nor a scan needs samples. */
static struct crowd *start_known_crowd(int size)
{
	struct crowd *crowd = crowd_start(size);
	struct kontend *device = START(.flags = SLEEPS, .nr_pids = 1, .pids = { crowd->pid });

	crowd_stir(crowd);
	while (!teach_stacks(device, KONTEND_MARK_NONE).samples)
		usleep(1000);
	kontend_close(device);
	return crowd;
}

TEST(slow_a_full_sleeper_table_is_counted)
{
	const int slots = 16, size = 100;
	struct kontend *device;
	struct listing listing;
	struct crowd *crowd;
	struct sum sum;

	MUST(reload_module("max_waiters=16"));
	crowd = start_known_crowd(size);
	device = START(.flags = SLEEPS, .nr_pids = 1, .pids = { crowd->pid });
	contend(crowd);
	listing = list_crowd(device, crowd);
	EXPECT_EQ(listing.count, size);
	EXPECT_GE(listing.untimed, size - slots);
	crowd_stir(crowd);

	sum = SUM(device, .type_mask = FUTEXES);
	EXPECT_EQ(sum.count, size - listing.untimed);
	EXPECT_GE(sum.stats.missed, listing.untimed);
	crowd_end(crowd);
}

/* The table would overflow if slots were left behind. */
TEST(slow_thousands_of_sleepers_outlive_recorders_and_the_module)
{
	struct kontend_config config = { .flags = SLEEPS | BUSY_RECORDER };
	struct kontend *device, *sleeps;
	const int size = 2000;
	struct crowd *crowd;
	pid_t recorder;

	MUST(reload_module("max_waiters=4096"));
	crowd = start_known_crowd(size);
	device = open_device();

	/* Its recorder is disabled. */
	sleeps = start_recorder(config);
	contend(crowd);
	EXPECT_EQ(list_crowd(device, crowd).untimed, 0);
	MUST(kontend_disable(sleeps));
	EXPECT_EQ(list_crowd(device, crowd).untimed, size);
	kontend_close(sleeps);

	/* Its recorder's process is killed. */
	sleeps = start_recorder(config);
	recorder = SYSTEM(fork());
	if (!recorder)
		_exit(pause());
	kontend_close(sleeps);
	crowd_jostle(crowd);
	EXPECT_EQ(list_crowd(device, crowd).untimed, 0);
	kill(recorder, SIGKILL);
	waitpid(recorder, NULL, 0);
	EXPECT_FALSE(scheduler_is_hooked());

	/* The module is unloaded. */
	config.size = sizeof(config);
	MUST(kontend_resident_enable(device, &config));
	crowd_jostle(crowd);
	EXPECT_EQ(list_crowd(device, crowd).untimed, 0);
	kontend_close(device);
	MUST(remove_module("kontend"));
	EXPECT_FALSE(scheduler_is_hooked());
	MUST(reload_module(""));

	/* The sleepers are killed. */
	device = START(.flags = SLEEPS, .nr_pids = 1, .pids = { crowd->pid });
	crowd_jostle(crowd);
	teach_stacks(device, KONTEND_MARK_NONE);
	EXPECT_EQ(list_crowd(device, crowd).untimed, 0);
	crowd_end(crowd);
	EXPECT_EQ(SUM(device, .type_mask = FUTEXES).count, size);
	EXPECT_EQ(LIST(device, KONTEND_WAITERS_SLEEPS).count, 0);
}

TEST_HARNESS_MAIN
