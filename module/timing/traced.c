// SPDX-License-Identifier: GPL-2.0-only
#include "timing/traced.h"

#include <linux/sched/task_stack.h>

#include "abandoned.h"
#include "blame/older.h"
#include "blame/spinners.h"
#include "compat.h"
#include "describe/holder.h"
#include "describe/lock_text.h"
#include "guard.h"
#include "sleeper_table.h"
#include "timing/pairing.h"

/*
 * A spinner that must give up its CPU does so before the kernel reports its next phase. This count
 * of the scheduler's grows when that happens.
 */
static u64 queued_mark(void)
{
#ifdef CONFIG_SCHED_INFO
	return current->sched_info.run_delay;
#else
	return current->nivcsw + current->nvcsw;
#endif
}

/* Is @wait, of @type, an rwsem's writer that has slept since this phase began? */
static __always_inline bool has_slept(const struct kontend_wait *wait, unsigned int type)
{
	return type == KONTEND_LOCK_RWSEM_WRITE && wait->sleeps != current->nvcsw;
}

/* Nothing reports that such a writer stopped spinning, but the scheduler knows how long it ran. */
static void add_spinning_before_sleep(struct kontend_wait *wait, u64 ticks)
{
	u64 ran_ns = kontend_clock_sub(current->se.sum_exec_runtime, wait->ran_ns);

	wait->queued_ns += kontend_clock_sub(kontend_clock_to_ns(ticks), ran_ns);
	wait->spun += ticks;
}

/* The run delay includes throttled time. Without it, a phase that lost its CPU is no spinning. */
static void add_spinning(struct kontend_wait *wait, u64 ticks)
{
	u64 queued = queued_mark() - wait->queued_mark;

	if (IS_ENABLED(CONFIG_SCHED_INFO))
		wait->queued_ns += queued;
	else if (queued)
		return;
	wait->spun += ticks;
}

/* A wait that no recorder wants joins too, since its waker may have kept others waiting. */
static __always_inline void join_sleepers(struct kontend_wait *wait, u64 now)
{
	if (unlikely(wait->claim.spins))
		kontend_spinners_quit(wait);
	if (!wait->claim.joined && kontend_dispatch_blamers())
		kontend_ledger_join_traced(wait, now);
}

/* Where the @type of these three is a constant, an rwsem's writer costs other waits nothing. */
static __always_inline void begin_phase(struct kontend_wait *wait, unsigned int type, bool spinning)
{
	wait->spinning = spinning;
	if (spinning)
		wait->queued_mark = queued_mark();
	if (type == KONTEND_LOCK_RWSEM_WRITE)
		wait->sleeps = current->nvcsw;
}

/* Returns the ticks waited up to @now, and adds a spinning phase to @wait->spun. */
static __always_inline u64 end_phase(struct kontend_wait *wait, unsigned int type, u64 now)
{
	u64 net = kontend_clock_sub(now, wait->start + wait->nested);

	if (!wait->spinning)
		return net;
	if (unlikely(has_slept(wait, type)))
		add_spinning_before_sleep(wait, kontend_clock_sub(net, wait->phase_start));
	else
		add_spinning(wait, kontend_clock_sub(net, wait->phase_start));
	return net;
}

static __always_inline void change_phase(struct kontend_wait *wait, unsigned int type,
					 bool spinning)
{
	u64 now = kontend_clock_read();

	wait->phase_start = end_phase(wait, type, now);
	begin_phase(wait, type, spinning);
	if (!spinning)
		join_sleepers(wait, now);
	else
		kontend_ledger_retry(wait, now);
}

/* With PREEMPT_RT a reader queues on an rt-mutex inside the lock, as part of the same wait. */
static bool inside_rt_rwlock(const struct kontend_wait *outer, const void *lock)
{
#ifdef CONFIG_PREEMPT_RT
	return outer->record.key.type == KONTEND_LOCK_RWSEM_READ &&
	       (unsigned long)lock == outer->record.key.lock + offsetof(struct rwbase_rt, rtmutex);
#else
	return false;
#endif
}

