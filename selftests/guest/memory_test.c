// SPDX-License-Identifier: GPL-2.0-only
/* A recorder's memory. Runs with 2 possible CPUs, and with 255. */
#include "guest/recording.h"

/* What the kernel has in vmalloc memory for the module's tables, rings and filters. */
static uint64_t allocated_bytes(void)
{
	FILE *areas = fopen("/proc/vmallocinfo", "re");
	uint64_t pages = 0;
	char line[512];

	while (areas && fgets(line, sizeof(line), areas)) {
		if (strstr(line, "[kontend]") && strstr(line, "pages="))
			pages += strtoull(strstr(line, "pages=") + 6, NULL, 10);
	}
	if (areas)
		fclose(areas);
	return pages * getpagesize();
}

TEST(defaults_stay_within_the_budget)
{
	static const uint32_t flags[] = { KONTEND_CONFIG_STATS, KONTEND_CONFIG_EVENTS,
					  KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS };
	uint64_t cpus = module_info().nr_cpus;
	uint64_t budget = cpus * 2 < 256 ? cpus * 2 << 20 : 256 << 20;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct kontend_state state = { .size = sizeof(state) };
		uint64_t before = allocated_bytes();
		struct kontend *device = START(.flags = flags[i], .nr_pids = 1, .pids = { 1 });
		uint64_t taken = allocated_bytes() - before;

		MUST(kontend_get_state(device, &state));
		printf("# %lu KiB for %lu possible CPUs\n", taken >> 10, cpus);
		EXPECT_GT(taken, (flags[i] & KONTEND_CONFIG_EVENTS ? budget : 4 << 20) / 3);
		EXPECT_LE(taken, state.memory_bytes);
		EXPECT_LE(state.memory_bytes, budget);
		kontend_close(device);
		EXPECT_EQ(allocated_bytes(), before);
	}
}

TEST(tables_are_sized_by_the_cpus_that_are_online)
{
	struct kontend_config config = { .size = sizeof(config) };
	uint64_t before = allocated_bytes();
	struct kontend *device = START(.flags = KONTEND_CONFIG_STATS);

	MUST(kontend_get_config(device, &config));
	EXPECT_TRUE(within_percent(config.table_bytes, 2 << 20, 3));
	EXPECT_LE(allocated_bytes() - before, (2 * 2 + 16) << 20);
	kontend_close(device);
}

TEST(the_guest_has_the_cpus_asked_for)
{
	bool many = !system("grep -qw possible_cpus=255 /proc/cmdline");

	EXPECT_EQ(module_info().nr_cpus, many ? 255 : 2);
}

TEST(sizes_can_be_chosen)
{
	struct kontend_config config = { .size = sizeof(config) };
	uint64_t before = allocated_bytes();
	struct kontend *device = START(.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS |
						KONTEND_CONFIG_CPU_FILTER,
				       .cpu_mask = { 1 }, .table_bytes = 8 << 20,
				       .ring_bytes = 3 << 20);

	MUST(kontend_get_config(device, &config));
	EXPECT_EQ(config.ring_bytes, 4 << 20);
	EXPECT_TRUE(within_percent(allocated_bytes() - before, 12 << 20, 1));
	kontend_close(device);
}

#define GREEDY_CALLERS 5

static void *ask_for_a_quarter_of_the_guest(void *device)
{
	struct kontend_config config = { .size = sizeof(config),
					 .flags = KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_CPU_FILTER,
					 .cpu_mask = { 1 },
					 .ring_bytes = 512 << 20 };

	return (void *)(long)kontend_configure(device, &config);
}

/* Each may have half of what is free, which two leave no room for. */
TEST(callers_cannot_all_count_on_the_same_free_memory)
{
	struct kontend *devices[GREEDY_CALLERS];
	pthread_t threads[GREEDY_CALLERS];
	int granted = 0;

	for (int i = 0; i < GREEDY_CALLERS; i++) {
		devices[i] = open_device();
		MUST(-pthread_create(&threads[i], NULL, ask_for_a_quarter_of_the_guest,
				     devices[i]));
	}
	for (int i = 0; i < GREEDY_CALLERS; i++) {
		void *result;

		MUST(-pthread_join(threads[i], &result));
		EXPECT_TRUE(!result || (long)result == -ENOMEM);
		granted += !result;
	}
	for (int i = 0; i < GREEDY_CALLERS; i++)
		kontend_close(devices[i]);
	EXPECT_GE(granted, 1);
	EXPECT_LE(granted, 2);
}

TEST_HARNESS_MAIN
