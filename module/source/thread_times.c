// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scheduler's tracepoints give each change of state, and the lock of a thread's runqueue puts
 * them in order. Threads that may never reach one are added from outside: all at the start, and
 * later those that change their cgroup.
 */
#include "source/thread_times.h"

#include <linux/cgroup.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <trace/events/cgroup.h>
#include <trace/events/sched.h>

#include "recorder/thread_table.h"
#include "sleeper_table.h"
#include "source/sources.h"
#include "symbol.h"

/* The sleeper table exists while any source is in use, and these cost the least. */
#define SOURCE_TYPES KONTEND_KERNEL_SPINNING_TYPES
#define ADD_TRIES 4

/* A CPU's idle task has the id 0, and is in the root cgroup. */
static bool is_wanted(const struct kontend_recorder *recorder, struct task_struct *task)
{
	return task->pid && READ_ONCE(task->__state) != TASK_DEAD &&
	       kontend_filter_wants_task(&recorder->filter, task);
}

static __always_inline unsigned int state_off_cpu(const struct task_struct *task, bool is_runnable)
{
	const struct kontend_wait *sleep;

	if (kontend_sleepers_find(task))
		return KONTEND_THREAD_LOCK;
	if (is_runnable)
		return KONTEND_THREAD_QUEUED;
	sleep = kontend_sleepers_find_sleep(task);
	if (sleep && READ_ONCE(sleep->record.key.type) != KONTEND_LOCK_SLEEP)
		return task->in_iowait ? KONTEND_THREAD_IO_LOCK : KONTEND_THREAD_LOCK;
	return task->in_iowait ? KONTEND_THREAD_IO : KONTEND_THREAD_SLEEP;
}

static unsigned int present_state(const struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

	if (READ_ONCE(task->on_cpu))
		return KONTEND_THREAD_RUNNING;
	return state_off_cpu(task, state == TASK_RUNNING || (state & (TASK_WAKING | TASK_NEW)));
}

static noinline int follow(struct kontend_recorder *recorder, struct task_struct *task,
			   unsigned int state)
{
	int err = kontend_thread_add(recorder->threads, task, state);

	/* If it has just died or left the cgroup, whoever saw that may not have found its slot. */
	if (!err && !is_wanted(recorder, task))
		kontend_thread_remove(recorder->threads, task);
	return err;
}

static void leave_cpu(struct kontend_recorder *recorder, struct task_struct *task, bool preempted)
{
	struct kontend_thread *thread = kontend_thread_find(recorder->threads, task);
	unsigned int state;

	if (!thread && !is_wanted(recorder, task))
		return;
	if (unlikely(READ_ONCE(task->__state) == TASK_DEAD)) {
		kontend_thread_remove(recorder->threads, task);
		return;
	}
	state = state_off_cpu(task, preempted || task_is_running(task));
	if (thread)
		kontend_thread_enter(recorder->threads, thread, state);
	else
		follow(recorder, task, state);
}

static void probe_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	struct kontend_recorder *recorder = data;
	struct kontend_thread *thread = kontend_thread_find(recorder->threads, next);

	leave_cpu(recorder, prev, preempt);
	if (thread)
		kontend_thread_enter(recorder->threads, thread, KONTEND_THREAD_RUNNING);
	else if (is_wanted(recorder, next))
		follow(recorder, next, KONTEND_THREAD_RUNNING);
}

/* Unlike sched_waking, this never comes before the switch that it undoes. */
static void probe_wakeup(void *data, struct task_struct *task)
{
	struct kontend_recorder *recorder = data;
	struct kontend_thread *thread = kontend_thread_find(recorder->threads, task);

	if (thread)
		kontend_thread_wake(recorder->threads, thread);
}

static void probe_wakeup_new(void *data, struct task_struct *task)
{
	if (is_wanted(data, task))
		follow(data, task, KONTEND_THREAD_QUEUED);
}

