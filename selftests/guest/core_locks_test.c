// SPDX-License-Identifier: GPL-2.0-only
/*
 * Real waits for the locks that a profiler might itself need: it would deadlock if it
 * allocated, woke a reader, set a timer or printed from inside them.
 */
#include "guest/spin_watch.h"

#define WAITS 20

enum {
	ALLOCATOR,
	RUNQUEUE,
	TIMER,
	CONSOLE,
	NR_TARGETS
};

static struct target {
	const char *parameters;
	const char *function; /* on the waiter's stack */
	uint64_t start, end;
} targets[NR_TARGETS] = {
	[ALLOCATOR] = { "lock=allocator", "get_page_from_freelist" },
	[RUNQUEUE] = { "lock=runqueue", "set_user_nice" },
	[TIMER] = { "lock=timer", "__mod_timer" },
	[CONSOLE] = { "lock=console", "console_lock" },
};

/* Once, since it is slow. The symbols are sorted by address. */
__attribute__((constructor)) static void find_functions(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	struct target *open = NULL;
	int left = NR_TARGETS;
	char line[512];

	while (symbols && left && fgets(line, sizeof(line), symbols)) {
		char *name;
		uint64_t address = strtoull(line, &name, 16);

		if (open && address > open->start) {
			open->end = address;
			open = NULL;
			left--;
		}
		if (strstr(name, ".cold"))
			continue;
		name += strlen(" T ");
		name[strcspn(name, ".\n")] = '\0';
		for (struct target *target = targets; target < targets + NR_TARGETS; target++) {
			if (!target->start && !strcmp(name, target->function)) {
				target->start = address;
				open = target;
			}
		}
	}
	if (left)
		errx(KSFT_FAIL, "/proc/kallsyms lacks %d of the functions", left);
	fclose(symbols);
}

/* clang-format off */
FIXTURE(core) {};

FIXTURE_VARIANT(core) {
	const struct target *target;
};

FIXTURE_VARIANT_ADD(core, allocator) { &targets[ALLOCATOR] };
FIXTURE_VARIANT_ADD(core, runqueue) { &targets[RUNQUEUE] };
FIXTURE_VARIANT_ADD(core, timer) { &targets[TIMER] };
FIXTURE_VARIANT_ADD(core, console) { &targets[CONSOLE] };
/* clang-format on */

FIXTURE_SETUP(core)
{
}

/* Also after a timeout. */
FIXTURE_TEARDOWN_PARENT(core)
{
	remove_module("kontend_obstacles");
}

/* Is it a wait of the obstacles' threads, inside @target's function if that is given? */
static bool is_contender(const struct kontend_record *record, const struct target *target)
{
	const struct kontend_wait_record *wait = (const void *)record;
	bool inside = !target;

	if (record->type != KONTEND_RECORD_WAIT ||
	    strncmp(wait->key.waiter.comm, "contender", strlen("contender")) != 0)
		return false;
	for (int i = 0; !inside && i < wait->stack.nr_kernel; i++) {
		uint64_t frame = kontend_stack_frames(record, &wait->stack)[i];

		inside = frame > target->start && frame <= target->end;
	}
	return inside;
}

/* Sleep in poll() for each few events, so that waits inside those locks have a reader to wake. */
static void await_contenders(struct kontend *device, const struct target *target)
{
	const struct kontend_record *record;
	struct kontend_reader *reader;

	MUST(kontend_reader_open(device, &reader));
	for (int count = 0; count < WAITS;) {
		MUST(kontend_reader_wait(reader, -1));
		while (kontend_reader_next(reader, KONTEND_READER_DRAIN, &record) > 0)
			count += is_contender(record, target);
	}
	kontend_reader_close(reader);
}

static struct kontend *start_eager_recorder(void)
{
	return START(.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS, .wakeup_bytes = 8);
}

TEST_F(core, lock_is_measured)
{
	struct kontend *device = start_eager_recorder();
	struct sum sum;

	MUST(insert_module(OBSTACLES, variant->target->parameters));
	await_contenders(device, variant->target);
	MUST(remove_module("kontend_obstacles"));

	MUST(kontend_disable(device));
	sum = SUM(device);
	EXPECT_EQ(expect_balanced(_metadata, device), sum.count + sum.stats.dropped_count);
	EXPECT_EQ(sum.stats.missed, 0);
	kontend_close(device);
}

/* Holders' stacks are taken inside those locks too. */
TEST_F(core, slow_holder_is_found)
{
	struct kontend *device;
	struct sum sum;

	if (!ON_X86)
		SKIP(return, "this kernel's unlocks are inlined");
	device = START(.flags = BLAMER, .wakeup_bytes = 8);
	MUST(insert_module(OBSTACLES, variant->target->parameters));
	await_blame(device, "contender", "", WAITS);
	MUST(remove_module("kontend_obstacles"));

	MUST(kontend_disable(device));
	sum = SUM(device);
	EXPECT_EQ(expect_balanced(_metadata, device), sum.count + sum.stats.dropped_count);
	kontend_close(device);
}

/* The two modules take turns at an address, where the same return address needs another rule. */
TEST(frames_of_a_module_that_went_are_forgotten)
{
	static const char *const names[] = { "kontend_obstacles", "kontend_obstacles_wide" };
	struct kontend *device = start_eager_recorder();
	struct kontend_info info;
	char path[128];

	if (!(module_info().features & KONTEND_FEATURE_FRAME_CACHE))
		SKIP(return, "this kernel's unwinder needs no cache");
	write_file("/sys/module/kontend/parameters/check_stacks", "1");
	for (int round = 0; round < 4; round++) {
		snprintf(path, sizeof(path), "selftests/obstacles/%s", names[round % 2]);
		MUST(insert_module(path, "lock=own"));
		await_contenders(device, NULL);
		MUST(remove_module(names[round % 2]));
	}
	info = module_info();
	EXPECT_GT(info.stacks_checked, 2 * WAITS);
	EXPECT_EQ(info.stacks_wrong, 0);
	expect_balanced(_metadata, device);
	kontend_close(device);
}

TEST_HARNESS_MAIN
