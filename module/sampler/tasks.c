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

/* A process's counters, while its threads are added up. CPU times are in ticks' worth so far. */
struct tally {
	s64 values[NR_PROCESS_COUNTERS];
	u64 runtime_ns;
	s64 followed[NR_SUMS]; /* the second account of struct sampled_process */
	bool has_memory;
	bool wanted;
};

/* Those from SUM_RUN_QUEUE on. */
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

/* Its name and cgroup. Its ids are kept, as a thread that has gone no longer has any. */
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
		/* The next normal pass closes it. */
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
 * Start with the threads that have gone. Those that are still there afterwards are not
 * among them, so none counts twice. One that goes in between is missing for one pass.
 */
static void start_tally(struct tally *tally, struct sampled_process *process)
{
	struct signal_struct *signal = process->signal;
	unsigned int seq, i;

	do {
		seq = read_seqbegin(&signal->stats_lock);
		memset(tally, 0, sizeof(*tally));
		tally->runtime_ns = signal->sum_sched_runtime;
		tally->values[SUM_USER] = signal->utime;
		tally->values[SUM_SYSTEM] = signal->stime;
		tally->values[SUM_MINOR_FAULTS] = signal->min_flt;
		tally->values[SUM_MAJOR_FAULTS] = signal->maj_flt;
		tally->values[SUM_VOLUNTARY] = signal->nvcsw;
		tally->values[SUM_INVOLUNTARY] = signal->nivcsw;
		tally->values[PROCESS_THREADS] = signal->nr_threads;
		add_io(tally->values, &signal->ioac);
	} while (read_seqretry(&signal->stats_lock, seq));

	for (i = SUM_RUN_QUEUE; i < NR_SUMS; i++)
		tally->values[i] = atomic64_read(&process->exited[i]);
	/* Pairs with the barrier in probe_exit(): a thread counted here shows PF_EXITING. */
	smp_rmb();
}

static void read_memory(struct tally *tally, struct task_struct *task)
{
	struct mm_struct *mm;

	/* Not get_task_mm(): the last mmput() would tear the address space down here. */
	task_lock(task);
	mm = task->mm;
	if (mm) {
		u64 shared = get_mm_counter(mm, MM_FILEPAGES) + get_mm_counter(mm, MM_SHMEMPAGES);

		tally->values[PROCESS_SHARED] = shared << PAGE_SHIFT;
		tally->values[PROCESS_RESIDENT] = (shared + get_mm_counter(mm, MM_ANONPAGES))
						  << PAGE_SHIFT;
		tally->has_memory = true;
	}
	task_unlock(task);
}

static void add_thread(struct tally *tally, struct task_struct *task, const s64 *values)
{
	bool exiting = READ_ONCE(task->flags) & PF_EXITING;
	unsigned int i;

	tally->runtime_ns += READ_ONCE(task->se.sum_exec_runtime);
	tally->values[SUM_USER] += READ_ONCE(task->utime);
	tally->values[SUM_SYSTEM] += READ_ONCE(task->stime);
	for (i = SUM_MINOR_FAULTS; i < SUM_RUN_QUEUE; i++)
		tally->values[i] += values[i];
	for (; i < NR_SUMS; i++) {
		tally->followed[i] += values[i];
		if (!exiting)
			tally->values[i] += values[i];
	}
	add_io(tally->values, &task->ioac);
	if (!tally->has_memory)
		read_memory(tally, task);
}

/* Share out the exact run time as the ticks fell, so that neither part ever shrinks. */
static void split_runtime(struct tally *tally, const s64 *last)
{
	u64 ticks = tally->values[SUM_USER] + tally->values[SUM_SYSTEM];
	s64 total = max_t(s64, tally->runtime_ns, last[SUM_USER] + last[SUM_SYSTEM]);
	s64 system = ticks ? mul_u64_u64_div_u64(tally->values[SUM_SYSTEM], total, ticks) : 0;

	system = clamp(system, last[SUM_SYSTEM], total - last[SUM_USER]);
	tally->values[SUM_SYSTEM] = system;
	tally->values[SUM_USER] = total - system;
}

static void log_process(struct kontend_sampler *sampler, struct sampled_process *process,
			struct tally *tally, bool closing)
{
	struct kontend_reading reading = {
		.task = &process->description,
		.mask = U64_MAX,
		.id = process->description.pid,
		.scope = KONTEND_SCOPE_PROCESS,
		.closing = closing,
		.values = tally->values,
	};
	unsigned int i;

	split_runtime(tally, process->sums);
	/* Every account can fall short, and none overshoots. */
	for (i = SUM_RUN_QUEUE; i < NR_SUMS; i++)
		tally->values[i] = max(tally->values[i], tally->followed[i] + process->retired[i]);
	for (i = 0; i < NR_PROCESS_SUMS; i++) {
		process->sums[i] = max(process->sums[i], tally->values[i]);
		tally->values[i] = process->sums[i];
	}
	if (process->pin->flags & PF_KTHREAD)
		reading.mask &= ~(BIT_ULL(PROCESS_RESIDENT) | BIT_ULL(PROCESS_SHARED));
	kontend_series_log(sampler, &process->series, &reading);
}

/* Returns false if it had gone, and has been dropped. */
static bool sample_thread(struct kontend_sampler *sampler, struct sampled_thread *thread,
			  struct tally *tally, bool closing)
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
		add_thread(tally, task, values);
	}
	tally->wanted |= thread->wanted;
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
	struct tally tally;
	bool wanted, gone;

	start_tally(&tally, process);
	/* Threads that come without end must not keep the pass from ending. */
	expected = tally.values[PROCESS_THREADS];
	while (seen <= expected) {
		sampler->yield(sampler);
		thread = kontend_follow_next(sampler, process, last);
		if (IS_ERR(thread))
			sampler->nr_left_out += max(expected - seen, 1);
		if (IS_ERR_OR_NULL(thread))
			break;
		if (sample_thread(sampler, thread, &tally, closing)) {
			last = thread;
			seen++;
		}
	}

	wanted = tally.wanted;
	gone = !last && !READ_ONCE(process->signal->nr_threads);
	/* Now the kernel's sums are final. */
	if (gone)
		start_tally(&tally, process);
	if (wanted || process->series.known)
		log_process(sampler, process, &tally, closing || gone || !wanted);
	if (gone || (!wanted && !process->nr_watched))
		drop_process(sampler, process);
}

void kontend_tasks_sample(struct kontend_sampler *sampler, bool closing)
{
	struct sampled_process *process, *next;

	list_for_each_entry_safe(process, next, &sampler->processes, link)
		sample_process(sampler, process, closing);
}

/* Also sees the threads that come and go between two passes. */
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
		/* Pairs with the barrier in start_tally(). */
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
