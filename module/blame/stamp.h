/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread's stamp has the stretch that it is in, and its latest sleep and wait for a CPU. That is
 * all that most switches and wake-ups write. Other stretches go into its history if they are long,
 * or if a stamp has lately been too little to judge that thread by. Times are in ticks.
 *
 * The scheduler orders the writers of a stamp. One that is taken for another thread meanwhile can
 * get a wrong time, and no worse.
 */
#ifndef KONTEND_BLAME_STAMP_H
#define KONTEND_BLAME_STAMP_H

#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "blame/demand.h"
#include "clock.h"
#include "describe/throttles.h"

#define KONTEND_NR_STAMPS 8192U

enum kontend_stretch {
	KONTEND_STRETCH_RUNNING,
	KONTEND_STRETCH_PREEMPTED,
	KONTEND_STRETCH_ASLEEP,
	KONTEND_STRETCH_IO,
	KONTEND_STRETCH_LOCK_WAIT,
	KONTEND_STRETCH_THROTTLED,
	KONTEND_STRETCH_RCU,
	KONTEND_NR_STRETCHES,
	/* Only a stretch that has not ended is one of these. */
	KONTEND_STRETCH_UNKNOWN = KONTEND_NR_STRETCHES,
	KONTEND_STRETCH_WOKEN,
};

struct kontend_span {
	u64 from;
	u64 until;
};

struct kontend_stamp {
	pid_t tid;
	pid_t waker;
	u64 since; /* when the stretch at hand began */
	u32 least; /* a stretch of this length goes into the history */
	u8 state; /* a sleep is ASLEEP until its end tells more */
	u8 sleep_reason;
	/* The history has neither of these. */
	struct kontend_span sleep;
	struct kontend_span queued;
	u64 recorded; /* when the history's latest stretch ended */
} ____cacheline_aligned;

extern struct kontend_stamp __rcu *kontend_stamps;

/* Interrupts are off in all of these, and there is demand. A preempted @prev is running. */
void kontend_history_switch(struct task_struct *prev, unsigned int prev_state,
			    struct task_struct *next);
void kontend_history_wake(struct task_struct *task);

/* The stamp may be another thread's. Idle tasks have none. */
static __always_inline struct kontend_stamp *kontend_stamp_at(struct kontend_stamp *stamps,
							      pid_t tid)
{
	return &stamps[tid % KONTEND_NR_STAMPS];
}

static __always_inline bool kontend_stamp_is_long(const struct kontend_stamp *stamp, u64 now)
{
	return now - stamp->since >= stamp->least;
}

static __always_inline void kontend_stamp_begin(struct kontend_stamp *stamp,
						enum kontend_stretch state, u64 now)
{
	stamp->since = now;
	stamp->state = state;
}

/*
 * Make the stretch that ends @now @stamp's sleep, or part of that if it follows closely. Returns
 * false if it would displace a long one.
 */
static __always_inline bool kontend_stamp_sleep(struct kontend_stamp *stamp,
						enum kontend_stretch reason, u64 now)
{
	struct kontend_span *sleep = &stamp->sleep;

	if (reason != stamp->sleep_reason ||
	    2 * (stamp->since - sleep->until) > now - stamp->since) {
		if (unlikely(sleep->until - sleep->from > stamp->least))
			return false;
		sleep->from = stamp->since;
		stamp->sleep_reason = reason;
	}
	sleep->until = now;
	return true;
}

/*
 * Do what kontend_history_switch() would, if that takes only the stamps. Returns false if not.
 *
 * This and the next take a stamp that is older than the demand as it is. The part of its stretch
 * that any wait can have seen was spent as the event says.
 */
static __always_inline bool kontend_stamp_switch(const struct task_struct *prev,
						 unsigned int prev_state,
						 const struct task_struct *next)
{
	struct kontend_stamp *stamps = rcu_dereference_sched(kontend_stamps);
	struct kontend_stamp *stamp;
	u64 now;

	if (unlikely(!stamps || !kontend_clock_read_inline(&now) ||
		     now > READ_ONCE(kontend_demand_review_at)))
		return false;
	if (prev->pid) {
		stamp = kontend_stamp_at(stamps, prev->pid);
		if (unlikely(stamp->tid != prev->pid || kontend_stamp_is_long(stamp, now)))
			return false;
		/* It does no harm if this is done again. */
		kontend_stamp_begin(stamp,
				    prev_state ? KONTEND_STRETCH_ASLEEP : KONTEND_STRETCH_PREEMPTED,
				    now);
	}
	if (next->pid) {
		stamp = kontend_stamp_at(stamps, next->pid);
		if (unlikely(stamp->tid != next->pid || kontend_stamp_is_long(stamp, now) ||
			     stamp->state == KONTEND_STRETCH_ASLEEP ||
			     kontend_throttles_ended_since(stamp->since)))
			return false;
		stamp->queued = (struct kontend_span){ stamp->since, now };
		kontend_stamp_begin(stamp, KONTEND_STRETCH_RUNNING, now);
	}
	return true;
}

/* The same for kontend_history_wake(), if @task idles. It has no slot in the sleeper table. */
static __always_inline bool kontend_stamp_wake(const struct task_struct *task)
{
	struct kontend_stamp *stamps = rcu_dereference_sched(kontend_stamps);
	struct kontend_stamp *stamp = kontend_stamp_at(stamps, task->pid);
	u64 now;

	if (unlikely(!stamps || stamp->tid != task->pid || stamp->state != KONTEND_STRETCH_ASLEEP ||
		     !stamp->least || !(READ_ONCE(task->__state) & TASK_INTERRUPTIBLE) ||
		     task->in_iowait || READ_ONCE(task->on_cpu) ||
		     !kontend_clock_read_inline(&now)))
		return false;
	if (!kontend_stamp_sleep(stamp, KONTEND_STRETCH_ASLEEP, now))
		return false;
	kontend_stamp_begin(stamp, KONTEND_STRETCH_WOKEN, now);
	stamp->waker = current->pid;
	return true;
}

#endif
