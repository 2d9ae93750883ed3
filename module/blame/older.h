/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A wait that is older than the recorders is in no ledger, so none sees the release that ends it.
 * Its waker leaves it a turn instead. That counts once it is known which lock the thread waited
 * for. Those that take a task, a wait or a lock run inside the guard.
 */
#ifndef KONTEND_BLAME_OLDER_H
#define KONTEND_BLAME_OLDER_H

#include <linux/sched.h>

#include "blame/turns.h"

/* The scheduler's clock when the last recorder with blame began. */
extern u64 kontend_older_clock;
/* The tick at which such a wait last ended. */
extern u64 kontend_older_ended;

void kontend_older_begin(void);
void kontend_older_wake(struct task_struct *task, const struct kontend_wait *wait,
			const struct kontend_origin *origin);
void kontend_older_acquired(unsigned long lock);
bool kontend_older_find(const struct kontend_wait *wait, struct kontend_turn *turn);

static __always_inline bool kontend_older_sleeps(const struct task_struct *task)
{
#ifdef CONFIG_SCHED_INFO
	return READ_ONCE(task->sched_info.last_arrival) < READ_ONCE(kontend_older_clock);
#else
	return false;
#endif
}

#endif
