// SPDX-License-Identifier: GPL-2.0-only
#include "describe/task.h"

static void translate(struct kontend_task *task, struct pid_namespace *ns)
{
	if (task->tid)
		task->tid = pid_nr_ns(find_pid_ns(task->tid, &init_pid_ns), ns);
	if (!task->pid)
		return;
	task->pid = pid_nr_ns(find_pid_ns(task->pid, &init_pid_ns), ns);
}

void __kontend_task_translate(struct kontend_key *key, struct pid_namespace *ns)
{
	translate(&key->waiter, ns);
	translate(&key->holder, ns);
}
