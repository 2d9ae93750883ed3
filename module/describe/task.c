// SPDX-License-Identifier: GPL-2.0-only
#include "describe/task.h"

#include <linux/uaccess.h>

/*
 * A lock's owner field can outlive its task. If this returns true, @candidate may be read until
 * the caller's rcu_read_unlock().
 */
bool kontend_task_is_live(const struct task_struct *candidate)
{
	pid_t tid;

	return candidate && !get_kernel_nofault(tid, &candidate->pid) &&
	       pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID) == candidate;
}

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
