// SPDX-License-Identifier: GPL-2.0-only
/*
 * While there is demand, every switch and wake-up ends a stretch of some thread's history. So a
 * thread that has none has been in one state since the demand began, and its next event tells which.
 *
 * The scheduler orders the writers of a history. One that is taken for another thread meanwhile can
 * get a wrong time, and no worse.
 */
#include "blame/history.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "blame/demand.h"
#include "blame/store.h"
#include "blame/track.h"
#include "clock.h"
#include "describe/grace_period.h"
#include "describe/throttles.h"
#include "sleeper_table.h"

#define SET_BITS 10
#define WAYS 4

enum {
	RUNNING,
	PREEMPTED,
	ASLEEP,
	IO,
	LOCK_WAIT,
	THROTTLED,
	GRACE_PERIOD,
	NR_STATES,
	UNKNOWN = NR_STATES,
};

static const u8 holder_states[] = {
	[RUNNING] = KONTEND_HOLDER_RUNNING,	[PREEMPTED] = KONTEND_HOLDER_PREEMPTED,
	[ASLEEP] = KONTEND_HOLDER_ASLEEP,	[IO] = KONTEND_HOLDER_IO,
	[LOCK_WAIT] = KONTEND_HOLDER_LOCK_WAIT, [THROTTLED] = KONTEND_HOLDER_THROTTLED,
	[GRACE_PERIOD] = KONTEND_HOLDER_RCU,	[UNKNOWN] = KONTEND_HOLDER_UNKNOWN,
};

struct history {
	u64 since; /* when the stretch at hand began */
	unsigned int state; /* RUNNING, PREEMPTED, ASLEEP or UNKNOWN; its end may tell more */
	bool has_slept; /* since it last ran */
	pid_t waker;
	/* After its last sleep it waited this long behind other threads, and then ran. */
	u64 queued;
	u64 resumed;
	struct kontend_track tracks[NR_STATES];
	struct kontend_track waits; /* by their ids in the store */
	/* A kernel thread's latest wait for a journal, and whom that blamed. */
	u64 journal_id;
	struct kontend_holder journal_holder;
};

struct set {
	pid_t tids[WAYS];
	u64 forgotten; /* no thread that lost its history here had an event after this */
	struct history histories[WAYS] ____cacheline_aligned;
};

static struct set __rcu *sets __read_mostly;

static noinline struct history *replace_oldest(struct set *set, const struct task_struct *task)
{
	u64 since = max(kontend_demand(), READ_ONCE(set->forgotten));
	unsigned int way, oldest = 0;
	struct history *history;

	for (way = 1; way < WAYS; way++) {
		if (set->histories[way].since < set->histories[oldest].since)
			oldest = way;
	}
	history = &set->histories[oldest];
	WRITE_ONCE(set->forgotten, max(since, history->since));
	WRITE_ONCE(set->tids[oldest], task->pid);
	memset(history, 0, sizeof(*history));
	history->since = task->nvcsw || task->nivcsw || task == current ? since :
									  kontend_clock_read();
	history->state = UNKNOWN;
	return history;
}

/* @task is no idle task. */
static __always_inline struct history *history_of(struct set *all, const struct task_struct *task)
{
	struct set *set = &all[hash_32(task->pid, SET_BITS)];
	struct history *history = set->histories;
	u64 began = kontend_demand();
	unsigned int way;

	for (way = 0; READ_ONCE(set->tids[way]) != task->pid; history++) {
		if (unlikely(++way == WAYS))
			return replace_oldest(set, task);
	}
	if (history->since < began) {
		history->since = began;
		history->state = UNKNOWN;
		history->has_slept = false;
	}
	return history;
}

static __always_inline void end_stretch(struct history *history, unsigned int state, u64 end,
					u64 id)
{
	kontend_track_add(&history->tracks[state], history->since, end, id);
	history->since = end;
}

/* Why @task, which has yet to run again, went to sleep. */
static unsigned int reason_for_sleep(const struct task_struct *task)
{
	const struct kontend_wait *sleep;

	if (unlikely(kontend_grace_period_awaited(task)))
		return GRACE_PERIOD;
	if (kontend_sleepers_may_have(task)) {
		sleep = kontend_sleepers_find_sleep(task);
		if (sleep ? READ_ONCE(sleep->record.key.type) != KONTEND_LOCK_SLEEP :
			    !!kontend_sleepers_find(task))
			return LOCK_WAIT;
	}
	return task->in_iowait ? IO : ASLEEP;
}

static noinline bool end_throttling(struct history *history, struct task_struct *task, u64 now)
{
	struct kontend_throttling throttling;

	if (!kontend_throttles_find(task, history->since, &throttling))
		return false;
	end_stretch(history, PREEMPTED, min(throttling.from, now), 0);
	end_stretch(history, THROTTLED, min(throttling.until, now), throttling.cgroup_id);
	return true;
}

/* @task gets the CPU from the thread @prev, which is 0 if the CPU was idle. */
static __always_inline void arrive(struct history *history, struct task_struct *task, pid_t prev,
				   u64 now)
{
	/* A waker that keeps the CPU may have taken the lock again. */
	bool was_kept_off = prev && prev != history->waker;
	u64 woken = history->state == ASLEEP ? now : history->since;

	/* Its wake-up came while it was still leaving its CPU. */
	if (unlikely(history->state == ASLEEP))
		end_stretch(history, reason_for_sleep(task), now, 0);
	else if (unlikely(kontend_throttles_ended_since(history->since)))
		was_kept_off |= end_throttling(history, task, now);
	end_stretch(history, PREEMPTED, now, 0);
	history->state = RUNNING;
	if (history->has_slept) {
		history->queued = was_kept_off ? kontend_clock_sub(now, woken) : 0;
		history->resumed = now;
	}
}

