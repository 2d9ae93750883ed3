// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk of an application's stack, by rules for frame pointers. The compiler says what the
 * return addresses are. A walk that is repeated comes from a cache, and must be the same.
 */
#include "guest/sleeping.h"

#define ROUNDS 5
/* The system call's own frame, and those of sleep_in_call(), middle() and its caller. */
#define FRAMES 4

static int lock[16] = { CONTENDED };
static uint64_t truth[FRAMES];
static uint8_t outer_mark;

/* libc's syscall() keeps no frame. */
static void sleep_in_call(void)
{
	struct rusage before, after;
	long ns = 0;

	truth[2] = (uintptr_t)__builtin_return_address(0);
	do {
		ns += MS;
		getrusage(RUSAGE_THREAD, &before);
		syscall(SYS_futex, lock, FUTEX_WAIT_PRIVATE, CONTENDED,
			&(struct timespec){ 0, ns });
		getrusage(RUSAGE_THREAD, &after);
	} while (after.ru_nvcsw == before.ru_nvcsw);
}

static void middle(void)
{
	truth[3] = (uintptr_t)__builtin_return_address(0);
	sleep_in_call();
}

/* These two differ in nothing but their addresses. */
static void first_caller(void)
{
	middle();
}

static void second_caller(void)
{
	middle();
}

static int teach_frame(const struct kontend_record *record, void *device)
{
	const struct kontend_stack_sample_record *sample = (const void *)record;
	struct kontend_teach teach = { sizeof(teach), 1, sample->layout };
	struct kontend_unwind_rule *rule = teach.rules;
	unsigned int index = sample->stack.nr_user - 1;

	if (!index)
		*rule = (struct kontend_unwind_rule){ 0, 8, 8, 0, KONTEND_BASE_SP };
	else if (index < FRAMES - 1)
		*rule = (struct kontend_unwind_rule){ 0, 16, 8, 16, KONTEND_BASE_FP };
	else
		*rule = (struct kontend_unwind_rule){ .base = KONTEND_BASE_FIRST,
						      .mark = outer_mark };
	rule->address = kontend_stack_frames(record, &sample->stack)[index];
	return kontend_teach(device, &teach);
}

static void teach_stack(struct kontend *device, void (*caller)(void))
{
	uint64_t unsampled;

	for (int frame = 0; frame < FRAMES; frame++) {
		caller();
		MUST(kontend_read_stack_samples(device, &unsampled, teach_frame, device));
	}
	SUM(device, .stats.flags = KONTEND_STATS_CLEAR);
}

static void expect_stack(struct __test_metadata *_metadata, struct kontend *device,
			 void (*caller)(void), unsigned int type)
{
	struct sum sum;

	for (int round = 0; round < ROUNDS; round++)
		caller();
	sum = SUM(device, .type_mask = 1U << type, .stats.flags = KONTEND_STATS_CLEAR);
	EXPECT_EQ(sum.rows, 1);
	EXPECT_EQ(sum.count, ROUNDS);
	EXPECT_EQ(sum.top.header.flags, KONTEND_FLAG_SLEEP);
	EXPECT_EQ(sum.top.stack.nr_user, FRAMES);
	EXPECT_EQ(sum.frames[2], truth[2]);
	EXPECT_EQ(sum.frames[3], truth[3]);
}

TEST(slow_stacks_that_differ_in_one_frame_stay_apart)
{
	struct kontend *device;

	if (!ON_X86)
		SKIP(return, "these rules are for x86-64");
	MUST(pin_thread(0, 0));
	device = START(.flags = SLEEPS, .nr_tids = 1, .tids = { gettid() });
	teach_stack(device, first_caller);
	outer_mark = KONTEND_LOCK_PTHREAD_MUTEX;
	teach_stack(device, second_caller);
	for (int turn = 0; turn < 2; turn++) {
		expect_stack(_metadata, device, first_caller, KONTEND_LOCK_FUTEX);
		expect_stack(_metadata, device, second_caller, KONTEND_LOCK_PTHREAD_MUTEX);
	}
}

TEST_HARNESS_MAIN
