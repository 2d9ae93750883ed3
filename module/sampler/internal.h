/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the sampler's parts share. All of it is under the sampler's mutex, which
 * its thread lets go only in @yield. Ioctls may then add processes
 * and threads, but only that thread removes any.
 *
 * The sampler holds a reference to each thread that it follows. So it reads them
 * with preemption on and outside RCU, an id's next owner is never mistaken for
 * them, and one that exits still has its final values.
 */
#ifndef KONTEND_SAMPLER_INTERNAL_H
#define KONTEND_SAMPLER_INTERNAL_H

#include <linux/xarray.h>

#include "recorder/recorder.h"
#include "sampler/series.h"

struct sampled_thread {
	struct list_head link; /* in the order of the kernel's own list */
	struct task_struct *task;
	struct sampled_process *process;
	pid_t global_tid; /* as it was when @tid was found */
	u32 tid;
	bool wanted; /* by the filters */
	bool watched;
	bool is_target;
	struct kontend_series series;
	s64 logged[NR_THREAD_COUNTERS];
};

struct sampled_process {
	struct list_head link;
	struct list_head threads;
	struct task_struct *pin; /* any of its threads, to keep @signal */
	struct signal_struct *signal;
	struct kontend_task description;
	pid_t global_pid;
	unsigned int nr_watched;
	/*
	 * Two sums of the exited threads' counters from SUM_RUN_QUEUE on: @exited has every thread
	 * as it began to exit, and @retired has the followed ones as they ended.
	 */
	atomic64_t exited[NR_SUMS];
	s64 retired[NR_SUMS];
	s64 sums[NR_PROCESS_SUMS]; /* the highest yet */
	struct kontend_series series;
	s64 logged[NR_PROCESS_COUNTERS];
	struct rcu_head rcu;
};

struct sampled_cpu {
	struct kontend_series times;
	struct kontend_series frequencies;
	s64 logged[NR_PROCESSOR_COUNTERS];
};

struct sampler_rate {
	u64 deadline_ns;
	u64 passes;
	u64 missed;
};

struct kontend_sampler {
	struct kontend_recorder *recorder;
	struct kontend_catalog catalog;
	struct task_struct *thread;
	unsigned int first_cpu; /* of those that have a ring */
	struct pid *left_out; /* a process, or NULL */
	wait_queue_head_t closed;
	/* A normal pass calls this between two subjects, on the sampler's thread. */
	void (*yield)(struct kontend_sampler *sampler);

	struct mutex mutex;
	struct kontend_sampler_config config;
	bool enabled;
	bool sampling; /* until the closing values are written */
	bool closing;
	bool changed; /* since the thread chose its deadline */
	struct sampler_rate normal;
	struct sampler_rate fast;
	unsigned int steps; /* calls of @yield */
	u64 backlogged_since_ns;
	u64 undelivered;

	struct list_head processes;
	struct xarray by_pid; /* the exit probe reads this under RCU */
	unsigned int nr_threads;
	unsigned int nr_left_out;
	unsigned int nr_watched;
	struct sampled_thread *watched[KONTEND_MAX_WATCHED];

	/* The whole machine's, at the last complete search. */
	unsigned int all_processes;
	unsigned int all_threads;
	struct kontend_series system;
	s64 system_logged[NR_MACHINE_COUNTERS];
	struct sampled_cpu *cpus;
};

static inline struct pid_namespace *kontend_sampler_ns(const struct kontend_sampler *sampler)
{
	return sampler->recorder->format.pid_ns;
}

static inline bool kontend_sampler_is_fast(const struct kontend_sampler *sampler)
{
	return sampler->config.flags & KONTEND_SAMPLER_HIGH_FREQUENCY;
}

/* ticks.c */
int kontend_sampler_run(void *data);
bool kontend_sampler_should_run(const struct kontend_sampler *sampler);

/* follow.c */
bool kontend_follow_wants(const struct kontend_sampler *sampler, struct task_struct *task);
struct sampled_process *kontend_follow_process(struct kontend_sampler *sampler,
					       struct task_struct *task);
struct sampled_thread *kontend_follow_next(struct kontend_sampler *sampler,
					   struct sampled_process *process,
					   struct sampled_thread *thread);
void kontend_follow_search(struct kontend_sampler *sampler);
void kontend_follow_drop_thread(struct kontend_sampler *sampler, struct sampled_thread *thread);
void kontend_follow_drop_process(struct kontend_sampler *sampler, struct sampled_process *process);

/* watch.c */
int kontend_watch_change(struct kontend_sampler *sampler, u32 action, u32 tid);
void kontend_watch_remove(struct kontend_sampler *sampler, struct sampled_thread *thread);

/* tasks.c */
int kontend_tasks_init(struct kontend_sampler *sampler);
void kontend_tasks_destroy(struct kontend_sampler *sampler);
void kontend_tasks_sample(struct kontend_sampler *sampler, bool closing);
void kontend_tasks_sample_watched(struct kontend_sampler *sampler);

/* machine.c */
int kontend_machine_init(struct kontend_sampler *sampler);
void kontend_machine_sample(struct kontend_sampler *sampler, bool closing);
void kontend_machine_sample_frequencies(struct kontend_sampler *sampler, bool closing);

#endif
