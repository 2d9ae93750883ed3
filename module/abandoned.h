/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An rwsem's writer spins before it queues. If it wins the lock in that time, only an ftrace hook
 * ends its wait, and that hook can fall silent at any moment. The wait is then *abandoned*.
 *
 * Such a writer neither sleeps nor runs in user mode, so its wait is abandoned once it has done
 * either. From then on the sleeper table hides the wait, until kontend_sleepers_sweep() frees it.
 */
#ifndef KONTEND_ABANDONED_H
#define KONTEND_ABANDONED_H

#include <linux/sched.h>

#include "wait.h"

/* Can the hook end such waits? If not, all of them are abandoned. */
extern bool kontend_wins_are_seen;

bool __kontend_wait_is_abandoned(const struct kontend_wait *wait, u64 mark);
void kontend_wait_set_unqueued(struct kontend_wait *wait);
void kontend_wait_set_queued(struct kontend_wait *wait);
void kontend_wait_abandon(struct kontend_wait *wait);

/* Safe in any context. Another task's wait may be misjudged just as it ends or queues. */
static __always_inline bool kontend_wait_is_abandoned(const struct kontend_wait *wait)
{
	u64 mark = READ_ONCE(wait->unqueued_mark);

	return mark && __kontend_wait_is_abandoned(wait, mark);
}

#endif
