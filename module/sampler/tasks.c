// SPDX-License-Identifier: GPL-2.0-only
/* The counters of threads and processes. */
#include <linux/math64.h>
#include <linux/sched/cputime.h>
#include <linux/sched/signal.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "describe/task.h"
#include "sampler/internal.h"
#include "symbol.h"

/*
 * A process's counters while its threads are added up. The user and system times are tick-based
 * until split_runtime() scales them.
 */
struct process_totals {
	s64 values[NR_PROCESS_COUNTERS];
	u64 runtime_ns;
	s64 followed[NR_SUMS]; /* the sums of the live threads that are followed */
	bool has_memory;
	bool wanted;
};

/* Read the counters from SUM_RUN_QUEUE on. */
static void read_scheduling(const struct task_struct *task, s64 *values)
{
	memset(values + SUM_RUN_QUEUE, 0, (NR_SUMS - SUM_RUN_QUEUE) * sizeof(*values));
#ifdef CONFIG_SCHED_INFO
	values[SUM_RUN_QUEUE] = READ_ONCE(task->sched_info.run_delay);
#endif
#ifdef CONFIG_SCHEDSTATS
	values[SUM_IO_WAIT] = READ_ONCE(task->stats.iowait_sum);
	values[SUM_IO_WAITS] = READ_ONCE(task->stats.iowait_count);
#endif
	values[SUM_MIGRATIONS] = READ_ONCE(task->se.nr_migrations);
}

static void read_thread(struct task_struct *task, s64 *values)
{
	u64 user, system;

	task_cputime_adjusted(task, &user, &system);
	values[SUM_USER] = user;
	values[SUM_SYSTEM] = system;
	values[SUM_MINOR_FAULTS] = READ_ONCE(task->min_flt);
	values[SUM_MAJOR_FAULTS] = READ_ONCE(task->maj_flt);
	values[SUM_VOLUNTARY] = READ_ONCE(task->nvcsw);
	values[SUM_INVOLUNTARY] = READ_ONCE(task->nivcsw);
	read_scheduling(task, values);
	values[THREAD_STATE] = task_state_to_char(task);
	values[THREAD_PRIORITY] = READ_ONCE(task->prio) - MAX_RT_PRIO;
	values[THREAD_CPU] = task_cpu(task);
}

/* Update a thread's name and cgroup. Its ids are kept, since a thread that has exited has none. */
static void describe(struct kontend_task *out, struct task_struct *task, u32 tid, u32 pid)
{
	rcu_read_lock();
	kontend_task_describe(out, task);
	rcu_read_unlock();
	out->tid = tid;
	out->pid = pid;
}

static void log_thread(struct kontend_sampler *sampler, struct sampled_thread *thread,
		       const s64 *values, bool closing)
{
	struct kontend_task description;
	struct kontend_reading reading = {
		.task = &description,
		.mask = U64_MAX,
		.id = thread->tid,
		.scope = KONTEND_SCOPE_THREAD,
		.closing = closing,
		.values = values,
	};

	describe(&description, thread->task, thread->tid, thread->process->description.pid);
	kontend_series_log(sampler, &thread->series, &reading);
}

/* A thread that calls exec takes its process's id. */
static void notice_new_id(struct kontend_sampler *sampler, struct sampled_thread *thread,
			  const s64 *values)
{
	if (likely(READ_ONCE(thread->task->pid) == thread->global_tid) ||
	    !thread_group_leader(thread->task))
		return;
	if (thread->series.known)
		log_thread(sampler, thread, values, true);
	thread->global_tid = thread->process->global_pid;
	thread->tid = thread->process->description.pid;
}

void kontend_tasks_sample_watched(struct kontend_sampler *sampler)
{
	s64 values[NR_THREAD_COUNTERS];
	unsigned int i;

	for (i = sampler->nr_watched; i--;) {
		struct sampled_thread *thread = sampler->watched[i];

		read_thread(thread->task, values);
		log_thread(sampler, thread, values, false);
		/* The next normal pass writes an exited thread's closing values. */
		if (READ_ONCE(thread->task->exit_state))
			kontend_watch_remove(sampler, thread);
	}
}

static void add_io(s64 *values, const struct task_io_accounting *io)
{
#ifdef CONFIG_TASK_XACCT
	values[PROCESS_READ] += READ_ONCE(io->rchar);
	values[PROCESS_WRITTEN] += READ_ONCE(io->wchar);
#endif
#ifdef CONFIG_TASK_IO_ACCOUNTING
	values[PROCESS_STORAGE_READ] += READ_ONCE(io->read_bytes);
	values[PROCESS_STORAGE_WRITTEN] += READ_ONCE(io->write_bytes);
#endif
}