void kontend_history_switch(struct task_struct *prev, bool prev_sleeps, struct task_struct *next)
{
	struct set *all = rcu_dereference_sched(sets);
	u64 now = kontend_clock_read();
	struct history *history;

	if (unlikely(!all))
		return;
	if (prev->pid) {
		history = history_of(all, prev);
		end_stretch(history, RUNNING, now, 0);
		history->state = prev_sleeps ? ASLEEP : PREEMPTED;
		history->has_slept = prev_sleeps;
	}
	if (next->pid)
		arrive(history_of(all, next), next, prev->pid, now);
	if (unlikely(now > READ_ONCE(kontend_demand_review_at)))
		kontend_demand_review(now);
}

void kontend_history_wake(struct task_struct *task)
{
	struct set *all = rcu_dereference_sched(sets);
	struct history *history;

	if (unlikely(!all))
		return;
	history = history_of(all, task);
	/* A task can be woken before it has left its CPU. */
	if (history->state != ASLEEP && (history->state != UNKNOWN || READ_ONCE(task->on_cpu)))
		return;
	end_stretch(history, reason_for_sleep(task), kontend_clock_read(), 0);
	history->state = PREEMPTED;
	history->has_slept = true;
	history->waker = current->pid;
}

/* @wait, which is in the store as @id, has come to its @end. */
void kontend_history_add_wait(const struct kontend_wait *wait, u64 end, u64 id)
{
	struct set *all = rcu_dereference_sched(sets);
	struct history *history;

	if (unlikely(!all))
		return;
	history = history_of(all, wait->task);
	kontend_track_add(&history->waits, wait->start, end, id);
	/* To the scheduler, a thread that spins for a lock is running. */
	if (wait->task == current) {
		end_stretch(history, RUNNING, max(wait->start, history->since), 0);
		end_stretch(history, LOCK_WAIT, end, 0);
	}
	if (wait->record.key.type == KONTEND_LOCK_JOURNAL && (wait->task->flags & PF_KTHREAD)) {
		history->journal_id = id;
		history->journal_holder = wait->holder;
	}
}

/* Was @wait, which has come to its @end, mostly a wait for a CPU after it had been woken? */
bool kontend_history_was_queued(const struct kontend_wait *wait, u64 end)
{
	struct set *all = rcu_dereference_sched(sets);
	const struct history *history;

	if (unlikely(!all))
		return false;
	history = history_of(all, wait->task);
	return history->resumed > wait->start &&
	       4 * history->queued > 3 * kontend_clock_sub(end, wait->start);
}

/* Tracks forget, so a state must be known to have had a third of the time. */
static noinline void weigh_states(const struct history *history, struct kontend_holder *holder,
				  u64 from, u64 now)
{
	u64 most = kontend_clock_sub(now, from) / 3, id = 0;
	unsigned int state, chosen = UNKNOWN;

	for (state = 0; state < NR_STATES; state++) {
		const struct kontend_track *track = &history->tracks[state];
		u64 ticks = state == RUNNING ? kontend_clock_sub(now, history->since) : 0;

		if (track->runs[0].end > from)
			ticks += kontend_track_sum(track, from, &id);
		if (ticks > most) {
			most = ticks;
			chosen = state;
			holder->cgroup_id = state == THROTTLED ? id : 0;
		}
	}
	holder->state = holder_states[chosen];
	if (chosen == LOCK_WAIT && kontend_track_sum(&history->waits, from, &id) &&
	    kontend_store_keep(id))
		holder->wait_id = id;
}

/*
 * Set @holder's state, and the ids that go with it, to what the current task mostly did between
 * the ticks @from and @now. Runs inside the guard, while a recorder blames.
 */
void kontend_history_judge(struct kontend_holder *holder, u64 from, u64 now)
{
	struct set *all = rcu_dereference_sched(sets);
	const struct history *history;

	holder->state = KONTEND_HOLDER_UNKNOWN;
	holder->wait_id = 0;
	holder->cgroup_id = 0;
	if (unlikely(!all || !kontend_demand() || !current->pid))
		return;
	history = history_of(all, current);
	if (2 * kontend_clock_sub(now, history->since) >= kontend_clock_sub(now, from))
		holder->state = KONTEND_HOLDER_RUNNING;
	else
		weigh_states(history, holder, from, now);
}

/*
 * @holder is the current task, and wakes a journal's waiter. If it is the commit thread, and mostly
 * waited for an open handle, make it the owner of that handle.
 */
void kontend_history_pass_on(struct kontend_holder *holder)
{
	struct set *all = rcu_dereference_sched(sets);
	const struct history *history;

	if (!all || !holder->wait_id)
		return;
	history = history_of(all, current);
	if (history->journal_id == holder->wait_id && history->journal_holder.task.tid)
		*holder = history->journal_holder;
}

size_t kontend_histories_bytes(void)
{
	return PAGE_ALIGN(sizeof(struct set) << SET_BITS);
}

/* The caller serialises this and the next. */
int kontend_histories_alloc(void)
{
	struct set *all = vzalloc(kontend_histories_bytes());

	rcu_assign_pointer(sets, all);
	return all ? 0 : -ENOMEM;
}

/* The ledgers are gone. */
void kontend_histories_free(void)
{
	struct set *all = rcu_replace_pointer(sets, NULL, true);

	synchronize_rcu();
	kontend_demand_reset();
	vfree(all);
}
