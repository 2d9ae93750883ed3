// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each allocation and each copy to or from user space fails in turn, while loading, opening,
 * mapping and in every ioctl. The debug kernel's own checks find what that leaks or breaks.
 */
#include <sys/mman.h>

#include "long/requests.h"

#define DEBUG "/sys/kernel/debug/"
#define PRINTK "/proc/sys/kernel/printk"
/* Loading is slow and allocates hundreds of times, so a shortened run skips some. */
#define LOAD_STRIDE (100 / scaled(100) ?: 1)

FIXTURE(faults)
{
	int fail_nth;
};

/* Spare nothing. Not every injector has every setting. */
static void set_up_injector(const char *name)
{
	static const char *const settings[][2] = {
		{ "verbose", "0" },
		{ "ignore-gfp-wait", "N" },
		{ "min-order", "0" },
		{ "ignore-gfp-highmem", "N" },
	};
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		snprintf(path, sizeof(path), DEBUG "%s/%s", name, settings[i][0]);
		if (!access(path, F_OK))
			write_file(path, settings[i][1]);
	}
}

FIXTURE_SETUP(faults)
{
	self->fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	if (self->fail_nth < 0)
		SKIP(return, "this kernel has no fault injection");
	set_up_injector("failslab");
	set_up_injector("fail_page_alloc");
	set_up_injector("fail_usercopy");
	/* The allocators print a stack when they fail. A real warning still stops the guest. */
	write_file(PRINTK, "4");
}

FIXTURE_TEARDOWN(faults)
{
	write_file(PRINTK, "5");
}

static void fail_at(int fail_nth, unsigned int nth)
{
	char text[16];

	MUST(pwrite(fail_nth, text, snprintf(text, sizeof(text), "%u", nth), 0));
}

/* Did the fault strike? */
static bool stop_failing(int fail_nth)
{
	char text[16] = "";
	/* If it has not, it may strike either of these calls instead. */
	bool struck = pread(fail_nth, text, sizeof(text) - 1, 0) > 0 && text[0] == '0';

	while (pwrite(fail_nth, "0", 1, 0) < 0)
		;
	return struck;
}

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
	int usual = request->command == KONTEND_IOC_GET_CACHE ? ENOENT : 0;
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

/* The loader would copy the debugging information for every fault. */
static int open_stripped(const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/stripped.ko", getenv("TMPDIR") ?: "/tmp");
	setenv("NAME", name, 1);
	setenv("STRIPPED", path, 1);
	if (system("strip -g -o $STRIPPED $MODULES/$NAME.ko"))
		errx(KSFT_FAIL, "cannot strip %s", name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static void load_with_faults(struct __test_metadata *_metadata, int fail_nth,
			     const char *parameters)
{
	unsigned int nth = 0, refused = 0;
	int module = open_stripped("kontend");
	bool struck;

	MUST(remove_module("kontend"));
	do {
		int error;

		nth += LOAD_STRIDE;
		fail_at(fail_nth, nth);
		error = syscall(SYS_finit_module, module, parameters, 0) ? errno : 0;
		struck = stop_failing(fail_nth);
		/* It may do without, as by taking another hook. */
		if (!error) {
			if (!module_info().blind)
				expect_exact_counts(_metadata);
			MUST(remove_module("kontend"));
		}
		refused += !!error;
		ASSERT_TRUE(!error || struck)
		TH_LOG("after fault %u: %s", nth, strerror(error));
		EXPECT_NE(access(KONTEND_DEVICE, F_OK), 0);
		expect_nothing_hooked(_metadata);
	} while (struck);
	printf("# %u faults, %u refusals\n", nth / LOAD_STRIDE - 1, refused);
	EXPECT_GT(refused, 10);
	MUST(insert_module("kontend", ""));
}

TEST_F_TIMEOUT(faults, while_loading, 3000)
{
	load_with_faults(_metadata, self->fail_nth,
			 "max_waiters=16 resident=1 resident_ring_kb=8 resident_table_kb=32");
}

/* The first one makes the module allocate for names and messages, and each has its timers. */
TEST_F_TIMEOUT(faults, while_loading_an_instrumented_module, 3000)
{
	int module = open_stripped(EXAMPLE_MODULE);
	unsigned int nth = 0, refused = 0;
	bool struck;

	do {
		int error;

		nth += LOAD_STRIDE;
		fail_at(self->fail_nth, nth);
		error = syscall(SYS_finit_module, module, "", 0) ? errno : 0;
		struck = stop_failing(self->fail_nth);
		ASSERT_TRUE(!error || struck);
		refused += !!error;
		if (!error)
			MUST(remove_module(basename(EXAMPLE_MODULE)));
	} while (struck);
	printf("# %u faults, %u refusals\n", nth / LOAD_STRIDE - 1, refused);
	EXPECT_GT(refused, 10);
	expect_exact_counts(_metadata);
}

TEST_HARNESS_MAIN
