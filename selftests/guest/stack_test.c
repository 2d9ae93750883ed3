// SPDX-License-Identifier: GPL-2.0-only
/* Kernel stacks, and the frame cache beside the kernel's unwinder. */
#include "guest/recording.h"

#define STRESS \
	"stress-ng -q --temp-path $TMPDIR -t 4 --open 2 --pipe 2 --mmap 2 --futex 2 --sock 2 --fork 1"

static struct sum stack_of_pass(struct kontend_config config, unsigned int frames)
{
	struct kontend *device = start_recorder(config);
	struct sum sum = SUM(device, .lock = PASS_THROUGH(.rounds = 10, .index = frames).address);

	kontend_close(device);
	return sum;
}

TEST(depth)
{
	struct sum deepest = stack_of_pass((struct kontend_config){ .stack_depth = 64 }, 62);

	EXPECT_EQ(stack_of_pass((struct kontend_config){}, 70).top.stack.nr_kernel, 16);
	EXPECT_EQ(stack_of_pass((struct kontend_config){ .flags = KONTEND_CONFIG_NO_STACKS }, 0)
			  .top.stack.nr_kernel,
		  0);
	/* The unwinder took the first of the ten, and the cache the rest: they share one row. */
	EXPECT_EQ(deepest.top.stack.nr_kernel, 64);
	EXPECT_EQ(deepest.count, 10);
	EXPECT_LE(deepest.rows, 2);
	EXPECT_TRUE(is_in_function(deepest.frames[0], "fixture_pass"));
	EXPECT_TRUE(is_in_function(deepest.frames[63], "fixture_descend"));
}

/* clang-format off */
FIXTURE(cache) {};
/* clang-format on */

FIXTURE_SETUP(cache)
{
	if (!ON_X86)
		SKIP(return, "only on x86 does the module walk stacks itself");
}

FIXTURE_TEARDOWN(cache)
{
}

/*
 * Returns the share of the stacks, in percent, that the cache served while @work ran. That leaves
 * out the NMIs' stacks, which the cache never reads: @work returns how many were recorded.
 */
static double expect_cache_right(struct __test_metadata *_metadata,
				 uint64_t (*work)(struct kontend *device))
{
	struct kontend_info info;
	struct kontend *device;
	uint64_t in_nmis;
	double served;

	MUST(reload_module("check_stacks=1"));
	device = START(.stack_depth = 64);
	in_nmis = work(device);
	kontend_close(device);

	info = module_info();
	served = 100.0 * info.stacks_cached / (info.stacks_cached + info.stacks_unwound - in_nmis);
	printf("# the cache served %llu stacks (%.1f%%), of which %llu differed\n",
	       info.stacks_cached, served, info.stacks_wrong);
	EXPECT_EQ(info.stacks_checked, info.stacks_cached);
	EXPECT_GE(info.stacks_checked, 1000);
	EXPECT_LE(info.stacks_wrong * 1000, info.stacks_checked);
	return served;
}

static uint64_t stress(struct kontend *device)
{
	/* Until there are enough stacks to tell one in a thousand. */
	while (module_info().stacks_checked < 2000)
		MUST(system(STRESS) ? -EIO : 0);
	return 0;
}

TEST_F(cache, slow_stacks_equal_the_unwinders_under_stress)
{
	EXPECT_GT(expect_cache_right(_metadata, stress), 50);
}

static uint64_t storm(struct kontend *device)
{
	uint64_t nmis = 0;

	MUST(pin_thread(0, 0));
	while (module_info().stacks_checked < 2000)
		nmis += fixture(FIXTURE_STORM, REQUEST(.hold_us = 1000000)).nmi_waits;
	/* Only an NMI can break into the module's own work. */
	return nmis - SUM(device).stats.missed;
}

TEST_F(cache, stacks_continue_through_interrupts_and_realigned_frames)
{
	EXPECT_GT(expect_cache_right(_metadata, storm), 80);
	EXPECT_EQ(module_info().stacks_wrong, 0);
}

/* Both ways have the same lock and the same first frame, and each runs for long enough to be known. */
static uint64_t take_mutex_in_two_ways(struct kontend *device)
{
	struct fixture_request request = { .lock = KONTEND_LOCK_MUTEX,
					   .mode = FIXTURE_HOLD_ASLEEP,
					   .rounds = 50,
					   .hold_us = 200 };
	struct kontend *blamer =
		START(.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_BLAME);
	struct duel duel;

	while (module_info().stacks_checked < 1000) {
		struct actor holder = { FIXTURE_HAMMER, request, "holder", DUEL_HOLDER_CPU };
		struct actor waiter = { FIXTURE_HAMMER, request, "waiter", DUEL_WAITER_CPU };

		MUST(duel_run(&duel, request, "waiter"));
		MUST(actor_start(&holder) ?: actor_start(&waiter));
		MUST(actor_join(&holder) ?: actor_join(&waiter));
	}
	kontend_close(blamer);
	return 0;
}

TEST_F(cache, a_known_stack_is_not_taken_for_another)
{
	expect_cache_right(_metadata, take_mutex_in_two_ways);
	EXPECT_EQ(module_info().stacks_wrong, 0);
}

TEST_F(cache, forgets_when_a_module_comes_or_goes)
{
	struct kontend *device = START(.nr_tids = 1, .tids = { gettid() });
	uint64_t unwound;

	if (system("grep -qw __start_orc_unwind /proc/kallsyms"))
		SKIP(return, "frame pointers need no rules");
	MUST(pin_thread(0, 0));
	PASS_THROUGH(.rounds = 10);
	ASSERT_EQ(
		system("rmmod kontend_fixture && insmod $MODULES/selftests/fixture/kontend_fixture.ko"),
		0);
	unwound = module_info().stacks_unwound;
	PASS_THROUGH(.rounds = 10);
	EXPECT_GT(module_info().stacks_unwound, unwound);
	EXPECT_LT(module_info().stacks_unwound, unwound + 10);
	kontend_close(device);
}

TEST_HARNESS_MAIN