/* Returns NULL if no slot is free. */
static __always_inline struct kontend_wait *open_wait(const void *lock, unsigned int type,
						      bool spinning,
						      const struct kontend_origin *origin,
						      struct kontend_wait *outer)
{
	struct kontend_wait *wait = kontend_sleepers_push(current, 0, outer);

	if (unlikely(!wait))
		return NULL;
	begin_phase(wait, type, spinning);
	wait->phase_start = 0;
	wait->spun = 0;
	wait->queued_ns = 0;
	wait->owner_field = (unsigned long)lock + kontend_owner_offset(type);
	if (unlikely(kontend_holder_is_current(lock, type)))
		WRITE_ONCE(wait->owner_field, 0);
	wait->totals_index = type;
	wait->claim.joined = 0;
	wait->claim.spins = false;
	kontend_wait_open(wait, lock, type, origin, kontend_dispatch_recorders(type), false);
	if (unlikely(!wait->recorders) && kontend_dispatch_blamers())
		kontend_chain_describe(wait, origin);
	if (spinning)
		kontend_spinners_join(wait);
	else
		join_sleepers(wait, wait->start);
	return wait;
}

/* A writer that queues is behind whoever has the lock now, if anybody does. */
static noinline void queue_writer(struct kontend_wait *wait)
{
	struct kontend_key key = wait->record.key;

	kontend_wait_set_queued(wait);
	change_phase(wait, KONTEND_LOCK_RWSEM_WRITE, false);
	if (!wait->recorders)
		return;
	kontend_holder_describe(&key, key.type);
	if (key.holder_state != KONTEND_HOLDER_UNKNOWN) {
		wait->record.key.holder = key.holder;
		wait->record.key.holder_state = key.holder_state;
	}
}

/* This is for all types but a mutex. */
void kontend_traced_begin(const void *lock, unsigned int type, const struct kontend_origin *origin)
{
	struct kontend_wait *outer;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags))) {
		kontend_miss();
		return;
	}

	outer = kontend_sleepers_find(current);
	if (outer && inside_rt_rwlock(outer, lock))
		goto leave;

	if (outer && outer->unqueued_mark) {
		if (type == KONTEND_LOCK_RWSEM_WRITE &&
		    outer->record.key.lock == (unsigned long)lock) {
			queue_writer(outer);
			goto leave;
		}
		kontend_wait_abandon(outer);
		outer = NULL;
	}

	if (unlikely(!open_wait(lock, type, false, origin, outer)))
		kontend_miss();
leave:
	kontend_guard_leave(flags);
}

/* A mutex's wait begins with spinning, and can go back to that each time that it has slept. */
void kontend_traced_mutex_spins(const void *lock, struct kontend_origin origin)
{
	struct kontend_wait *outer;
	unsigned long flags;

	kontend_skip_tracepoint(&origin);
	if (unlikely(!kontend_in_thread() || !kontend_guard_enter(&flags))) {
		kontend_miss();
		return;
	}
	outer = kontend_sleepers_find(current);
	if (unlikely(outer) && outer->unqueued_mark) {
		kontend_wait_abandon(outer);
		outer = NULL;
	}
	if (unlikely(outer) && outer->record.key.lock == (unsigned long)lock) {
		change_phase(outer, KONTEND_LOCK_MUTEX, true);
		goto leave;
	}
	/* A waiter on this task's stack shows a later phase of a wait whose start was not timed. */
	if (unlikely(object_is_on_stack(kontend_mutex_first_waiter(lock))))
		goto leave;
	if (unlikely(!open_wait(lock, KONTEND_LOCK_MUTEX, true, &origin, outer)))
		kontend_miss();
leave:
	kontend_guard_leave(flags);
}

void kontend_traced_mutex_sleeps(const void *lock)
{
	struct kontend_wait *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	wait = kontend_sleepers_find_queued(current);
	if (likely(wait && wait->record.key.lock == (unsigned long)lock))
		change_phase(wait, KONTEND_LOCK_MUTEX, false);
	kontend_guard_leave(flags);
}

