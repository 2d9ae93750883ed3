// SPDX-License-Identifier: GPL-2.0-only
#include "timing/traced.h"

#include <linux/sched/task_stack.h>

#include "compat.h"
#include "describe/holder.h"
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

static void begin_phase(struct kontend_wait *wait, bool spinning)
{
	wait->spinning = spinning;
	wait->queued_mark = queued_mark();
}

/* Returns the ticks waited up to @now, and adds a mutex's spinning phase to @wait->spun. */
static u64 end_phase(struct kontend_wait *wait, u64 now)
{
	u64 net = kontend_clock_sub(kontend_clock_sub(now, wait->start), wait->nested);

	if (wait->spinning)
		add_spinning(wait, kontend_clock_sub(net, wait->phase_start));
	wait->phase_start = net;
	return net;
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

/*
 * Is this a later phase of a mutex wait whose start was not timed? The first phase always spins,
 * and has no waiter queued from this task's stack.
 */
static bool is_later_phase(const void *lock, bool spinning)
{
	return !spinning || object_is_on_stack(kontend_mutex_first_waiter(lock));
}

void kontend_traced_begin(const void *lock, unsigned int type, bool spinning,
			  const struct kontend_origin *origin)
{
	struct kontend_wait *outer, *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags))) {
		kontend_miss();
		return;
	}

	outer = kontend_sleepers_find(current);
	if (outer && inside_rt_rwlock(outer, lock))
		goto leave;

	/* A mutex begins again whenever it turns from spinning to sleeping, or back. */
	if (type == KONTEND_LOCK_MUTEX) {
		if (outer && outer->record.key.lock == (unsigned long)lock) {
			end_phase(outer, kontend_clock_read());
			begin_phase(outer, spinning);
			goto leave;
		}
		if (is_later_phase(lock, spinning))
			goto leave;
	}

	wait = kontend_sleepers_push((unsigned long)current, outer);
	if (unlikely(!wait)) {
		kontend_miss();
		goto leave;
	}
	begin_phase(wait, spinning);
	wait->phase_start = 0;
	wait->spun = 0;
	wait->queued_ns = 0;
	wait->owned_lock = kontend_holder_is_current(lock, type);
	wait->totals_index = type;
	kontend_wait_open(wait, lock, type, origin, kontend_dispatch_recorders(type));
leave:
	kontend_guard_leave(flags);
}

static void end_wait(struct kontend_wait *wait, int result)
{
	u64 end = kontend_clock_read(), spin_ns;

	wait->record.header.time = end;
	wait->record.result = result;
	WRITE_ONCE(wait->open_id, 0);
	wait->record.wait_ns = kontend_clock_to_ns(end_phase(wait, end));
	spin_ns = kontend_clock_sub(kontend_clock_to_ns(wait->spun), wait->queued_ns);
	wait->record.spin_ns = min(spin_ns, wait->record.wait_ns);
	if (wait->outer)
		wait->outer->nested += kontend_clock_sub(end, wait->start);
	kontend_wait_count(wait, false, true);
	kontend_sleepers_pop(wait);
}

/* An end whose beginning was not timed is ignored. */
void kontend_traced_end(const void *lock, int result)
{
	struct kontend_wait *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	wait = kontend_sleepers_find(current);
	if (wait && wait->record.key.lock == (unsigned long)lock)
		end_wait(wait, result);
	kontend_guard_leave(flags);
}
