// SPDX-License-Identifier: GPL-2.0-only
/*
 * While there is demand, every switch and wake-up ends a stretch of some thread. So a thread that
 * has no stamp has been in one state since the demand began, and its next event tells which.
 * Histories are written as stamps are.
 */
#include "blame/history.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "blame/chain.h"
#include "blame/stamp.h"
#include "blame/store.h"
#include "blame/track.h"
#include "describe/grace_period.h"
#include "sleeper_table.h"

#define SET_BITS 10
#define WAYS 4
#define LONG_STRETCH_NS (250 * NSEC_PER_USEC)
/* A thread whose stamp was too little has all its stretches kept for this long. */
#define FOLLOW_NS NSEC_PER_SEC
/* A stamp is enough for a thread that has at most this many stretches between two releases. */
#define STAMP_STRETCHES 4

struct history {
	u64 used;
	u64 followed; /* when its stamp was last too little */
	unsigned int nr_stretches; /* since it was last weighed */
	struct kontend_span kept_off; /* its last long wait for a CPU after a sleep, behind others */
	struct kontend_track tracks[KONTEND_NR_STRETCHES];
	struct kontend_track waits; /* by their ids in the store */
	/* A kernel thread's latest wait for a journal, and whom that blamed. */
	u64 journal_id;
	struct kontend_holder journal_holder;
};

struct set {
	pid_t tids[WAYS];
	struct history histories[WAYS] ____cacheline_aligned;
};

struct histories {
	struct kontend_stamp stamps[KONTEND_NR_STAMPS];
	struct set sets[1 << SET_BITS];
};

struct kontend_stamp __rcu *kontend_stamps __read_mostly;

static u32 long_stretch(void)
{
	return kontend_clock_from_ns(LONG_STRETCH_NS);
}

/* @task has had no event since the demand began, or since @stamp's present owner last had one. */
static noinline void claim_stamp(struct kontend_stamp *stamp, const struct task_struct *task)
{
	u64 since = max(kontend_demand(), stamp->since);

	if (stamp->tid != task->pid) {
		*stamp = (struct kontend_stamp){ .tid = task->pid, .least = long_stretch() };
		if (!task->nvcsw && !task->nivcsw && task != current)
			since = kontend_clock_read();
	}
	stamp->since = since;
	stamp->state = KONTEND_STRETCH_UNKNOWN;
}

/* Returns NULL for an idle task, and if there are no stamps. */
static __always_inline struct kontend_stamp *find_stamp(const struct task_struct *task)
{
	struct kontend_stamp *stamps = rcu_dereference_sched(kontend_stamps), *stamp;

	if (unlikely(!stamps || !task->pid))
		return NULL;
	stamp = kontend_stamp_at(stamps, task->pid);
	if (unlikely(stamp->tid != task->pid || stamp->since < kontend_demand()))
		claim_stamp(stamp, task);
	return stamp;
}

/* Returns the way that has @tid, which may have taken the place of the oldest. */
static noinline unsigned int find_way(struct set *set, pid_t tid)
{
	unsigned int way, oldest = 0;

	for (way = 0; way < WAYS; way++) {
		if (READ_ONCE(set->tids[way]) == tid)
			return way;
	}
	for (way = 1; way < WAYS; way++) {
		if (set->histories[way].used < set->histories[oldest].used)
			oldest = way;
	}
	WRITE_ONCE(set->tids[oldest], tid);
	memset(&set->histories[oldest], 0, sizeof(struct history));
	return oldest;
}

/* @stamp was found by @tid. */
static __always_inline struct history *history_of(struct kontend_stamp *stamp, pid_t tid)
{
	struct kontend_stamp *first = stamp - tid % KONTEND_NR_STAMPS;
	struct set *set = container_of(first, struct histories, stamps[0])->sets;
	unsigned int way = READ_ONCE(stamp->way) % WAYS;

	set += hash_32(tid, SET_BITS);
	if (unlikely(READ_ONCE(set->tids[way]) != tid)) {
		way = find_way(set, tid);
		WRITE_ONCE(stamp->way, way);
	}
	set->histories[way].used = stamp->since;
	return &set->histories[way];
}

static void move_sleep(struct kontend_stamp *stamp, struct history *history)
{
	kontend_track_add(&history->tracks[stamp->sleep_reason], stamp->sleep.from,
			  stamp->sleep.until, 0);
	stamp->sleep = (struct kontend_span){};
}

static __always_inline void end_stretch(struct kontend_stamp *stamp, struct history *history,
					enum kontend_stretch state, u64 end, u64 id)
{
	/* A track takes its stretches in order. */
	if (state == stamp->sleep_reason && stamp->sleep.until)
		move_sleep(stamp, history);
	kontend_track_add(&history->tracks[state], stamp->since, end, id);
	stamp->since = end;
	stamp->recorded = end;
	history->nr_stretches++;
	if (!stamp->least &&
	    kontend_clock_to_ns(kontend_clock_sub(end, history->followed)) > FOLLOW_NS)
		stamp->least = long_stretch();
}

