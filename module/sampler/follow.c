// SPDX-License-Identifier: GPL-2.0-only
/* Finding the processes and threads to sample, a few at a time. */
#include <linux/rcupdate_wait.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "sampler/internal.h"

/* The most that one RCU read-side section looks at. */
#define PROCESSES_AT_ONCE 64
#define SEARCH_TRIES 4

/* Do the recorder's filters match @task? */
bool kontend_follow_wants(const struct kontend_sampler *sampler, struct task_struct *task)
{
	const struct kontend_filter *filter = &sampler->recorder->filter;
	bool wanted;

	if (sampler->left_out && task_tgid(task) == sampler->left_out)
		return false;
	if (!filter->by_task || (sampler->config.flags & KONTEND_SAMPLER_ALL_THREADS))
		return true;
	rcu_read_lock();
	wanted = kontend_filter_wants_task(filter, task);
	rcu_read_unlock();
	return wanted;
}

static struct sampled_process *add_process(struct kontend_sampler *sampler,
					   struct task_struct *task, u32 pid)
{
	struct sampled_process *process = NULL;

	if (sampler->nr_threads < KONTEND_MAX_SAMPLED_THREADS)
		process = kzalloc(sizeof(*process), GFP_KERNEL | __GFP_NOWARN);
	if (!process)
		return NULL;
	INIT_LIST_HEAD(&process->threads);
	process->signal = task->signal;
	process->global_pid = task->tgid;
	process->description.tid = pid;
	process->description.pid = pid;
	process->series.values = process->logged;
	if (xa_insert(&sampler->by_pid, process->global_pid, process, GFP_KERNEL)) {
		kfree(process);
		return NULL;
	}
	process->pin = get_task_struct(task);
	list_add_tail(&process->link, &sampler->processes);
	return process;
}

/* Find or add the process of @task, to which the caller has a reference; or an ERR_PTR(). */
struct sampled_process *kontend_follow_process(struct kontend_sampler *sampler,
					       struct task_struct *task)
{
	struct sampled_process *process = xa_load(&sampler->by_pid, task->tgid);
	u32 pid = task_tgid_nr_ns(task, kontend_sampler_ns(sampler));

	if (process && process->signal == task->signal)
		return process;
	if (!pid)
		return ERR_PTR(-ESRCH);
	/* The id's previous process has exited. It stays on the list, for its closing values. */
	if (process)
		xa_erase(&sampler->by_pid, task->tgid);
	return add_process(sampler, task, pid) ?: ERR_PTR(-ENOMEM);
}

/*
 * Returns a reference to the oldest thread that is not followed yet. The kernel adds threads at
 * the end of its list, so that thread comes after the newest followed one that is still alive.
 */
static struct task_struct *get_new_thread(struct sampled_process *process)
{
	struct list_head *head = &process->signal->thread_head, *node = head;
	struct task_struct *found = NULL;
	struct sampled_thread *thread;

	rcu_read_lock();
	list_for_each_entry_reverse(thread, &process->threads, link) {
		if (pid_alive(thread->task)) {
			node = &thread->task->thread_node;
			break;
		}
		cond_resched_rcu();
	}
	while (!found && (node = rcu_dereference(list_next_rcu(node))) != head) {
		struct task_struct *task = list_entry(node, struct task_struct, thread_node);

		if (pid_alive(task))
			found = get_task_struct(task);
	}
	rcu_read_unlock();
	return found;
}

static struct sampled_thread *add_thread(struct kontend_sampler *sampler,
					 struct sampled_process *process)
{
	struct sampled_thread *thread = NULL;
	struct task_struct *task;
	u32 tid;

