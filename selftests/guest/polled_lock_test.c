// SPDX-License-Identifier: GPL-2.0-only
/* A runtime's lock that is polled with a timeout. The guest's clock counts instructions. */
#include "guest/sleeping.h"

#define POLLS 8
/* A debug kernel can take a millisecond to get to sleep. */
#define TIMEOUT_NS (20 * MS)

/* How often the thread may have run for over a millisecond between two sleeps. */
static unsigned int long_gaps;

static struct sum poll_lock(struct kontend *device, uint64_t pause_ns)
{
	uint64_t starts[POLLS];
	int word = 0;

	for (int poll = 0; poll < POLLS; poll++) {
		uint64_t until;

		starts[poll] = monotonic_ns();
		time_out_on(&word, 0, TIMEOUT_NS);
		long_gaps += poll && monotonic_ns() - starts[poll - 1] > 2 * TIMEOUT_NS + MS;
		for (until = monotonic_ns() + pause_ns; monotonic_ns() < until;)
			;
	}
	/* The reader must get the last wait of a thread that runs on. */
	for (uint64_t until = monotonic_ns() + 2 * MS; monotonic_ns() < until;)
		;
	return SUM(device, .type_mask = 1U << KONTEND_LOCK_GIL, .stats.flags = KONTEND_STATS_CLEAR);
}

TEST(timeouts_are_one_wait_unless_the_thread_runs_between_them)
{
	struct kontend *device = START(.flags = SLEEPS, .nr_tids = 1, .tids = { gettid() });
	struct sum sum;
	int word = 0;

	/* Being preempted between two polls would end the wait. */
	SYSTEM(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 }));
	sleep_once_on(&word, 0);
	ASSERT_GE(teach_stacks(device, KONTEND_LOCK_GIL).samples, 1);

	sum = poll_lock(device, 0);
	printf("# %u gaps may have been long\n", long_gaps);
	EXPECT_GE(sum.count, 1);
	EXPECT_LE(sum.count, 1 + long_gaps);
	EXPECT_GE(with_clock_error(sum.wait_ns), POLLS * (TIMEOUT_NS - MS));
	EXPECT_EQ(sum.failed, 0);
	EXPECT_EQ(poll_lock(device, 2 * MS).count, POLLS);
}

TEST_HARNESS_MAIN