/* @task's stretch was spent in @state, and has come to its @end. */
static noinline void add_stretch(struct kontend_stamp *stamp, const struct task_struct *task,
				 enum kontend_stretch state, u64 end)
{
	end_stretch(stamp, history_of(stamp, task->pid), state, end, 0);
}

/* Why @task, which has yet to run again, went to sleep. */
static __always_inline enum kontend_stretch reason_for_sleep(const struct task_struct *task)
{
	if (unlikely(kontend_grace_period_awaited(task)))
		return KONTEND_STRETCH_RCU;
	if (kontend_sleepers_may_have(task)) {
		const struct kontend_wait *sleep = kontend_sleepers_find_sleep(task);

		if (sleep ? READ_ONCE(sleep->record.key.type) != KONTEND_LOCK_SLEEP :
			    !!kontend_sleepers_find(task))
			return KONTEND_STRETCH_LOCK_WAIT;
	}
	return task->in_iowait ? KONTEND_STRETCH_IO : KONTEND_STRETCH_ASLEEP;
}

/* @task gets the CPU from the thread @prev, which is 0 if the CPU was idle. */
static void arrive(struct kontend_stamp *stamp, struct task_struct *task, pid_t prev, u64 now)
{
	/* A waker that keeps the CPU may have taken the lock again. */
	bool was_kept_off = prev && prev != stamp->waker;
	struct kontend_throttling throttling;
	u64 from = stamp->since;
	struct history *history;

	if (!kontend_stamp_is_long(stamp, now) && stamp->state != KONTEND_STRETCH_ASLEEP &&
	    !kontend_throttles_ended_since(from)) {
		stamp->queued = (struct kontend_span){ from, now };
		return;
	}
	history = history_of(stamp, task->pid);
	/* Its wake-up came while it was still leaving its CPU. */
	if (stamp->state == KONTEND_STRETCH_ASLEEP) {
		end_stretch(stamp, history, reason_for_sleep(task), now, 0);
		return;
	}
	if (kontend_throttles_ended_since(from) &&
	    kontend_throttles_find(task, from, &throttling)) {
		end_stretch(stamp, history, KONTEND_STRETCH_PREEMPTED, min(throttling.from, now),
			    0);
		end_stretch(stamp, history, KONTEND_STRETCH_THROTTLED, min(throttling.until, now),
			    throttling.cgroup_id);
		was_kept_off = true;
	}
	end_stretch(stamp, history, KONTEND_STRETCH_PREEMPTED, now, 0);
	if (was_kept_off && stamp->state == KONTEND_STRETCH_WOKEN)
		history->kept_off = (struct kontend_span){ from, now };
}

void kontend_history_switch(struct task_struct *prev, unsigned int prev_state,
			    struct task_struct *next)
{
	struct kontend_stamp *stamp = find_stamp(prev);
	u64 now = kontend_clock_read();

	if (stamp) {
		if (kontend_stamp_is_long(stamp, now))
			add_stretch(stamp, prev, KONTEND_STRETCH_RUNNING, now);
		kontend_stamp_begin(stamp,
				    prev_state ? KONTEND_STRETCH_ASLEEP : KONTEND_STRETCH_PREEMPTED,
				    now);
	}
	stamp = find_stamp(next);
	if (stamp) {
		arrive(stamp, next, prev->pid, now);
		kontend_stamp_begin(stamp, KONTEND_STRETCH_RUNNING, now);
	}
	if (now > READ_ONCE(kontend_demand_review_at))
		kontend_demand_review(now);
}

void kontend_history_wake(struct task_struct *task)
{
	struct kontend_stamp *stamp = find_stamp(task);
	enum kontend_stretch reason;
	u64 now;

	/* A task can be woken before it has left its CPU. */
	if (unlikely(!stamp) ||
	    (stamp->state != KONTEND_STRETCH_ASLEEP &&
	     (stamp->state != KONTEND_STRETCH_UNKNOWN || READ_ONCE(task->on_cpu))))
		return;
	reason = reason_for_sleep(task);
	now = kontend_clock_read();
	/* Most long sleeps are idling, and are no reason for a history. */
	if (reason == KONTEND_STRETCH_ASLEEP ? !stamp->least : kontend_stamp_is_long(stamp, now)) {
		add_stretch(stamp, task, reason, now);
	} else if (!kontend_stamp_sleep(stamp, reason, now)) {
		move_sleep(stamp, history_of(stamp, task->pid));
		kontend_stamp_sleep(stamp, reason, now);
	}
	kontend_stamp_begin(stamp, KONTEND_STRETCH_WOKEN, now);
	stamp->waker = current->pid;
}

