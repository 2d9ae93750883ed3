// SPDX-License-Identifier: GPL-2.0-only
/* A record says whether its stack was cut. The deepest recorder tells the stack's true length. */
#include "guest/recording.h"

#define KERNEL_CUT KONTEND_FLAG_KERNEL_CUT
#define ROUNDS 10

static struct kontend *start_with_depth(uint32_t depth)
{
	return START(.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS, .stack_depth = depth,
		     .nr_tids = 1, .tids = { gettid() });
}

/* Expect all the passes to have @depth frames and @flags, as rows and as events. Closes @device. */
static void expect_stacks(struct __test_metadata *_metadata, struct kontend *device, uint64_t lock,
			  unsigned int depth, unsigned int flags)
{
	struct sum sum = SUM(device, .lock = lock);
	const struct kontend_record *record;
	struct kontend_reader *reader;
	unsigned int events = 0;

	EXPECT_EQ(sum.top.count, ROUNDS);
	EXPECT_EQ(sum.top.stack.nr_kernel, depth);
	EXPECT_EQ(sum.top.header.flags, flags);
	MUST(kontend_disable(device));
	MUST(kontend_reader_open(device, &reader));
	while (kontend_reader_next(reader, KONTEND_READER_DRAIN, &record) > 0)
		events += ((const struct kontend_wait_record *)record)->key.lock == lock &&
			  record->flags == flags;
	EXPECT_EQ(events, ROUNDS);
	kontend_reader_close(reader);
	kontend_close(device);
}

TEST(slow_only_a_stack_that_does_not_fit_is_marked)
{
	struct kontend *deepest, *fitting, *short_by_one;
	unsigned int length;
	uint64_t lock;

	MUST(pin_thread(0, 0));
	deepest = start_with_depth(KONTEND_MAX_STACK_DEPTH);
	lock = PASS_THROUGH(.rounds = ROUNDS, .index = 3).address;
	length = SUM(deepest, .lock = lock).top.stack.nr_kernel;
	expect_stacks(_metadata, deepest, lock, length, 0);

	/* The first pass of a fresh module goes to the unwinder, and the others to the cache. */
	for (unsigned int depth = length - 3; depth <= length; depth++) {
		struct kontend *alone;

		MUST(reload_module(""));
		alone = start_with_depth(depth);
		PASS_THROUGH(.rounds = ROUNDS, .index = 3);
		expect_stacks(_metadata, alone, lock, depth, depth < length ? KERNEL_CUT : 0);
	}

	fitting = start_with_depth(length);
	short_by_one = start_with_depth(length - 1);
	PASS_THROUGH(.rounds = ROUNDS, .index = 3);
	expect_stacks(_metadata, fitting, lock, length, 0);
	expect_stacks(_metadata, short_by_one, lock, length - 1, KERNEL_CUT);

	deepest = start_with_depth(KONTEND_MAX_STACK_DEPTH);
	PASS_THROUGH(.rounds = ROUNDS, .index = 70);
	expect_stacks(_metadata, deepest, lock, KONTEND_MAX_STACK_DEPTH, KERNEL_CUT);
}

/* Replaces the header at @data with that of its thread's record. */
static int find_header(const struct kontend_record *record, void *data)
{
	struct kontend_record *header = data;

	if (record->tid == header->tid)
		*header = *record;
	return 0;
}

static int waiter_flags(struct kontend *device, const struct actor *waiter)
{
	struct kontend_record header = { .tid = waiter->tid };

	MUST(kontend_read_waiters(device, 0, find_header, &header));
	kontend_close(device);
	return header.size ? header.flags : -1;
}

TEST(slow_an_open_wait_is_marked_too)
{
	struct kontend *whole = START(.stack_depth = KONTEND_MAX_STACK_DEPTH);
	struct actor holder, waiter;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&waiter, -1);
	EXPECT_EQ(waiter_flags(whole, &waiter), 0);
	EXPECT_EQ(waiter_flags(START(.stack_depth = 2), &waiter), KERNEL_CUT);
	release_mutex(&holder);
	MUST(actor_join(&waiter));
}

TEST_HARNESS_MAIN