/*
 * Start with the sums of the threads that have exited. A thread that is still alive afterwards is
 * not among them, so none counts twice. One that exits in between is missing for one pass.
 */
static void start_totals(struct process_totals *totals, struct sampled_process *process)
{
	struct signal_struct *signal = process->signal;
	unsigned int seq, i;

	do {
		seq = read_seqbegin(&signal->stats_lock);
		memset(totals, 0, sizeof(*totals));
		totals->runtime_ns = signal->sum_sched_runtime;
		totals->values[SUM_USER] = signal->utime;
		totals->values[SUM_SYSTEM] = signal->stime;
		totals->values[SUM_MINOR_FAULTS] = signal->min_flt;
		totals->values[SUM_MAJOR_FAULTS] = signal->maj_flt;
		totals->values[SUM_VOLUNTARY] = signal->nvcsw;
		totals->values[SUM_INVOLUNTARY] = signal->nivcsw;
		totals->values[PROCESS_THREADS] = signal->nr_threads;
		add_io(totals->values, &signal->ioac);
	} while (read_seqretry(&signal->stats_lock, seq));

	for (i = SUM_RUN_QUEUE; i < NR_SUMS; i++)
		totals->values[i] = atomic64_read(&process->exited[i]);
	/* Pairs with the barrier in probe_exit(): a thread counted here shows PF_EXITING. */
	smp_rmb();
}

static void read_memory(struct process_totals *totals, struct task_struct *task)
{
	struct mm_struct *mm;

	/* Avoid get_task_mm(), since the last mmput() would tear the address space down here. */
	task_lock(task);
	mm = task->mm;
	if (mm) {
		u64 shared = get_mm_counter(mm, MM_FILEPAGES) + get_mm_counter(mm, MM_SHMEMPAGES);

		totals->values[PROCESS_SHARED] = shared << PAGE_SHIFT;
		totals->values[PROCESS_RESIDENT] = (shared + get_mm_counter(mm, MM_ANONPAGES))
						   << PAGE_SHIFT;
		totals->has_memory = true;
	}
	task_unlock(task);
}

static void add_thread(struct process_totals *totals, struct task_struct *task, const s64 *values)
{
	bool exiting = READ_ONCE(task->flags) & PF_EXITING;
	unsigned int i;

	totals->runtime_ns += READ_ONCE(task->se.sum_exec_runtime);
	totals->values[SUM_USER] += READ_ONCE(task->utime);
	totals->values[SUM_SYSTEM] += READ_ONCE(task->stime);
	for (i = SUM_MINOR_FAULTS; i < SUM_RUN_QUEUE; i++)
		totals->values[i] += values[i];
	for (; i < NR_SUMS; i++) {
		totals->followed[i] += values[i];
		if (!exiting)
			totals->values[i] += values[i];
	}
	add_io(totals->values, &task->ioac);
	if (!totals->has_memory)
		read_memory(totals, task);
}

/* Split the exact run time in the ratio of the ticks, so that neither part ever shrinks. */
static void split_runtime(struct process_totals *totals, const s64 *last)
{
	u64 ticks = totals->values[SUM_USER] + totals->values[SUM_SYSTEM];
	s64 total = max_t(s64, totals->runtime_ns, last[SUM_USER] + last[SUM_SYSTEM]);
	s64 system = ticks ? mul_u64_u64_div_u64(totals->values[SUM_SYSTEM], total, ticks) : 0;

	system = clamp(system, last[SUM_SYSTEM], total - last[SUM_USER]);
	totals->values[SUM_SYSTEM] = system;
	totals->values[SUM_USER] = total - system;
}

static void log_process(struct kontend_sampler *sampler, struct sampled_process *process,
			struct process_totals *totals, bool closing)
{
	struct kontend_reading reading = {
		.task = &process->description,
		.mask = U64_MAX,
		.id = process->description.pid,
		.scope = KONTEND_SCOPE_PROCESS,
		.closing = closing,
		.values = totals->values,
	};
	unsigned int i;

	split_runtime(totals, process->sums);
	/* Each way of summing can fall short and none overshoots, so take the highest. */
	for (i = SUM_RUN_QUEUE; i < NR_SUMS; i++)
		totals->values[i] =
			max(totals->values[i], totals->followed[i] + process->retired[i]);
	for (i = 0; i < NR_PROCESS_SUMS; i++) {
		process->sums[i] = max(process->sums[i], totals->values[i]);
		totals->values[i] = process->sums[i];
	}
	if (process->pin->flags & PF_KTHREAD)
		reading.mask &= ~(BIT_ULL(PROCESS_RESIDENT) | BIT_ULL(PROCESS_SHARED));
	kontend_series_log(sampler, &process->series, &reading);
}

