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
/* A sleep in a wait of these types is for the lock, and never for a grace period. */
#define KONTEND_PLAIN_LOCK_TYPES                              \
	((KONTEND_TRACED_TYPES | KONTEND_APPLICATION_TYPES) & \
	 ~(BIT(KONTEND_LOCK_PERCPU_RWSEM_WRITE) | BIT(KONTEND_LOCK_SLEEP)))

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
	u8 way; /* where its history last was */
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

/* How much of @span lies after @from. */
static __always_inline u64 kontend_span_since(struct kontend_span span, u64 from)
{
	return kontend_clock_sub(span.until, max(span.from, from));
}

/* Returns KONTEND_STRETCH_UNKNOWN unless @stamp has half of the time in one state, or nearly all. */
static __always_inline enum kontend_stretch kontend_stamp_weigh(const struct kontend_stamp *stamp,
								u64 from, u64 now)
{
	u64 half = kontend_clock_sub(now, from) / 2, ran = kontend_clock_sub(now, stamp->since);
	u64 queued, slept;

	if (ran >= half)
		return KONTEND_STRETCH_RUNNING;
	queued = kontend_span_since(stamp->queued, from);
	slept = stamp->sleep.until > from ? kontend_span_since(stamp->sleep, from) : 0;
	if (queued < half && slept < half && 4 * (ran + queued + slept) < 7 * half)
		return KONTEND_STRETCH_UNKNOWN;
	if (slept > queued && slept > ran)
		return stamp->sleep_reason;
	return queued > ran ? KONTEND_STRETCH_PREEMPTED : KONTEND_STRETCH_RUNNING;
}

/*
 * Do what kontend_history_switch() would, if that takes only the stamps. Returns false if not.
 *
 * This and the wake-ups take a stamp that is older than the demand as it is. The part of its stretch
 * that any wait can have seen was spent as the event says.
 */
static __always_inline bool kontend_stamp_switch(const struct task_struct *prev, bool prev_sleeps,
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
		kontend_stamp_begin(stamp, KONTEND_STRETCH_ASLEEP, now);
		if (!prev_sleeps)
			WRITE_ONCE(stamp->state, KONTEND_STRETCH_PREEMPTED);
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

/* Does the *@stamp of @task say that it sleeps? */
static __always_inline bool kontend_stamp_sleeps(const struct task_struct *task,
						 struct kontend_stamp **stamp)
{
	struct kontend_stamp *stamps = rcu_dereference_sched(kontend_stamps);

	*stamp = kontend_stamp_at(stamps, task->pid);
	return likely(stamps && (*stamp)->tid == task->pid &&
		      (*stamp)->state == KONTEND_STRETCH_ASLEEP);
}

static __always_inline bool kontend_stamp_end_sleep(struct kontend_stamp *stamp,
						    enum kontend_stretch reason, u64 now)
{
	if (!kontend_stamp_sleep(stamp, reason, now))
		return false;
	kontend_stamp_begin(stamp, KONTEND_STRETCH_WOKEN, now);
	stamp->waker = current->pid;
	return true;
}

/* The same for kontend_history_wake(), if @task idles. It has no slot in the sleeper table. */
static __always_inline bool kontend_stamp_wake(const struct task_struct *task)
{
	struct kontend_stamp *stamp;
	u64 now;

	if (unlikely(!kontend_stamp_sleeps(task, &stamp) || !stamp->least ||
		     !(READ_ONCE(task->__state) & TASK_INTERRUPTIBLE) || task->in_iowait ||
		     READ_ONCE(task->on_cpu) || !kontend_clock_read_inline(&now)))
		return false;
	return kontend_stamp_end_sleep(stamp, KONTEND_STRETCH_ASLEEP, now);
}

/* The same if @task is in @wait. */
static __always_inline bool kontend_stamp_wake_waiter(const struct task_struct *task,
						      const struct kontend_wait *wait, u64 now)
{
	struct kontend_stamp *stamp;

	return kontend_stamp_sleeps(task, &stamp) && !kontend_stamp_is_long(stamp, now) &&
	       kontend_type_in(READ_ONCE(wait->record.key.type), KONTEND_PLAIN_LOCK_TYPES) &&
	       kontend_stamp_end_sleep(stamp, KONTEND_STRETCH_LOCK_WAIT, now);
}

#endif
