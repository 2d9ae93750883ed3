/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A self-check calls the spinlock slow path on a free lock of the module's own, to learn which
 * source sees the call and what that costs. The caller holds the mutex in sources.c.
 */
#ifndef KONTEND_SOURCE_SELFCHECK_H
#define KONTEND_SOURCE_SELFCHECK_H

#include <linux/spinlock.h>

#include "timing/spin.h"

#define KONTEND_SEEN_BY_HOOK BIT(0)
#define KONTEND_SEEN_BY_TRACEPOINT BIT(1)

extern arch_spinlock_t kontend_selfcheck_lock;

unsigned int kontend_selfcheck_who_sees(bool native);
u64 kontend_selfcheck_cost_ns(unsigned long recorders);
struct kontend_wait *kontend_selfcheck_begin(struct kontend_origin origin);

/* Sources call this in place of kontend_spin_begin(), so that a self-check is told apart. */
static __always_inline struct kontend_wait *
kontend_spin_or_selfcheck_begin(const void *lock, unsigned int type, struct kontend_origin origin)
{
	if (unlikely(lock == &kontend_selfcheck_lock))
		return kontend_selfcheck_begin(origin);
	return kontend_spin_begin(lock, type, origin);
}

#endif
