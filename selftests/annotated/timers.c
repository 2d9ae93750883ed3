// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/timex.h>

#include "scenarios.h"

KONTEND_TIMER(shared, "declared in two files");
KONTEND_TIMER(unused, "never runs");
KONTEND_TIMER_QUIET(pair, "an empty pair");
KONTEND_TIMER_QUIET(moving, "sleeps and migrates");
KONTEND_TIMER_QUIET(first, "before the hand-over");
KONTEND_TIMER_QUIET(second, "after the hand-over");
KONTEND_TIMER_QUIET(ramp, "1 to 1000 us");
KONTEND_TIMER_QUIET(merged, "the ramp and 5 ns");
KONTEND_TIMER_QUIET(reading, "accumulated");
KONTEND_TIMER_QUIET(writing, "accumulated");

int annotated_pairs(u64 count)
{
	while (count--) {
		KONTEND_TIMER_BEGIN(pair);
		KONTEND_TIMER_END(pair);
		cond_resched();
	}
	return 0;
}

int annotated_sleeping_pair(u64 ms)
{
	int err = set_cpus_allowed_ptr(current, cpumask_of(0));

	KONTEND_TIMER_BEGIN(moving);
	usleep_range(ms * USEC_PER_MSEC, (ms + 1) * USEC_PER_MSEC);
	err = err ?: set_cpus_allowed_ptr(current, cpumask_of(1));
	KONTEND_TIMER_END(moving);
	set_cpus_allowed_ptr(current, cpu_possible_mask);
	return err;
}

static void accumulate(void)
{
	KONTEND_ACCUMULATOR(reading);
	KONTEND_ACCUMULATOR(writing);
	int i;

	for (i = 0; i < 3; i++) {
		KONTEND_ACCUMULATOR_BEGIN(reading);
		fsleep(10 * USEC_PER_MSEC);
		KONTEND_ACCUMULATOR_END_AND_BEGIN(reading, writing);
		msleep(20);
		KONTEND_ACCUMULATOR_END(writing);
	}
	KONTEND_ACCUMULATOR_STORE(reading);
	KONTEND_ACCUMULATOR_STORE(writing);
}

static bool is_near(u64 ns, u64 truth)
{
	return ns >= truth - truth / 8 && ns <= truth + truth / 8;
}

/* Of ten measurements, p90 is a bucket's middle and p99 is the longest, which is exact. */
static bool knows_the_longest(void)
{
	struct kontend_timer *timer = kontend_timer("few", NULL, KONTEND_TIMER_NO_SUMMARY);
	struct kontend_timer_summary few = { .size = sizeof(few) };
	int i;

	kontend_timer_add(timer, 100);
	for (i = 0; i < 8; i++)
		kontend_timer_add(timer, 1000);
	kontend_timer_add(timer, 5000);
	return HOLDS(!kontend_timer_read(timer, &few)) && HOLDS(few.p90_ns == 960) &&
	       HOLDS(few.p99_ns == 5000);
}

int annotated_operations(u64 unused)
{
	struct kontend_timer_summary ramp = { .size = sizeof(ramp) };
	u64 us;

	KONTEND_TIMER_BEGIN(first);
	fsleep(10 * USEC_PER_MSEC);
	KONTEND_TIMER_END_AND_BEGIN(first, second);
	msleep(20);
	KONTEND_TIMER_END(second);
	accumulate();

	for (us = 1; us <= 1000; us++)
		KONTEND_TIMER_ADD(ramp, us * NSEC_PER_USEC);
	KONTEND_TIMER_ADD(merged, 5);
	KONTEND_TIMER_MERGE(merged, ramp);
	KONTEND_TIMER_ADD(shared, 10);
	kontend_timer_end(kontend_timer("run time", "made late", KONTEND_TIMER_NO_SUMMARY),
			  kontend_time_ns() - NSEC_PER_MSEC);

	if (HOLDS(!kontend_timer_read(KONTEND_TIMER_ID(ramp), &ramp)) &&
	    HOLDS(ramp.count == 1000 && ramp.total_ns == 500500000) &&
	    HOLDS(ramp.min_ns == 1000 && ramp.max_ns == 1000000) &&
	    HOLDS(is_near(ramp.p50_ns, 500000) && is_near(ramp.p90_ns, 900000)) &&
	    HOLDS(is_near(ramp.p99_ns, 990000)) && knows_the_longest() &&
	    HOLDS(kontend_timer_read(NULL, &ramp) == -EINVAL))
		return 0;
	return -EDOM;
}

/* Prints a timer of @ns, 0 and 0. Without @ns, prints them all with interrupts off. */
int annotated_summary(u64 ns)
{
	struct kontend_timer *timer;
	char name[32];

	if (!ns) {
		local_irq_disable();
		kontend_print_timers();
		local_irq_enable();
		return 0;
	}
	snprintf(name, sizeof(name), "t%llu", ns);
	timer = kontend_timer(name, "a third", KONTEND_TIMER_NO_SUMMARY);
	kontend_timer_add(timer, ns);
	kontend_timer_add(timer, 0);
	kontend_timer_add(timer, 0);
	kontend_timer_print(timer);
	return 0;
}

int annotated_many_timers(u64 count)
{
	char name[32];

	while (count--) {
		snprintf(name, sizeof(name), "many %llu", count);
		if (!kontend_timer(name, NULL, KONTEND_TIMER_NO_SUMMARY))
			return -ENOSPC;
	}
	return 0;
}

#define COST_ROUNDS 1000

/* The cycles of one @statement, with those of the loop, in the best of a few rounds. */
#define COST(statement)                                         \
	({                                                      \
		u64 best = U64_MAX, start;                      \
		int round, i;                                   \
		for (round = 0; round < 5; round++) {           \
			start = get_cycles();                   \
			for (i = 0; i < COST_ROUNDS; i++) {     \
				statement;                      \
				barrier();                      \
			}                                       \
			best = min(best, get_cycles() - start); \
		}                                               \
		DIV_ROUND_CLOSEST(best, COST_ROUNDS);           \
	})

int annotated_cost(u64 unused)
{
	u64 loop = COST();

	pr_info("cost pair %llu\n",
		COST(KONTEND_TIMER_BEGIN(pair); KONTEND_TIMER_END(pair)) - loop);
	pr_info("cost entry %llu\n", COST(kontend_log_entry(KONTEND_NAME("cost"), i, i)) - loop);
	pr_info("cost scope %llu\n", COST(KONTEND_SCOPE("cost")) - loop);
	pr_info("cost counter %llu\n", COST(KONTEND_COUNTER_ADD("cost", 1)) - loop);
	pr_info("cost log %llu\n", COST(kontend_log("request %d", i)) - loop);
	return 0;
}
