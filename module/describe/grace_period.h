/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling a sleep for a grace period, of any kind of RCU, from others. */
#ifndef KONTEND_DESCRIBE_GRACE_PERIOD_H
#define KONTEND_DESCRIBE_GRACE_PERIOD_H

#include "describe/task_notes.h"
#include "wait.h"

extern struct kontend_task_notes kontend_grace_period_notes;

void kontend_grace_period_note(struct kontend_wait *scratch, const struct kontend_origin *origin);

/* @task is asleep, or has yet to run since. */
static __always_inline bool kontend_grace_period_awaited(const struct task_struct *task)
{
	return kontend_note_holds(&kontend_grace_period_notes, task, READ_ONCE(task->nvcsw));
}

#endif
