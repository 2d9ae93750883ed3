// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each allocation fails in turn while a module loads. The debug kernel's own checks find what that
 * leaks or breaks.
 */
#include "long/faults.h"

#define MODULES_START "0xffffffffc0000000"
/* Loading is slow and allocates hundreds of times, so a shortened run skips some. */
#define LOAD_STRIDE (100 / scaled(100) ?: 1)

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
