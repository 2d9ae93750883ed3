// SPDX-License-Identifier: GPL-2.0-only
/* In a guest whose CPU 1 is isolated. */
#include "guest/spin_watch.h"

#define SPINNING REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 5, .hold_us = 2000)

/* Each change of the spinlock watch's hooks interrupts every CPU. */
TEST(hooks_that_went_stay_away_until_the_next_measurement)
{
	struct kontend *device =
		START(.flags = BLAMER, .type_mask = 1U << KONTEND_LOCK_RWSEM_WRITE);

	ASSERT_TRUE(file_has("/sys/devices/system/cpu/isolated", "1"));
	expect_holder_found(_metadata, device, SPINNING);
	write_file(BUDGET, "0");
	while (unlocks_are_hooked())
		usleep(10000);
	write_file(BUDGET, "50");

	SUM(device, .stats.flags = KONTEND_STATS_CLEAR);
	while (SUM(device).stats.spin_watch.withheld_ns < 2000 * MS) {
		fight(SPINNING);
		ASSERT_FALSE(unlocks_are_hooked());
	}
	EXPECT_EQ(SUM(device).stats.spin_watch.armed_ns, 0);
	kontend_close(device);

	device = START(.flags = BLAMER);
	expect_holder_found(_metadata, device, SPINNING);
	kontend_close(device);
}

/* The calls that other CPUs have had CPU 1 make. */
static unsigned long calls_to_cpu_1(void)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char line[256], *name = NULL, *rest;

	while (file && !name && fgets(line, sizeof(line), file))
		name = strstr(line, "CAL:");
	if (!name)
		errx(KSFT_FAIL, "/proc/interrupts counts no calls");
	fclose(file);
	strtoul(name + strlen("CAL:"), &rest, 10);
	return strtoul(rest, NULL, 10);
}

TEST(its_tables_are_read_under_a_flood_without_interrupting_it)
{
	struct actor passer = { FIXTURE_PASS, { .rounds = ~0U }, "passer", 1 };
	struct kontend *device = START(.type_mask = 1U << KONTEND_LOCK_SPINLOCK);
	uint64_t lock = PASS_THROUGH(.rounds = 0).address, count = 0;
	unsigned long calls, reads = 0;

	move_to(0);
	signal(SIGUSR1, ignore_signal);
	MUST(actor_start(&passer));
	calls = calls_to_cpu_1();
	while (reads < 300) {
		uint64_t more = SUM(device, .lock = lock, .stats.flags = KONTEND_STATS_CLEAR).count;

		count += more;
		reads += !!more;
	}
	/* The kernel has a few calls of its own, as for its TLB. */
	EXPECT_LT(calls_to_cpu_1() - calls, reads / 10);

	MUST(-pthread_kill(passer.thread, SIGUSR1));
	MUST(actor_join(&passer));
	EXPECT_EQ(count + SUM(device, .lock = lock).count, passer.request.waits);
	kontend_close(device);
}

TEST_HARNESS_MAIN
