// SPDX-License-Identifier: GPL-2.0-only
/* The threads that are sampled at high frequency. */
#include <linux/sched/task.h>

#include "sampler/internal.h"

/* Remove a thread from the watch list, if it is there. The threads after it move up. */
void kontend_watch_remove(struct kontend_sampler *sampler, struct sampled_thread *thread)
{
	unsigned int from, to = 0;

	if (!thread->watched)
		return;
	for (from = 0; from < sampler->nr_watched; from++) {
		if (sampler->watched[from] != thread)
			sampler->watched[to++] = sampler->watched[from];
	}
	sampler->nr_watched = to;
	thread->process->nr_watched--;
	thread->watched = false;
}

static struct sampled_thread *find_watched(struct kontend_sampler *sampler,
					   struct task_struct *task)
{
	unsigned int i;

	for (i = 0; i < sampler->nr_watched; i++) {
		if (sampler->watched[i]->task == task)
			return sampler->watched[i];
	}
	return NULL;
}

static struct sampled_thread *add(struct kontend_sampler *sampler, struct task_struct *task)
{
	struct sampled_thread *thread = NULL;
	struct sampled_process *process;

	if (sampler->nr_watched == KONTEND_MAX_WATCHED)
		return ERR_PTR(-ENOSPC);
	process = kontend_follow_process(sampler, task);
	if (IS_ERR(process))
		return ERR_CAST(process);
	do {
		cond_resched();
		thread = kontend_follow_next(sampler, process, thread);
		if (IS_ERR_OR_NULL(thread))
			return thread ?: ERR_PTR(-ESRCH);
	} while (thread->task != task);

	thread->watched = true;
	process->nr_watched++;
	sampler->watched[sampler->nr_watched++] = thread;
	return thread;
}

static int change(struct kontend_sampler *sampler, u32 action, struct task_struct *task)
{
	struct sampled_thread *thread = find_watched(sampler, task);

	if (action == KONTEND_WATCH_REMOVE) {
		if (!thread)
			return -ENOENT;
		if (thread->is_target)
			return -EBUSY;
		kontend_watch_remove(sampler, thread);
		return 0;
	}
	thread = thread ?: add(sampler, task);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	thread->is_target |= action == KONTEND_WATCH_TARGET;
	return 0;
}

int kontend_watch_change(struct kontend_sampler *sampler, u32 action, u32 tid)
{
	struct task_struct *task;
	int err;

	rcu_read_lock();
	task = get_pid_task(find_pid_ns(tid, kontend_sampler_ns(sampler)), PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return -ESRCH;
	err = change(sampler, action, task);
	put_task_struct(task);
	return err;
}
