// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each allocation and each copy to or from user space fails in turn, while loading, opening,
 * mapping, sampling and in every ioctl.
 * The debug kernel's own checks find what that leaks or breaks.
 */
#include <sys/mman.h>

#include "long/requests.h"

#define DEBUG "/sys/kernel/debug/"
#define PRINTK "/proc/sys/kernel/printk"
#define MODULES_START "0xffffffffc0000000"
/* Loading is slow and allocates hundreds of times, so a shortened run skips some. */
#define LOAD_STRIDE (100 / scaled(100) ?: 1)

FIXTURE(faults)
{
	int fail_nth;
};

/* Not every injector has every setting. */
static void set_injectors(const char *setting, const char *value)
{
	static const char *const names[] = { "failslab", "fail_page_alloc", "fail_usercopy" };
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(path, sizeof(path), DEBUG "%s/%s", names[i], setting);
		if (!access(path, F_OK))
			write_file(path, value);
	}
}

/*
 * Leave the loader's own allocations alone. Spare sysfs_slab_add() too: when it fails, it leaks
 * the name of any module's new cache.
 */
static void strike_only_below_modules(void)
{
	FILE *symbols = popen("grep -A1 ' sysfs_slab_add$' /proc/kallsyms", "re");
	char start[32] = "0x", end[32] = "0x";

	if (fscanf(symbols, "%16s %*s %*s %16s", start + 2, end + 2) != 2)
		errx(KSFT_FAIL, "cannot find sysfs_slab_add");
	pclose(symbols);
	set_injectors("reject-start", start);
	set_injectors("reject-end", end);
	set_injectors("require-start", MODULES_START);
}

FIXTURE_SETUP(faults)
{
	self->fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	if (self->fail_nth < 0)
		SKIP(return, "this kernel has no fault injection");
	set_injectors("verbose", "0");
	/* Spare nothing. */
	set_injectors("ignore-gfp-wait", "N");
	set_injectors("ignore-gfp-highmem", "N");
	set_injectors("min-order", "0");
	set_injectors("require-start", "0");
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

/* The loader would copy the debugging information for every fault. */
static int open_stripped(const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/%s.ko", getenv("TMPDIR") ?: "/tmp", basename(name));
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

	strike_only_below_modules();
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
	EXPECT_GE(refused, scaled(10));
	MUST(insert_module("kontend", ""));
}

TEST_F_TIMEOUT(faults, while_loading, 3000)
{
	load_with_faults(_metadata, self->fail_nth,
			 "max_waiters=16 resident=1 resident_ring_kb=8 resident_table_kb=32");
}

/*
 * Each has its timers, and the first also makes kontend.ko allocate for names and messages. That
 * memory stays even if the load fails, so each fault gets a fresh kontend.ko.
 */
TEST_F_TIMEOUT(faults, while_loading_an_instrumented_module, 3000)
{
	int kontend = open_stripped("kontend"), module = open_stripped(EXAMPLE_MODULE);
	unsigned int nth = 0, refused = 0;
	bool struck;

	strike_only_below_modules();
	do {
		int error;

		MUST(remove_module("kontend"));
		MUST(syscall(SYS_finit_module, kontend, "totals=0 max_waiters=16", 0) ? -errno : 0);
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
	EXPECT_GE(refused, scaled(10));
	expect_exact_counts(_metadata);
}

TEST_HARNESS_MAIN
