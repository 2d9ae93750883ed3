// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each allocation and each copy to or from user space fails in turn, while opening, mapping,
 * sampling and in every ioctl. The debug kernel's own checks find what that leaks or breaks.
 */
#include <sys/mman.h>

#include "long/faults.h"

static bool is_clean_error(int error)
{
	return error == ENOMEM || error == EFAULT;
}

static int open_prepared(enum preparation needs)
{
	static const unsigned long steps[] = {
		[CONFIGURED] = KONTEND_IOC_CONFIGURE,
		[SAMPLING] = KONTEND_IOC_SET_SAMPLER,
		[ENABLED] = KONTEND_IOC_ENABLE,
		[RESIDENT_ENABLED] = KONTEND_IOC_RESIDENT_ENABLE,
	};
	int fd = open(KONTEND_DEVICE, O_RDWR | O_CLOEXEC);

	MUST(fd < 0 ? -errno : 0);
	for (enum preparation step = needs == RESIDENT_ENABLED ? needs : CONFIGURED; step <= needs;
	     step++)
		MUST(-send_good_request(fd, steps[step]));
	PASS_THROUGH(.rounds = 3);
	return fd;
}

/* A request that failed changed nothing, so the same one works next time. */
static void send_with_faults(struct __test_metadata *_metadata, int fail_nth,
			     const struct request *request)
{
	int usual = finds_nothing(request) ? ENOENT : 0;
	unsigned int nth = 0;
	bool struck;

	do {
		int fd = open_prepared(request->needs), error;

		fail_at(fail_nth, ++nth);
		error = send_good_request(fd, request->command);
		struck = stop_failing(fail_nth);
		if (struck && is_clean_error(error))
			error = send_good_request(fd, request->command);
		EXPECT_EQ(error, usual)
		TH_LOG("ioctl %lu, fault %u", _IOC_NR(request->command), nth);
		close(fd);
		reset_resident();
		ASSERT_EQ(module_info().nr_recorders, 0);
	} while (struck);
	printf("# ioctl %lu: %u faults\n", _IOC_NR(request->command), nth - 1);
	EXPECT_TRUE(nth > 1 || !request->size);
}

TEST_F_TIMEOUT(faults, in_every_ioctl, 3000)
{
	expect_every_ioctl_listed(_metadata);
	/* For names and timers to list. */
	MUST(insert_module(EXAMPLE_MODULE, ""));
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		send_with_faults(_metadata, self->fail_nth, &requests[i]);
	MUST(remove_module(basename(EXAMPLE_MODULE)));
	expect_exact_counts(_metadata);
}

/* Without totals, the first recorder attaches the hooks and the last takes them off. */
TEST_F_TIMEOUT(faults, while_attaching_and_detaching, 3000)
{
	MUST(reload_module("totals=0 max_waiters=16"));
	send_with_faults(_metadata, self->fail_nth, REQUEST_FOR(KONTEND_IOC_ENABLE));
	send_with_faults(_metadata, self->fail_nth, REQUEST_FOR(KONTEND_IOC_DISABLE));
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_IDLE);
	expect_nothing_hooked(_metadata);
	expect_exact_counts(_metadata);
	MUST(reload_module(""));
}

TEST_F_TIMEOUT(faults, while_opening_and_mapping, 3000)
{
	unsigned int nth = 0, refused = 0;
	bool struck;

	do {
		struct kontend *recorder = START(.flags = BUSY_RECORDER, .ring_bytes = 4 << 20);
		struct kontend_reader *reader = NULL;
		struct kontend *device = NULL;
		int error;

		fail_at(self->fail_nth, ++nth);
		error = -(kontend_open(&device) ?: kontend_reader_open(recorder, &reader));
		struck = stop_failing(self->fail_nth);
		EXPECT_TRUE(!error || (struck && is_clean_error(error)))
		TH_LOG("fault %u: %s", nth, strerror(error));
		refused += !!error;
		kontend_reader_close(reader);
		kontend_close(device);
		kontend_close(recorder);
		ASSERT_EQ(module_info().nr_recorders, 0);
	} while (struck);
	EXPECT_GT(refused, 3);
}

static int open_samplers_fail_nth(void)
{
	FILE *found = popen("pgrep -x kontend_sampler", "re");
	char tid[16] = "", path[64];

	if (fscanf(found, "%15s", tid) != 1)
		errx(KSFT_FAIL, "no thread samples");
	pclose(found);
	snprintf(path, sizeof(path), "/proc/%s/fail-nth", tid);
	return open(path, O_RDWR | O_CLOEXEC);
}

/* It has nobody to return an error to, so it counts whom it leaves out. */
TEST_F_TIMEOUT(faults, in_the_samplers_thread, 3000)
{
	const unsigned int threads = 1 + FLOOD_THREADS;
	unsigned int nth = 0, left_out = 0;
	struct flood flood;
	bool struck;

	flood_start(&flood);
	do {
		struct kontend_sampler_config hourly = { .size = sizeof(hourly),
							 .period_ns = 3600000 * MS };
		struct kontend_sampler_state state = { .size = sizeof(state) };
		int fd = open_prepared(CONFIGURED), fail_nth;

		ASSERT_EQ(ioctl(fd, KONTEND_IOC_SET_SAMPLER, &hourly), 0);
		fail_nth = open_samplers_fail_nth();
		fail_at(fail_nth, ++nth);
		MUST(-send_good_request(fd, KONTEND_IOC_ENABLE));
		while (!state.passes && !usleep(10000))
			ASSERT_EQ(ioctl(fd, KONTEND_IOC_GET_SAMPLER, &state), 0);
		struck = stop_failing(fail_nth);
		EXPECT_GE(state.nr_threads + state.nr_left_out, threads);
		left_out += state.nr_left_out;

		/* The closing pass finds them after all. */
		MUST(-send_good_request(fd, KONTEND_IOC_DISABLE));
		ASSERT_EQ(ioctl(fd, KONTEND_IOC_GET_SAMPLER, &state), 0);
		EXPECT_EQ(state.nr_threads, threads);
		close(fail_nth);
		close(fd);
	} while (struck);
	flood_stop(&flood);
	printf("# %u faults\n", nth - 1);
	EXPECT_GT(left_out, 0);
}

TEST_HARNESS_MAIN
