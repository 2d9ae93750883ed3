// SPDX-License-Identifier: GPL-2.0-only
/* The module's accounts of threads' time, against clock readings inside and around them. */
#include <sys/stat.h>

#include "guest/crowd.h"
#include "guest/thread_times.h"

#define CGROUP "/sys/fs/cgroup/kontend-times"

TEST(refusals)
{
	struct kontend_config config = {
		.size = sizeof(config), .flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_THREAD_TIMES
	};
	struct kontend_thread_times times = { .size = sizeof(times) };
	struct kontend *device = open_device();

	EXPECT_TRUE(module_info().features & KONTEND_FEATURE_THREAD_TIMES);
	EXPECT_EQ(kontend_configure(device, &config), -EINVAL);
	EXPECT_EQ(kontend_read_thread_times(device, &times), -ENXIO);
	kontend_close(device);
	device = START();
	EXPECT_EQ(kontend_read_thread_times(device, &times), -ENODATA);
	times.reserved = 1;
	EXPECT_EQ(kontend_read_thread_times(device, &times), -EINVAL);
	kontend_close(device);
}

TEST(threads_that_never_switch)
{
	struct kontend *of_holder, *of_waiter;
	struct actor holder, waiter;

	hold_mutex(&holder, FIXTURE_HOLD_IO);
	wait_for_mutex(&waiter, -1);
	of_holder = TIMING(.nr_tids = 1, .tids = { holder.tid });
	of_waiter = TIMING(.nr_tids = 1, .tids = { waiter.tid });
	expect_threads(_metadata, of_holder, 1, STATE(IO));
	expect_threads(_metadata, of_waiter, 1, STATE(LOCK));

	MUST(kontend_disable(of_waiter));
	expect_threads(_metadata, of_waiter, 0, 0);
	MUST(kontend_enable(of_waiter));
	expect_threads(_metadata, of_waiter, 1, STATE(LOCK));

	release_mutex(&holder);
	MUST(actor_join(&waiter));
	kontend_close(of_holder);
	kontend_close(of_waiter);
}

static pid_t start_spinner(int cpu)
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			;
	}
	MUST(pin_thread(pid, cpu));
	return pid;
}

static void end_process(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

TEST(two_threads_on_one_cpu)
{
	const pid_t one = start_spinner(1), other = start_spinner(1);
	struct kontend *device = TIMING(.nr_pids = 2, .pids = { one, other });
	/* A new process may still have a page to fetch. */
	struct stretch stretch = expect_threads(_metadata, device, 2, ANY_STATE);

	for (int tries = 0;
	     tries < 100 && time_in(&stretch.times, ~(STATE(RUNNING) | STATE(QUEUED))); tries++)
		stretch = watch(device);
	EXPECT_LE(time_in(&stretch.times, STATE(RUNNING)),
		  with_clock_error(2 * stretch.outer_ns - stretch.inner_ns));
	EXPECT_GE(with_clock_error(time_in(&stretch.times, STATE(QUEUED))),
		  2 * stretch.inner_ns - stretch.outer_ns);
	EXPECT_GT(time_in(&stretch.times, STATE(RUNNING)), 0);
	end_process(one);
	end_process(other);
	kontend_close(device);
}

static void *live_briefly(void *lived_ns)
{
	uint64_t start_ns = monotonic_ns();

	usleep(1000);
	*(uint64_t *)lived_ns += monotonic_ns() - start_ns;
	return NULL;
}

/* The table has 16 slots, so each is used many times. */
TEST(slow_threads_that_come_and_go)
{
	uint64_t inner_ns, lived_ns = 0;
	struct kontend_thread_times times;
	struct kontend *device;
	pthread_t thread;

	MUST(reload_module("max_waiters=4"));
	device = TIMING(.nr_pids = 1, .pids = { getpid() });
	inner_ns = -monotonic_ns();
	for (int i = 0; i < 60; i++) {
		MUST(-pthread_create(&thread, NULL, live_briefly, &lived_ns));
		MUST(-pthread_join(thread, NULL));
	}
	inner_ns += monotonic_ns();
	times = read_times(device);
	EXPECT_GE(with_clock_error(time_in(&times, ANY_STATE)), inner_ns + lived_ns);
	await_count(device, 1);
	expect_threads(_metadata, device, 1, ANY_STATE);
	kontend_close(device);
}

TEST(slow_an_overflow_is_counted)
{
	struct crowd *crowd = crowd_start(20);
	struct kontend *device;

	MUST(reload_module("max_waiters=4"));
	device = TIMING(.nr_pids = 1, .pids = { crowd->pid });
	EXPECT_GE(read_times(device).overflows, 20 - 16);
	kontend_close(device);
	crowd_end(crowd);
	MUST(reload_module(""));
}

static void move_process(pid_t pid, const char *path)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	write_file(path, text);
}

TEST(sleepers_that_change_their_cgroup)
{
	struct crowd *crowd = crowd_start(5);
	struct kontend *device;
	struct stat status;

	ASSERT_EQ(mkdir(CGROUP, 0755) || stat(CGROUP, &status), 0);
	device = TIMING(.cgroup_id = status.st_ino);
	expect_threads(_metadata, device, 0, 0);
	move_process(crowd->pid, CGROUP "/cgroup.procs");
	expect_threads(_metadata, device, 5, ANY_STATE);
	move_process(crowd->pid, "/sys/fs/cgroup/cgroup.procs");
	expect_threads(_metadata, device, 0, 0);
	kontend_close(device);
	crowd_end(crowd);
	EXPECT_EQ(rmdir(CGROUP), 0);
}

TEST_HARNESS_MAIN