	for (;;) {
		task = get_new_thread(process);
		if (!task)
			return NULL;
		tid = task_pid_nr_ns(task, kontend_sampler_ns(sampler));
		if (tid)
			break;
		/* The thread has just exited. */
		put_task_struct(task);
	}
	if (sampler->nr_threads < KONTEND_MAX_SAMPLED_THREADS)
		thread = kzalloc(sizeof(*thread), GFP_KERNEL | __GFP_NOWARN);
	if (!thread) {
		put_task_struct(task);
		return ERR_PTR(-ENOMEM);
	}
	thread->task = task;
	thread->process = process;
	thread->global_tid = task->pid;
	thread->tid = tid;
	thread->wanted = kontend_follow_wants(sampler, task);
	thread->series.values = thread->logged;
	list_add_tail(&thread->link, &process->threads);
	sampler->nr_threads++;
	return thread;
}

/*
 * Returns the thread after @thread, or the first if @thread is NULL, new threads included. Returns
 * NULL after the last, or an ERR_PTR().
 */
struct sampled_thread *kontend_follow_next(struct kontend_sampler *sampler,
					   struct sampled_process *process,
					   struct sampled_thread *thread)
{
	struct list_head *next = thread ? thread->link.next : process->threads.next;

	if (next != &process->threads)
		return list_entry(next, struct sampled_thread, link);
	return add_thread(sampler, process);
}

/* Stop following a thread. The caller has taken it off the watch list. */
void kontend_follow_drop_thread(struct kontend_sampler *sampler, struct sampled_thread *thread)
{
	list_del(&thread->link);
	put_task_struct(thread->task);
	kfree(thread);
	sampler->nr_threads--;
}

void kontend_follow_drop_process(struct kontend_sampler *sampler, struct sampled_process *process)
{
	struct sampled_thread *thread, *next;

	list_for_each_entry_safe(thread, next, &process->threads, link) {
		kontend_follow_drop_thread(sampler, thread);
		cond_resched();
	}
	xa_cmpxchg(&sampler->by_pid, process->global_pid, process, NULL, 0);
	list_del(&process->link);
	put_task_struct(process->pin);
	kfree_rcu(process, rcu);
}

static bool is_new(struct kontend_sampler *sampler, struct task_struct *task)
{
	const struct sampled_process *process;

	if (!kontend_follow_wants(sampler, task))
		return false;
	process = xa_load(&sampler->by_pid, task->tgid);
	return (!process || process->signal != task->signal) &&
	       task_tgid_nr_ns(task, kontend_sampler_ns(sampler));
}

static void follow(struct kontend_sampler *sampler, struct task_struct *task)
{
	if (PTR_ERR(kontend_follow_process(sampler, task)) == -ENOMEM)
		sampler->nr_left_out += get_nr_threads(task);
}

/* Returns false if the process at which the search paused left the kernel's list meanwhile. */
static bool search_processes(struct kontend_sampler *sampler)
{
	unsigned int processes = 0, threads = 0;
	struct task_struct *task;

	rcu_read_lock();
	for_each_process(task) {
		bool found = is_new(sampler, task);

		threads += get_nr_threads(task);
		if (++processes % PROCESSES_AT_ONCE && !found)
			continue;
		get_task_struct(task);
		rcu_read_unlock();
		if (found)
			follow(sampler, task);
		sampler->yield(sampler);
		rcu_read_lock();
		if (!pid_alive(task) || !thread_group_leader(task)) {
			rcu_read_unlock();
			put_task_struct(task);
			return false;
		}
		/* The kernel holds another reference, for at least a grace period. */
		put_task_struct(task);
	}
	rcu_read_unlock();
	sampler->all_processes = processes;
	sampler->all_threads = threads;
	return true;
}

/* Start following the processes that the filters match by now, and count all processes. */
void kontend_follow_search(struct kontend_sampler *sampler)
{
	const struct kontend_filter *filter = &sampler->recorder->filter;
	unsigned int i;

	for (i = 0; i < SEARCH_TRIES; i++) {
		sampler->nr_left_out = 0;
		if (search_processes(sampler))
			break;
	}
	for (i = 0; i < filter->nr_threads; i++) {
		struct task_struct *task = get_pid_task(filter->threads[i], PIDTYPE_PID);

		if (!task)
			continue;
		if (kontend_follow_wants(sampler, task))
			follow(sampler, task);
		put_task_struct(task);
	}
}
