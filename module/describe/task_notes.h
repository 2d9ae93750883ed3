/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A note says something of a thread's next time off its CPU, and lapses by itself after that. A
 * later note of another thread can take its place.
 */
#ifndef KONTEND_DESCRIBE_TASK_NOTES_H
#define KONTEND_DESCRIBE_TASK_NOTES_H

#include <linux/sched.h>

#define KONTEND_NR_NOTES 1024U

struct kontend_task_notes {
	u64 words[KONTEND_NR_NOTES];
};

/* @switches is one of @task's counts of switches, as it is while the note holds. */
static __always_inline void kontend_note_set(struct kontend_task_notes *notes,
					     const struct task_struct *task, u32 switches)
{
	WRITE_ONCE(notes->words[task->pid % KONTEND_NR_NOTES], (u64)task->pid << 32 | switches);
}

static __always_inline bool kontend_note_holds(const struct kontend_task_notes *notes,
					       const struct task_struct *task, u32 switches)
{
	return READ_ONCE(notes->words[task->pid % KONTEND_NR_NOTES]) ==
	       ((u64)task->pid << 32 | switches);
}

#endif