/* Sample one thread. Returns false if it had exited, and has been dropped. */
static bool sample_thread(struct kontend_sampler *sampler, struct sampled_thread *thread,
			  struct process_totals *totals, bool closing)
{
	struct sampled_process *process = thread->process;
	struct task_struct *task = thread->task;
	s64 values[NR_THREAD_COUNTERS];
	bool alive = pid_alive(task), chosen;
	unsigned int i;

	read_thread(task, values);
	if (alive) {
		thread->wanted = kontend_follow_wants(sampler, task);
		notice_new_id(sampler, thread, values);
		add_thread(totals, task, values);
	}
	totals->wanted |= thread->wanted;
	if (thread_group_leader(task))
		describe(&process->description, task, process->description.pid,
			 process->description.pid);

	chosen = thread->wanted || thread->watched;
	if (closing || !alive || !chosen) {
		if (chosen || thread->series.known)
			log_thread(sampler, thread, values, true);
	} else if (!thread->watched || !kontend_sampler_is_fast(sampler)) {
		log_thread(sampler, thread, values, false);
	}

	if (READ_ONCE(task->exit_state))
		kontend_watch_remove(sampler, thread);
	if (alive)
		return true;
	for (i = SUM_RUN_QUEUE; i < NR_SUMS; i++)
		process->retired[i] += values[i];
	kontend_watch_remove(sampler, thread);
	kontend_follow_drop_thread(sampler, thread);
	return false;
}

static void drop_process(struct kontend_sampler *sampler, struct sampled_process *process)
{
	unsigned int i = sampler->nr_watched;

	while (process->nr_watched && i--) {
		if (sampler->watched[i]->process == process)
			kontend_watch_remove(sampler, sampler->watched[i]);
	}
	kontend_follow_drop_process(sampler, process);
}

static void sample_process(struct kontend_sampler *sampler, struct sampled_process *process,
			   bool closing)
{
	struct sampled_thread *thread, *last = NULL;
	int seen = 0, expected;
	struct process_totals totals;
	bool wanted, gone;

	start_totals(&totals, process);
	/* Bound the loop, so that a stream of new threads cannot keep the pass from ending. */
	expected = totals.values[PROCESS_THREADS];
	while (seen <= expected) {
		sampler->yield(sampler);
		thread = kontend_follow_next(sampler, process, last);
		if (IS_ERR(thread))
			sampler->nr_left_out += max(expected - seen, 1);
		if (IS_ERR_OR_NULL(thread))
			break;
		if (sample_thread(sampler, thread, &totals, closing)) {
			last = thread;
			seen++;
		}
	}

	wanted = totals.wanted;
	gone = !last && !READ_ONCE(process->signal->nr_threads);
	/* Now the kernel's sums are final. */
	if (gone)
		start_totals(&totals, process);
	if (wanted || process->series.known)
		log_process(sampler, process, &totals, closing || gone || !wanted);
	if (gone || (!wanted && !process->nr_watched))
		drop_process(sampler, process);
}

void kontend_tasks_sample(struct kontend_sampler *sampler, bool closing)
{
	struct sampled_process *process, *next;

	list_for_each_entry_safe(process, next, &sampler->processes, link)
		sample_process(sampler, process, closing);
}

/* This probe also sees the threads that start and exit between two passes. */
static void probe_exit(void *data, struct task_struct *task KONTEND_EXIT_PROBE_REST)
{
	struct kontend_sampler *sampler = data;
	struct sampled_process *process;
	s64 values[NR_SUMS];
	unsigned int i;

	rcu_read_lock();
	process = xa_load(&sampler->by_pid, task->tgid);
	if (process && process->signal == task->signal) {
		read_scheduling(task, values);
		/* Pairs with the barrier in start_totals(). */
		smp_wmb();
		for (i = SUM_RUN_QUEUE; i < NR_SUMS; i++)
			atomic64_add(values[i], &process->exited[i]);
	}
	rcu_read_unlock();
}

static struct tracepoint *exit_tracepoint(void)
{
	check_trace_callback_type_sched_process_exit(probe_exit);
	return kontend_symbol_tracepoint("sched_process_exit");
}

int kontend_tasks_init(struct kontend_sampler *sampler)
{
	struct tracepoint *tracepoint = exit_tracepoint();

	INIT_LIST_HEAD(&sampler->processes);
	xa_init(&sampler->by_pid);
	return tracepoint ? tracepoint_probe_register(tracepoint, probe_exit, sampler) :
			    -EOPNOTSUPP;
}

void kontend_tasks_destroy(struct kontend_sampler *sampler)
{
	struct sampled_process *process, *next;

	tracepoint_probe_unregister(exit_tracepoint(), probe_exit, sampler);
	tracepoint_synchronize_unregister();
	list_for_each_entry_safe(process, next, &sampler->processes, link)
		drop_process(sampler, process);
	xa_destroy(&sampler->by_pid);
}
