/* SPDX-License-Identifier: GPL-2.0-only */
/* Describing a thread. None of these takes a lock; those that look at a task need RCU. */
#ifndef KONTEND_DESCRIBE_TASK_H
#define KONTEND_DESCRIBE_TASK_H

#include <linux/cgroup.h>
#include <linux/kontend.h>
#include <linux/pid_namespace.h>
#include <linux/sched.h>

#include "compat.h"
#include "describe/direct_map.h"

/* Describe @task with the initial namespace's ids. */
static __always_inline void kontend_task_describe(struct kontend_task *out,
						  struct task_struct *task)
{
	/* With both loads first, the compiler makes one move of the two. */
	pid_t tid = task->pid, pid = task->tgid;

	out->tid = tid;
	out->pid = pid;
#ifdef CONFIG_CGROUPS
	out->cgroup_id = cgroup_id(task_dfl_cgroup(task));
#else
	out->cgroup_id = 0;
#endif
	/* A rename can tear the copy, but leaves the last byte NUL. */
	memcpy(out->comm, task->comm, sizeof(out->comm));
}

/* The same for a wait's @task, which is NULL in an interrupt. */
static __always_inline void kontend_waiter_describe(struct kontend_task *out,
						    struct task_struct *task)
{
	if (likely(task))
		kontend_task_describe(out, task);
	else
		*out = (struct kontend_task){};
}

/* Does @task run a program's code? */
static __always_inline bool kontend_task_is_application(const struct task_struct *task)
{
	return READ_ONCE(task->mm) && !(READ_ONCE(task->flags) &
					(PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING));
}

/* This grows each time that @task leaves a CPU. */
static inline unsigned long kontend_task_switches(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/*
 * A lock's owner field can outlive its task. A task is live if its pid leads back to it, and may
 * then be read until the caller's RCU read-side section ends.
 */
static __always_inline bool kontend_task_is_live(const struct task_struct *candidate)
{
	unsigned long pid, link;

	return kontend_direct_map_peek(&pid, &candidate->thread_pid) &&
	       kontend_direct_map_peek(&link, &((struct pid *)pid)->tasks[PIDTYPE_PID]) &&
	       link == (unsigned long)&candidate->pid_links[PIDTYPE_PID];
}

void __kontend_task_translate(struct kontend_key *key, struct pid_namespace *ns);

/* Turn @key's ids into those of @ns. */
static __always_inline void kontend_task_translate(struct kontend_key *key,
						   struct pid_namespace *ns)
{
	if (unlikely(ns != &init_pid_ns))
		__kontend_task_translate(key, ns);
}

/* Unlike in_task(), this also holds in PREEMPT_RT's softirqs, which sleep on locks. */
static __always_inline bool kontend_in_thread(void)
{
	return !(preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET));
}

#endif
