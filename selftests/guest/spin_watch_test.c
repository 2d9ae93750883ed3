// SPDX-License-Identifier: GPL-2.0-only
/* The holders behind waits that only spin, and the watch that finds them. */
#include "guest/spin_watch.h"

static struct kontend_spin_watch watch_of(struct kontend *device)
{
	return SUM(device).stats.spin_watch;
}

TEST(a_holder_that_never_waited_is_found)
{
	uint64_t before = monotonic_ns();
	struct kontend *device = START(.flags = BLAMER);
	struct kontend_spin_watch watch;

	expect_holder_found(_metadata, device, WATCHABLE);
	if (!access(TRACING "events/lock/contended_release", F_OK) &&
	    !file_has("/proc/cpuinfo", " hypervisor"))
		EXPECT_FALSE(file_has(TRACING "enabled_functions", "_raw_spin_unlock_bh"));
	expect_holder_found(_metadata, device, REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE));
	watch = watch_of(device);
	EXPECT_GT(watch.armed_ns, WATCHED_ROUNDS * MS);
	EXPECT_GT(watch.start_ns, before);
	EXPECT_LE(watch.start_ns + watch.armed_ns, watch.end_ns);
	EXPECT_LE(watch.end_ns, monotonic_ns());
	kontend_close(device);
	EXPECT_FALSE(unlocks_are_hooked());
}

TEST(slow_so_is_that_of_a_mutex_or_an_rwlock)
{
	struct kontend *device = START(.flags = BLAMER);

	expect_holder_found(_metadata, device, REQUEST(.lock = KONTEND_LOCK_MUTEX));
	if (ON_X86 && !kernel_is_rt()) {
		expect_holder_found(_metadata, device, REQUEST(.lock = KONTEND_LOCK_RWLOCK_READ));
		expect_holder_found(_metadata, device, REQUEST(.lock = KONTEND_LOCK_RWLOCK_WRITE));
	}
	kontend_close(device);
}

/* Only there does a spin go uncounted until its CPU next spins. */
TEST(slow_a_recorder_without_rings_gets_holders)
{
	struct kontend *device = START(.flags = KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_BLAME);
	struct fixture_request request = WATCHABLE;
	struct duel duel;

	request.rounds = WATCHED_ROUNDS;
	request.hold_us = 2000;
	do
		duel = fight(request);
	while (SUM(device, .lock = duel.waiter.request.address, .holder = duel.holder.tid,
		   .flags = KONTEND_FLAG_BLAME)
		       .count < WATCHED_ROUNDS);
	kontend_close(device);
}

TEST(slow_an_interrupt_is_no_thread)
{
	struct kontend_blame blame;
	struct kontend *device;

	if (!ON_X86)
		SKIP(return, "this kernel's unlocks are inlined");
	device = START(.flags = BLAMER);
	MUST(insert_module(OBSTACLES, "lock=interrupt"));
	do
		blame = await_blame(device, "contender/1", "[hardirq]", 1);
	while (!let_go_in(device, &blame, "use_own_in_interrupt", 2));
	/* The interrupt also spins behind the thread. */
	await_blame(device, "", "contender/1", 1);
	MUST(remove_module("kontend_obstacles"));
	kontend_close(device);
}

TEST(slow_a_busy_kernel_thread_holds_up_no_recorder)
{
	MUST(reload_module("totals=0"));
	MUST(insert_module(OBSTACLES, "lock=own tireless=1"));
	for (int round = 0; round < 2; round++) {
		struct kontend *device = START(.flags = BLAMER);

		if (ON_X86)
			await_blame(device, "contender", "contender", 10);
		kontend_close(device);
		EXPECT_FALSE(unlocks_are_hooked());
		EXPECT_FALSE(file_has(TRACING "enabled_functions", "schedule ("));
		expect_nothing_hooked(_metadata);
	}
	MUST(remove_module("kontend_obstacles"));
	MUST(reload_module(""));
}

TEST(slow_the_hooks_go_with_the_trouble)
{
	struct kontend *device;

	if (kernel_is_rt())
		SKIP(return, "this kernel reports no spinning on an rwsem");
	device = START(.flags = BLAMER, .type_mask = 1U << KONTEND_LOCK_RWSEM_WRITE);
	EXPECT_FALSE(unlocks_are_hooked());
	while (!unlocks_are_hooked())
		fight(REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 5, .hold_us = 2000));
	EXPECT_FALSE(file_has(TRACING "enabled_functions", "_raw_spin_unlock_bh"));
	while (unlocks_are_hooked())
		usleep(100000);
	SUM(device, .stats.flags = KONTEND_STATS_CLEAR);
	EXPECT_EQ(watch_of(device).armed_ns, 0);
	kontend_close(device);
}

/* This budget allows for 25,000 unlocks a second. */
TEST(slow_the_watch_rests_when_it_costs_too_much)
{
	struct kontend *device;

	if (kernel_is_rt())
		SKIP(return, "this kernel reports no spinning on an rwsem");
	write_file(BUDGET, "1");
	device = START(.flags = BLAMER, .type_mask = 1U << KONTEND_LOCK_RWSEM_WRITE);
	while (!watch_of(device).withheld_ns) {
		fight(REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 5, .hold_us = 2000));
		fixture(FIXTURE_HAMMER, REQUEST(.lock = KONTEND_LOCK_RWSEM_READ, .rounds = 100000));
	}
	EXPECT_GT(watch_of(device).armed_ns, 0);
	while (unlocks_are_hooked())
		usleep(10000);
	write_file(BUDGET, "50");
	expect_holder_found(_metadata, device, REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE));
	kontend_close(device);
}

TEST(slow_the_module_unloads_while_the_resident_recorder_watches)
{
	struct kontend_config config = { .size = sizeof(config), .flags = BLAMER };
	struct kontend *device = open_device();

	MUST(kontend_resident_enable(device, &config));
	MUST(kontend_resident_attach(device));
	expect_holder_found(_metadata, device, WATCHABLE);
	MUST(insert_module(OBSTACLES, "lock=own"));
	if (ON_X86)
		await_blame(device, "contender", "contender", 10);
	MUST(kontend_resident_disable(device));
	EXPECT_FALSE(unlocks_are_hooked());
	SUM(device, .stats.flags = KONTEND_STATS_CLEAR);
	MUST(kontend_resident_enable(device, &config));
	while (ON_X86 && !watch_of(device).armed_ns)
		usleep(10000);
	kontend_close(device);
	MUST(reload_module(""));
	EXPECT_FALSE(unlocks_are_hooked());
	MUST(remove_module("kontend_obstacles"));
}

TEST_HARNESS_MAIN
