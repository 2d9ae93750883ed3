// SPDX-License-Identifier: GPL-2.0-only
/* In a guest with an isolated CPU, which each change of the spinlock watch's hooks interrupts. */
#include "guest/spin_watch.h"

#define SPINNING REQUEST(.lock = KONTEND_LOCK_RWSEM_WRITE, .rounds = 5, .hold_us = 2000)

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

TEST_HARNESS_MAIN
