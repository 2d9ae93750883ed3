// SPDX-License-Identifier: GPL-2.0-only
#include "abandoned.h"

#include <linux/uaccess.h>

#include "sleeper_table.h"

/* No task has this mark. */
#define NO_TASKS_MARK U64_MAX

bool kontend_wins_are_seen __read_mostly;

/* The sum only grows. With the start time it does so even if the task's memory is reused. */
static __always_inline u64 make_mark(u64 start_time, u64 user_time, unsigned long sleeps)
{
	return 1 + start_time + user_time + sleeps;
}

static __always_inline u64 current_mark(void)
{
	return make_mark(current->start_time, READ_ONCE(current->utime), READ_ONCE(current->nvcsw));
}

/* @task may have been freed. */
static noinline bool has_mark(const struct task_struct *task, u64 mark)
{
	u64 start_time, user_time;
	unsigned long sleeps;

	return !get_kernel_nofault(start_time, &task->start_time) &&
	       !get_kernel_nofault(user_time, &task->utime) &&
	       !get_kernel_nofault(sleeps, &task->nvcsw) &&
	       make_mark(start_time, user_time, sleeps) == mark;
}

bool __kontend_wait_is_abandoned(const struct kontend_wait *wait, u64 mark)
{
	const struct task_struct *task = READ_ONCE(wait->task);

	if (!READ_ONCE(kontend_wins_are_seen))
		return true;
	return task == current ? current_mark() != mark : !has_mark(task, mark);
}

/* @wait is the current task's, and open. */
void kontend_wait_set_unqueued(struct kontend_wait *wait)
{
	wait->is_unusual = true;
	WRITE_ONCE(wait->unqueued_mark, current_mark());
	WRITE_ONCE(wait->slot->owner, (unsigned long)current | KONTEND_UNQUEUED_OWNER);
}

/* The current task's unqueued @wait has queued. */
void kontend_wait_set_queued(struct kontend_wait *wait)
{
	WRITE_ONCE(wait->unqueued_mark, 0);
	WRITE_ONCE(wait->slot->owner, (unsigned long)current);
}

/* The current task has gone on to another wait, so its unqueued @wait is over. */
void kontend_wait_abandon(struct kontend_wait *wait)
{
	WRITE_ONCE(wait->unqueued_mark, NO_TASKS_MARK);
}
