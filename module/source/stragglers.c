// SPDX-License-Identifier: GPL-2.0-only
/*
 * To unregister an ftrace callback, the kernel runs a work on every CPU, and waits until every
 * thread has slept or run in user mode. Meanwhile it holds ftrace's lock, without which no module
 * can load. So the same things are tried here first, with no lock that anybody else needs.
 *
 * Deadlines are in jiffies.
 */
#include "source/stragglers.h"

#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/tick.h>
#include <linux/workqueue.h>

/* If more threads than this are runnable, the first ones stand for all. */
#define MAX_RUNNERS 1024

struct runner {
	struct task_struct *task;
	unsigned long sleeps;
	u64 user_ns;
};

static DEFINE_MUTEX(trials_mutex);
static DEFINE_PER_CPU(struct work_struct, trials);

static bool pause_before(unsigned long deadline)
{
	if (time_after_eq(jiffies, deadline))
		return false;
	schedule_timeout_idle(1);
	return true;
}

/* Each of the runners gets a reference to its task. */
static unsigned int find_runners(struct runner *runners)
{
	struct task_struct *process, *task;
	unsigned int count = 0;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		if (count == MAX_RUNNERS || task == current || !READ_ONCE(task->on_rq))
			continue;
		runners[count].task = get_task_struct(task);
		runners[count].sleeps = READ_ONCE(task->nvcsw);
		runners[count++].user_ns = READ_ONCE(task->utime);
	}
	rcu_read_unlock();
	return count;
}

static bool has_made_way(const struct runner *runner)
{
	const struct task_struct *task = runner->task;

	if (!READ_ONCE(task->on_rq) || READ_ONCE(task->nvcsw) != runner->sleeps)
		return true;
	/* Even in user mode, a real-time thread keeps the work from its CPU. */
	if (READ_ONCE(task->prio) < MAX_RT_PRIO)
		return false;
	/* A kernel that never preempts has no Tasks RCU, and waits for no thread. */
	if (!IS_ENABLED(CONFIG_TASKS_RCU))
		return true;
	if (READ_ONCE(task->flags) & PF_KTHREAD)
		return false;
	/* Without a tick, user time is added up only as the thread enters the kernel. */
	return READ_ONCE(task->utime) != runner->user_ns || tick_nohz_full_cpu(task_cpu(task));
}

/* Returns a thread that is busy until @deadline, for put_task_struct(); NULL; or an error. */
struct task_struct *kontend_straggling_thread(unsigned long deadline)
{
	struct runner *runners = kvmalloc_array(MAX_RUNNERS, sizeof(*runners), GFP_KERNEL);
	struct task_struct *straggler = NULL;
	unsigned int count, i;

	if (!runners)
		return ERR_PTR(-ENOMEM);
	count = find_runners(runners);
	do {
		for (i = count; i--;) {
			if (!has_made_way(&runners[i]))
				continue;
			put_task_struct(runners[i].task);
			runners[i] = runners[--count];
		}
	} while (count && pause_before(deadline));

	for (i = 0; i < count; i++) {
		/* The rest may only be waiting for the CPU that this one has. */
		if (!straggler || (READ_ONCE(runners[i].task->on_cpu) && !straggler->on_cpu))
			swap(straggler, runners[i].task);
		if (runners[i].task)
			put_task_struct(runners[i].task);
	}
	kvfree(runners);
	return straggler;
}

static void do_nothing(struct work_struct *work)
{
}

/* Returns a CPU that runs no work until @deadline, or -ENOENT. No work is left pending. */
int kontend_straggling_cpu(unsigned long deadline)
{
	int cpu, straggler = -ENOENT;

	mutex_lock(&trials_mutex);
	/* The hotplug lock may be stuck. Another CPU runs the work of one that goes offline. */
	for_each_online_cpu(cpu) {
		struct work_struct *trial = per_cpu_ptr(&trials, cpu);

		if (!trial->func)
			INIT_WORK(trial, do_nothing);
		schedule_work_on(cpu, trial);
	}
	for_each_possible_cpu(cpu) {
		struct work_struct *trial = per_cpu_ptr(&trials, cpu);

		while (work_pending(trial) && pause_before(deadline))
			;
		if (work_pending(trial) && cancel_work(trial))
			straggler = cpu;
	}
	mutex_unlock(&trials_mutex);
	return straggler;
}

/* Wait for as long as it takes. Nobody can call the functions above any more. */
void kontend_stragglers_wait(void)
{
	struct task_struct *thread = kontend_straggling_thread(jiffies + HZ / 10);
	unsigned int cpu;

	if (!IS_ERR_OR_NULL(thread))
		put_task_struct(thread);
	/* This is exact, but slow even where nothing is busy. */
	if (thread)
		synchronize_rcu_tasks();
	/* These sleeps, unlike a flush, do not count as a hung task. */
	while (kontend_straggling_cpu(jiffies + HZ) >= 0)
		schedule_timeout_idle(HZ / 10);

	for_each_possible_cpu(cpu) {
		if (per_cpu(trials, cpu).func)
			flush_work(per_cpu_ptr(&trials, cpu));
	}
}
