// SPDX-License-Identifier: GPL-2.0-only
/* The hook also runs on CPUs that are coming and going. */
#include "guest/recording.h"

#define ONLINE "/sys/devices/system/cpu/cpu1/online"

static uint64_t pass_on_second_cpu(void)
{
	struct actor passer = { FIXTURE_PASS, { .rounds = 10 }, "passer", 1 };

	MUST(actor_start(&passer));
	MUST(actor_join(&passer));
	return passer.request.address;
}

TEST(a_cpu_keeps_its_statistics_while_offline)
{
	struct kontend *device;
	uint64_t lock;

	write_file(ONLINE, "0");
	MUST(reload_module(""));
	device = START(.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS);
	for (int round = 0; round < 3; round++) {
		write_file(ONLINE, "1");
		lock = pass_on_second_cpu();
		write_file(ONLINE, "0");
		EXPECT_EQ(SUM(device, .lock = lock, .stats.flags = KONTEND_STATS_CLEAR).count, 10);
	}
	write_file(ONLINE, "1");
	kontend_close(device);
}

TEST_HARNESS_MAIN
