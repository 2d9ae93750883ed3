// SPDX-License-Identifier: GPL-2.0-only
/* The module is loaded and unloaded 500 times under a flood of waits, and leaves nothing. */
#include "guest/situation.h"

static const char *const parameters[] = {
	"",
	"hook=kretprobe",
	"resident=1 resident_ring_kb=64",
	"hook=tracepoint clock=monotonic",
	"totals=0",
};

static long meminfo_kb(const char *name)
{
	FILE *file = fopen("/proc/meminfo", "re");
	char line[128];
	long kb = -1;

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, name, strlen(name)))
			kb = strtol(line + strlen(name), NULL, 10);
	}
	if (kb < 0)
		errx(KSFT_FAIL, "/proc/meminfo has no %s", name);
	fclose(file);
	return kb;
}

static void cycle(struct __test_metadata *_metadata, unsigned int cycles)
{
	char text[128];

	for (unsigned int round = 0; round < cycles; round++) {
		struct kontend *device;
		struct sum sum;
		uint64_t lock;

		snprintf(text, sizeof(text), "max_waiters=256 %s",
			 parameters[round % ARRAY_SIZE(parameters)]);
		MUST(insert_module("kontend", text));
		/* With ample room for the flood's rows, or they could evict the one we count. */
		device = START(.table_bytes = 1 << 20);
		lock = PASS_THROUGH(.mode = FIXTURE_PASS_PARAVIRT, .rounds = 10).address;
		sum = SUM(device, .lock = lock);
		ASSERT_EQ(sum.count, 10)
		TH_LOG("with %s: %llu dropped, %llu missed", text, sum.stats.dropped_count,
		       sum.stats.missed);
		kontend_close(device);
		MUST(remove_module("kontend"));
	}
}

/* clang-format off */
FIXTURE(module) {};
/* clang-format on */

FIXTURE_SETUP(module)
{
	MUST(remove_module("kontend"));
}

FIXTURE_TEARDOWN(module)
{
}

TEST_F_TIMEOUT(module, comes_and_goes, 3300)
{
	long vmalloc_kb, percpu_kb;
	struct flood flood;

	flood_start(&flood);
	cycle(_metadata, 2 * ARRAY_SIZE(parameters));
	vmalloc_kb = meminfo_kb("VmallocUsed:");
	percpu_kb = meminfo_kb("Percpu:");
	cycle(_metadata, scaled(500));
	vmalloc_kb = meminfo_kb("VmallocUsed:") - vmalloc_kb;
	percpu_kb = meminfo_kb("Percpu:") - percpu_kb;
	flood_stop(&flood);

	/* A page lost in every fifth cycle would show. */
	printf("# vmalloc memory grew by %ld KiB, per-CPU memory by %ld KiB\n", vmalloc_kb,
	       percpu_kb);
	EXPECT_LT(vmalloc_kb, 400);
	EXPECT_LT(percpu_kb, 400);
	expect_nothing_hooked(_metadata);
}

TEST_HARNESS_MAIN
