/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Histories are kept only while some thread sleeps on a lock. Each CPU counts such waits by itself,
 * so the one shared word changes seldom.
 */
#ifndef KONTEND_BLAME_DEMAND_H
#define KONTEND_BLAME_DEMAND_H

#include <linux/percpu.h>

#include "wait.h"

extern u64 kontend_demand_began;
extern u64 kontend_demand_review_at;
DECLARE_PER_CPU(unsigned long, kontend_demand_added);
DECLARE_PER_CPU(unsigned long, kontend_demand_removed);

void kontend_demand_review(u64 now);
void kontend_demand_reset(void);

/* Returns the tick since which there has been demand, or 0 if there is none. */
static __always_inline u64 kontend_demand(void)
{
	return READ_ONCE(kontend_demand_began);
}

/*
 * Does @wait make demand while it is in a ledger? A sleep that is there only for its stack sample
 * is mostly idle, and may never end. The holder behind a spinner is running.
 */
static __always_inline bool kontend_demand_counts(const struct kontend_wait *wait)
{
	return wait->record.key.type != KONTEND_LOCK_SLEEP && !wait->claim.spins;
}

/* A wait that counts has joined a ledger. */
static __always_inline void kontend_demand_add(u64 now)
{
	this_cpu_inc(kontend_demand_added);
	/* Either this sees the demand end, or the review sees the count; pairs with its xchg(). */
	smp_mb();
	if (unlikely(!kontend_demand()))
		cmpxchg(&kontend_demand_began, 0, now);
}

static __always_inline void kontend_demand_remove(const struct kontend_wait *wait)
{
	if (kontend_demand_counts(wait))
		this_cpu_inc(kontend_demand_removed);
}

#endif
