/* SPDX-License-Identifier: GPL-2.0-only */
/* When cgroups were out of CPU quota. None of these takes a lock, and times are in ticks. */
#ifndef KONTEND_DESCRIBE_THROTTLES_H
#define KONTEND_DESCRIBE_THROTTLES_H

#include "compat.h"
#include "describe/task_notes.h"

struct kontend_throttling {
	u64 from;
	u64 until;
	u64 cgroup_id; /* 0 if the controller is on a version 1 hierarchy */
};

extern u64 kontend_throttles_last_end;
extern struct kontend_task_notes kontend_throttle_notes;

void kontend_throttles_begin(const void *group);
void kontend_throttles_end(const void *group);
void kontend_throttles_forget(void);

bool kontend_throttles_find(struct task_struct *task, u64 since, struct kontend_throttling *found);
bool kontend_throttles_stop(struct task_struct *task, u64 *cgroup_id);

static __always_inline bool kontend_throttles_ended_since(u64 time)
{
	return READ_ONCE(kontend_throttles_last_end) > time;
}

/* @task is leaving its CPU. */
static __always_inline void kontend_throttles_note(const struct task_struct *task)
{
	if (unlikely(kontend_task_is_throttled(task)))
		kontend_note_set(&kontend_throttle_notes, task, task->nivcsw);
}

#endif
