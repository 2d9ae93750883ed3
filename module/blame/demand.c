// SPDX-License-Identifier: GPL-2.0-only
#include "blame/demand.h"

#include "clock.h"

/* A review reads every CPU's counts, so the time between two is this much for each. */
#define REVIEW_NS (250 * NSEC_PER_USEC)

u64 kontend_demand_began __read_mostly;
u64 kontend_demand_review_at __cacheline_aligned;

DEFINE_PER_CPU(unsigned long, kontend_demand_added);
DEFINE_PER_CPU(unsigned long, kontend_demand_removed);

static bool has_waits(void)
{
	unsigned long open = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		open -= READ_ONCE(per_cpu(kontend_demand_removed, cpu));
	/* A wait can move to another CPU. Its removal must not be seen without its addition. */
	smp_rmb();
	for_each_possible_cpu(cpu)
		open += READ_ONCE(per_cpu(kontend_demand_added, cpu));
	return open;
}

/* End the demand if no wait is left. This is due at kontend_demand_review_at. */
void kontend_demand_review(u64 now)
{
	u64 ticks = kontend_clock_from_ns(REVIEW_NS), began;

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
		per_cpu(kontend_demand_removed, cpu) = per_cpu(kontend_demand_added, cpu);
}
