// SPDX-License-Identifier: GPL-2.0-only
#include "blame/demand.h"

#include <linux/percpu.h>

#include "clock.h"

/* A review reads every CPU's counts, so the time between two is this much for each. */
#define REVIEW_NS (250 * NSEC_PER_USEC)

u64 kontend_demand_began __read_mostly;
u64 kontend_demand_review_at __cacheline_aligned;

static DEFINE_PER_CPU(unsigned long, added);
static DEFINE_PER_CPU(unsigned long, removed);

/*
 * A sleep that is in a ledger only for its stack sample is mostly idle, and may never end. The
 * holder behind a spinner is running.
 */
static bool counts(const struct kontend_wait *wait)
{
	return wait->record.key.type != KONTEND_LOCK_SLEEP && !wait->claim.spins;
}

/* @wait has joined a ledger. */
void kontend_demand_add(const struct kontend_wait *wait, u64 now)
{
	if (!counts(wait))
		return;
	this_cpu_inc(added);
	/* Either this sees the demand end, or the review sees the count; pairs with its xchg(). */
	smp_mb();
	if (unlikely(!kontend_demand()))
		cmpxchg(&kontend_demand_began, 0, now);
}

void kontend_demand_remove(const struct kontend_wait *wait)
{
	if (counts(wait))
		this_cpu_inc(removed);
}

static bool has_waits(void)
{
	unsigned long open = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		open -= READ_ONCE(per_cpu(removed, cpu));
	/* A wait can move to another CPU. Its removal must not be seen without its addition. */
	smp_rmb();
	for_each_possible_cpu(cpu)
		open += READ_ONCE(per_cpu(added, cpu));
	return open;
}

/* End the demand if no wait is left. This is due at kontend_demand_review_at. */
void kontend_demand_review(u64 now)
{
	u64 ticks = div_u64((u64)REVIEW_NS << KONTEND_CLOCK_SHIFT, kontend_clock_mult), began;

	WRITE_ONCE(kontend_demand_review_at, now + num_possible_cpus() * ticks);
	if (has_waits())
		return;
	began = xchg(&kontend_demand_began, 0);
	if (has_waits())
		cmpxchg(&kontend_demand_began, 0, began);
}

/* The ledgers are gone, and nothing else here is running. */
void kontend_demand_reset(void)
{
	unsigned int cpu;

	WRITE_ONCE(kontend_demand_began, 0);
	for_each_possible_cpu(cpu)
		per_cpu(removed, cpu) = per_cpu(added, cpu);
}