static __always_inline void end_wait(struct kontend_wait *wait, int result)
{
	u64 end = kontend_clock_read(), spin_ns;

	wait->record.header.time = end;
	wait->record.result = result;
	WRITE_ONCE(wait->open_id, 0);
	wait->record.wait_ns = kontend_clock_to_ns(end_phase(wait, wait->record.key.type, end));
	spin_ns = kontend_clock_sub(kontend_clock_to_ns(wait->spun), wait->queued_ns);
	wait->record.spin_ns = min(spin_ns, wait->record.wait_ns);
	if (unlikely(wait->outer))
		wait->outer->nested += kontend_clock_sub(end, wait->start);
	if (!wait->claim.joined || wait->claim.spins) {
		kontend_spinners_tally(wait);
		kontend_spinners_end(wait);
	}
	kontend_wait_blame(wait, end);
	kontend_wait_count(wait, false, true);
	kontend_sleepers_pop(wait);
}

/* An end whose beginning was not timed is not counted. */
void kontend_traced_end(const void *lock, int result)
{
	struct kontend_wait *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	wait = kontend_sleepers_find_queued(current);
	if (likely(wait && wait->record.key.lock == (unsigned long)lock))
		end_wait(wait, result);
	else if (!kontend_sleepers_find(current) && !result && kontend_demand() &&
		 kontend_dispatch_blamers())
		kontend_older_acquired((unsigned long)lock);
	kontend_guard_leave(flags);
}

/*
 * The current task is about to spin for @sem. If this opens no wait, the tracepoint times the
 * writer from when it queues, or counts the miss.
 */
void kontend_traced_begin_unqueued(const void *sem, const struct kontend_origin *origin)
{
	struct kontend_wait *wait;
	unsigned long flags;

	/* A writer that is the owner already could not be told from one that has won. */
	if (kontend_holder_is_current(sem, KONTEND_LOCK_RWSEM_WRITE) ||
	    unlikely(!kontend_guard_enter(&flags)))
		return;
	wait = kontend_sleepers_find(current);
	if (unlikely(wait)) {
		if (!wait->unqueued_mark)
			goto leave;
		kontend_wait_abandon(wait);
	}
	wait = open_wait(sem, KONTEND_LOCK_RWSEM_WRITE, true, origin, NULL);
	if (likely(wait))
		kontend_wait_set_unqueued(wait);
leave:
	kontend_guard_leave(flags);
}

/*
 * The current task leaves the spinners of @sem, which need be no rwsem, and may have won it.
 * Preemption is off.
 */
void kontend_traced_stop_spinning(const void *sem)
{
	struct kontend_wait *wait = kontend_sleepers_find(current);
	unsigned long flags;

	if (!wait || !wait->unqueued_mark || wait->record.key.lock != (unsigned long)sem ||
	    !kontend_holder_is_current(sem, KONTEND_LOCK_RWSEM_WRITE) ||
	    unlikely(!kontend_guard_enter(&flags)))
		return;
	end_wait(wait, 0);
	kontend_guard_leave(flags);
}

static noinline void spin_again(struct kontend_wait *wait)
{
	bool slept = has_slept(wait, KONTEND_LOCK_RWSEM_WRITE);
	unsigned long flags;

	if ((wait->spinning && !slept) || unlikely(!kontend_guard_enter(&flags)))
		return;
	change_phase(wait, KONTEND_LOCK_RWSEM_WRITE, true);
	/* The scheduler's sum lags, except in a task that has just woken. */
	wait->ran_ns = slept ? current->se.sum_exec_runtime : S64_MAX;
	kontend_guard_leave(flags);
}

/*
 * The current task spins on an rwsem's owner. A queued writer does so once it is due the lock. An
 * unqueued one comes here in every turn of its loop, and is spinning already.
 */
void kontend_traced_spin_again(void)
{
	struct kontend_wait *wait = kontend_sleepers_find_queued(current);

	if (wait && wait->record.key.type == KONTEND_LOCK_RWSEM_WRITE)
		spin_again(wait);
}