/* Add or remove @task, whatever it is doing. The caller holds rcu_read_lock(). */
static void reconsider(struct kontend_recorder *recorder, struct task_struct *task)
{
	unsigned int tries = ADD_TRIES;

	if (!is_wanted(recorder, task)) {
		kontend_thread_remove(recorder->threads, task);
		return;
	}
	while (tries-- && !kontend_thread_find(recorder->threads, task) &&
	       follow(recorder, task, present_state(task)) == -EEXIST)
		cpu_relax();
}

#ifdef CONFIG_CGROUPS
static void probe_move(void *data, struct cgroup *to, const char *path, struct task_struct *task,
		       bool whole_process)
{
	struct kontend_recorder *recorder = data;
	struct task_struct *thread;

	check_trace_callback_type_cgroup_attach_task(probe_move);
	/* The move comes before the search; pairs with the barrier in kontend_thread_add(). */
	smp_mb();
	rcu_read_lock();
	if (whole_process) {
		for_each_thread(task, thread)
			reconsider(recorder, thread);
	} else {
		reconsider(recorder, task);
	}
	rcu_read_unlock();
}
#endif

/* Wake-ups come first, so that no sleep is seen to begin and not to end. */
static const struct probe {
	const char *tracepoint;
	void *function;
	bool is_for_cgroups;
} probes[] = {
	{ "sched_wakeup", probe_wakeup },
	{ "sched_switch", probe_switch },
	{ "sched_wakeup_new", probe_wakeup_new },
#ifdef CONFIG_CGROUPS
	{ "cgroup_attach_task", probe_move, true },
#endif
};

static bool is_needed(const struct probe *probe, const struct kontend_recorder *recorder)
{
	return !probe->is_for_cgroups || recorder->filter.cgroup;
}

/* Undo a start that got as far as the first @count probes. */
static void stop(struct kontend_recorder *recorder, unsigned int count)
{
	while (count--) {
		const struct probe *probe = &probes[count];

		if (is_needed(probe, recorder))
			tracepoint_probe_unregister(kontend_symbol_tracepoint(probe->tracepoint),
						    probe->function, recorder);
	}
	tracepoint_synchronize_unregister();
	kontend_thread_table_empty(recorder->threads);
	kontend_sources_put(SOURCE_TYPES);
}

static void add_existing(struct kontend_recorder *recorder)
{
	struct task_struct *task;
	struct pid *pid;
	int tid = 0;

	do {
		rcu_read_lock();
		pid = find_ge_pid(tid + 1, &init_pid_ns);
		tid = pid_nr(pid);
		task = pid_task(pid, PIDTYPE_PID);
		if (task)
			reconsider(recorder, task);
		rcu_read_unlock();
		cond_resched();
	} while (tid);
}

int kontend_thread_times_start(struct kontend_recorder *recorder)
{
	unsigned int i;
	int err;

	if (!recorder->threads)
		return 0;
	check_trace_callback_type_sched_wakeup(probe_wakeup);
	check_trace_callback_type_sched_switch(probe_switch);
	check_trace_callback_type_sched_wakeup_new(probe_wakeup_new);
	err = kontend_sources_get(SOURCE_TYPES);
	if (err)
		return err;

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		struct tracepoint *tracepoint = kontend_symbol_tracepoint(probes[i].tracepoint);

		if (!is_needed(&probes[i], recorder))
			continue;
		err = -EOPNOTSUPP;
		if (tracepoint)
			err = tracepoint_probe_register(tracepoint, probes[i].function, recorder);
		if (err) {
			stop(recorder, i);
			return err;
		}
	}
	add_existing(recorder);
	return 0;
}

void kontend_thread_times_stop(struct kontend_recorder *recorder)
{
	if (recorder->threads)
		stop(recorder, ARRAY_SIZE(probes));
}

int kontend_thread_times_read(struct kontend_recorder *recorder, struct kontend_thread_times *times)
{
	if (times->reserved)
		return -EINVAL;
	if (!recorder->threads)
		return -ENODATA;
	if (mutex_lock_killable(&recorder->mutex))
		return -EINTR;
	kontend_thread_table_read(recorder->threads, times);
	mutex_unlock(&recorder->mutex);
	return 0;
}
