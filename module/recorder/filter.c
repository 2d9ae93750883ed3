// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/filter.h"

#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <trace/events/sched.h>

#include "symbol.h"

size_t kontend_filter_bytes(const struct kontend_config *config)
{
	return config->nr_pids ? PID_MAX_LIMIT / BITS_PER_BYTE : 0;
}

static bool is_listed(const struct kontend_filter *filter, struct task_struct *task)
{
	unsigned int i;

	if (filter->processes && test_bit(task->tgid, filter->processes))
		return true;
	for (i = 0; i < filter->nr_threads; i++) {
		if (filter->threads[i] == READ_ONCE(task->thread_pid))
			return true;
	}
	return !filter->processes && !filter->nr_threads;
}

bool kontend_filter_wants_task(const struct kontend_filter *filter, struct task_struct *task)
{
	if (!task || !is_listed(filter, task))
		return false;
#ifdef CONFIG_CGROUPS
	if (filter->cgroup)
		return cgroup_is_descendant(task_dfl_cgroup(task), filter->cgroup);
#endif
	return true;
}

/* A child inherits its parent's bit before it runs. This also resets the bit of a reused id. */
static void probe_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	unsigned long *processes = data;
	bool marked = test_bit(child->pid, processes), wanted;

	/* Pairs with add_descendants(): if that has marked the child, the parent's bit is seen. */
	smp_mb();
	wanted = test_bit(parent->tgid, processes);
	if (wanted != marked)
		assign_bit(child->pid, processes, wanted);
}

/*
 * The list of processes is in the order of their creation, so one pass meets each parent
 * before its children. What is forked meanwhile joins the list's end, or inherits its bit.
 */
static void add_descendants(unsigned long *processes)
{
	struct task_struct *task;

	rcu_read_lock();
	for_each_process(task) {
		if (!test_bit(rcu_dereference(task->real_parent)->tgid, processes))
			continue;
		/* This orders the parent's bit before the child's; see probe_fork(). */
		smp_mb__before_atomic();
		set_bit(task->tgid, processes);
		/* Either a fork sees this bit, or the rest of the pass sees its child. */
		smp_mb__after_atomic();
	}
	rcu_read_unlock();
}

static struct tracepoint *fork_tracepoint(void)
{
	check_trace_callback_type_sched_process_fork(probe_fork);
	return kontend_symbol_tracepoint("sched_process_fork");
}

static int add_processes(struct kontend_filter *filter, const struct kontend_config *config)
{
	struct tracepoint *tracepoint = fork_tracepoint();
	unsigned long *processes;
	unsigned int i;
	int err;

	if (!tracepoint)
		return -EOPNOTSUPP;
	processes = vzalloc(kontend_filter_bytes(config));
	if (!processes)
		return -ENOMEM;
	err = tracepoint_probe_register(tracepoint, probe_fork, processes);
	if (err) {
		vfree(processes);
		return err;
	}
	filter->processes = processes;

	rcu_read_lock();
	for (i = 0; i < config->nr_pids && !err; i++) {
		struct task_struct *task = pid_task(find_vpid(config->pids[i]), PIDTYPE_PID);

		if (task)
			set_bit(task->tgid, processes);
		else
			err = -ESRCH;
	}
	rcu_read_unlock();
	if (!err && (config->flags & KONTEND_CONFIG_DESCENDANTS))
		add_descendants(processes);
	return err;
}

static int add_threads(struct kontend_filter *filter, const struct kontend_config *config)
{
	while (filter->nr_threads < config->nr_tids) {
		struct pid *pid = find_get_pid(config->tids[filter->nr_threads]);

		if (!pid)
			return -ESRCH;
		filter->threads[filter->nr_threads++] = pid;
	}
	return 0;
}

static int add_cgroup(struct kontend_filter *filter, u64 id)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = cgroup_get_from_id(id);

	if (!IS_ERR_OR_NULL(cgroup))
		filter->cgroup = cgroup;
#endif
	return filter->cgroup ? 0 : -ENOENT;
}

/* @filter starts zeroed, and needs kontend_filter_destroy() even if this fails. */
int kontend_filter_init(struct kontend_filter *filter, const struct kontend_config *config,
			u32 type_mask)
{
	int err;

	filter->type_mask = type_mask;
	filter->by_task = config->nr_pids || config->nr_tids || config->cgroup_id;

	err = add_threads(filter, config);
	if (!err && config->nr_pids)
		err = add_processes(filter, config);
	if (!err && config->cgroup_id)
		err = add_cgroup(filter, config->cgroup_id);
	return err;
}

void kontend_filter_destroy(struct kontend_filter *filter)
{
	if (filter->processes) {
		tracepoint_probe_unregister(fork_tracepoint(), probe_fork, filter->processes);
		tracepoint_synchronize_unregister();
		vfree(filter->processes);
	}
	while (filter->nr_threads)
		put_pid(filter->threads[--filter->nr_threads]);
#ifdef CONFIG_CGROUPS
	if (filter->cgroup)
		cgroup_put(filter->cgroup);
#endif
}
