/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread that waits for one lock may be holding another. So its wait goes in the store, where the
 * blame for that other lock can refer to it. These run inside the guard, while a recorder blames.
 */
#ifndef KONTEND_BLAME_CHAIN_H
#define KONTEND_BLAME_CHAIN_H

#include <linux/percpu.h>

#include "wait.h"

/* The ticks of waiting that this CPU leaves out before it stores another wait. */
DECLARE_PER_CPU(s64, kontend_chain_allowance);

void kontend_chain_is_needed(void);
void kontend_chain_describe(struct kontend_wait *wait, const struct kontend_origin *origin);
void __kontend_chain_add(struct kontend_wait *wait, u64 end);

/* @wait has come to its @end, and has its ledger's verdict. No recorder need blame any more. */
static __always_inline void kontend_chain_add(struct kontend_wait *wait, u64 end)
{
	raw_cpu_sub(kontend_chain_allowance, end - wait->start);
	if (unlikely(raw_cpu_read(kontend_chain_allowance) <= 0))
		__kontend_chain_add(wait, end);
}

#endif
