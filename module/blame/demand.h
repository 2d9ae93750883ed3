/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Histories are kept only while some thread sleeps on a lock. Each CPU counts such waits by itself,
 * so the one shared word changes seldom.
 */
#ifndef KONTEND_BLAME_DEMAND_H
#define KONTEND_BLAME_DEMAND_H

#include "wait.h"

extern u64 kontend_demand_began;
extern u64 kontend_demand_review_at;

void kontend_demand_add(const struct kontend_wait *wait, u64 now);
void kontend_demand_remove(const struct kontend_wait *wait);
void kontend_demand_review(u64 now);
void kontend_demand_reset(void);

/* Returns the tick since which there has been demand, or 0 if there is none. */
static __always_inline u64 kontend_demand(void)
{
	return READ_ONCE(kontend_demand_began);
}

#endif