/* @wait, which is in the store as @id, has come to its @end. */
void kontend_history_add_wait(const struct kontend_wait *wait, u64 end, u64 id)
{
	struct kontend_stamp *stamp = find_stamp(wait->task);
	struct history *history;

	if (unlikely(!stamp))
		return;
	history = history_of(stamp, wait->task->pid);
	kontend_track_add(&history->waits, wait->start, end, id);
	/* To the scheduler, a thread that spins for a lock is running. Most have only just woken. */
	if (wait->task == current &&
	    4 * kontend_clock_sub(end, stamp->since) >= kontend_clock_sub(end, wait->start)) {
		end_stretch(stamp, history, KONTEND_STRETCH_RUNNING, max(wait->start, stamp->since),
			    0);
		end_stretch(stamp, history, KONTEND_STRETCH_LOCK_WAIT, end, 0);
	}
	if (wait->record.key.type == KONTEND_LOCK_JOURNAL && (wait->task->flags & PF_KTHREAD)) {
		history->journal_id = id;
		history->journal_holder = wait->holder;
	}
}

/* Was @wait, which has come to its @end, mostly a wait for a CPU after it had been woken? */
bool kontend_history_was_queued(const struct kontend_wait *wait, u64 end)
{
	struct kontend_stamp *stamp = find_stamp(wait->task);

	return stamp && stamp->recorded > wait->start &&
	       4 * kontend_span_since(history_of(stamp, wait->task->pid)->kept_off, wait->start) >
		       3 * kontend_clock_sub(end, wait->start);
}

/* Tracks forget, so a state must be known to have had a third of the time. */
static noinline enum kontend_stretch weigh_states(struct kontend_stamp *stamp,
						  struct kontend_holder *holder, u64 from, u64 now)
{
	struct history *history = history_of(stamp, current->pid);
	enum kontend_stretch state, chosen = KONTEND_STRETCH_UNKNOWN;
	u64 window = kontend_clock_sub(now, from), most = window / 3, id = 0;

	for (state = 0; state < KONTEND_NR_STRETCHES; state++) {
		const struct kontend_track *track = &history->tracks[state];
		u64 ticks = state == stamp->sleep_reason ? kontend_span_since(stamp->sleep, from) :
							   0;

		if (state == KONTEND_STRETCH_RUNNING)
			ticks += kontend_clock_sub(now, stamp->since);
		if (state == KONTEND_STRETCH_PREEMPTED)
			ticks += kontend_span_since(stamp->queued, from);
		if (track->runs[0].end > from)
			ticks += kontend_track_sum(track, from, &id);
		if (ticks > most) {
			most = ticks;
			chosen = state;
			holder->cause_id = state == KONTEND_STRETCH_THROTTLED ? id : 0;
		}
	}
	if (stamp->least ? chosen == KONTEND_STRETCH_UNKNOWN && window >= stamp->least :
			   history->nr_stretches > STAMP_STRETCHES) {
		history->followed = now;
		stamp->least = 0;
	}
	history->nr_stretches = 0;
	return chosen;
}

static noinline void find_wait(struct kontend_stamp *stamp, struct kontend_holder *holder, u64 from)
{
	u64 id;

	kontend_chain_is_needed();
	if (kontend_track_sum(&history_of(stamp, current->pid)->waits, from, &id))
		holder->cause_id = kontend_store_keep(id);
}

void __kontend_history_judge(struct kontend_holder *holder, u64 from, u64 now)
{
	struct kontend_stamp *stamp = kontend_demand() ? find_stamp(current) : NULL;
	enum kontend_stretch state = KONTEND_STRETCH_UNKNOWN;

	if (stamp) {
		state = kontend_stamp_weigh(stamp, from, now);
		if (state == KONTEND_STRETCH_UNKNOWN)
			state = weigh_states(stamp, holder, from, now);
	}
	holder->state = kontend_holder_states[state];
	if (state == KONTEND_STRETCH_LOCK_WAIT)
		find_wait(stamp, holder, from);
}

/*
 * @holder is the current task, and wakes a journal's waiter. If it is the commit thread, and mostly
 * waited for an open handle, make it the owner of that handle.
 */
void kontend_history_pass_on(struct kontend_holder *holder)
{
	struct kontend_stamp *stamp = holder->state == KONTEND_HOLDER_LOCK_WAIT &&
						      holder->cause_id ?
					      find_stamp(current) :
					      NULL;
	const struct history *history;

	if (!stamp)
		return;
	history = history_of(stamp, current->pid);
	if (history->journal_id == holder->cause_id && history->journal_holder.task.tid)
		*holder = history->journal_holder;
}

size_t kontend_histories_bytes(void)
{
	return PAGE_ALIGN(sizeof(struct histories));
}

/* The caller serialises this and the next. */
int kontend_histories_alloc(void)
{
	struct histories *all = vzalloc(kontend_histories_bytes());

	if (!all)
		return -ENOMEM;
	rcu_assign_pointer(kontend_stamps, &all->stamps[0]);
	return 0;
}

/* The ledgers are gone. */
void kontend_histories_free(void)
{
	struct kontend_stamp *first = rcu_replace_pointer(kontend_stamps, NULL, true);

	synchronize_rcu();
	kontend_demand_reset();
	vfree(container_of(first, struct histories, stamps[0]));
}
