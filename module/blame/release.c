// SPDX-License-Identifier: GPL-2.0-only
#include "blame/release.h"

#include <linux/sched/signal.h>

#include "blame/credit.h"
#include "blame/demand.h"
#include "blame/history.h"
#include "blame/holder_stack.h"
#include "blame/older.h"
#include "blame/stamp.h"
#include "describe/known_stacks.h"
#include "describe/sleep_kernel.h"
#include "guard.h"
#include "recorder/dispatch.h"
#include "recorder/holds.h"
#include "sleeper_table.h"

/* The waiters of these are also woken when nobody lets go. */
#define DOUBTFUL_TYPES \
	(BIT(KONTEND_LOCK_PERCPU_RWSEM_WRITE) | BIT(KONTEND_LOCK_FILE) | BIT(KONTEND_LOCK_FD_TABLE))
/* A kernel thread can let go of these for another thread, or for a device. */
#define HANDED_ON_TYPES \
	(BIT(KONTEND_LOCK_JOURNAL) | BIT(KONTEND_LOCK_FOLIO) | BIT(KONTEND_LOCK_BIT))

/* On the stack these would be cleared and guarded for each release. */
struct scratch {
	struct kontend_release release;
	struct kontend_holder holder;
};

static DEFINE_PER_CPU(struct scratch, scratches);

/* Does the current task wake @wait for some other reason than having had its lock? */
static noinline bool is_no_release(const struct kontend_wait *wait, unsigned int type)
{
	switch (type) {
	case KONTEND_LOCK_PERCPU_RWSEM_WRITE:
		/* Each reader wakes the writer, even one that is turned away. The last one counts. */
		return kontend_percpu_rwsem_has_readers(READ_ONCE(wait->record.key.lock));
	case KONTEND_LOCK_FILE:
		/* A waiter that a signal interrupts wakes those that have queued behind it. */
		return task_sigpending(current) && !(current->flags & PF_EXITING);
	case KONTEND_LOCK_FD_TABLE:
		/* The thread that grows the table waits for RCU's own threads. */
		return current->flags & PF_KTHREAD;
	default:
		return false;
	}
}

/* An rwsem's waiters wake each other, a writer even before it counts as queued. */
static __always_inline bool is_fellow_waiter(const struct kontend_release *release)
{
	const struct kontend_wait *own = kontend_sleepers_find(current);

	return unlikely(own) && own->record.key.lock == release->identity;
}

/* Under a lock in an application's memory, the kernel's frames are those of a system call alone. */
static __always_inline u64 save_stack(const struct kontend_key *key, unsigned int type,
				      const struct kontend_origin *origin, u64 held_ticks)
{
	bool is_kernel_lock = kontend_type_in(type, KONTEND_KERNEL_TYPES);

	if (!is_kernel_lock && READ_ONCE(key->class_kind) >= KONTEND_CLASS_PRIVATE &&
	    kontend_task_is_application(current))
		origin = NULL;
	/* A hint that is torn only makes the stack slower to find. */
	return kontend_holder_stack_save(origin, data_race(kontend_stack_hint(key)), is_kernel_lock,
					 held_ticks);
}

/* Correct the @holder of a lock of @type. Returns false if it is nobody. */
static noinline bool correct_holder(struct kontend_holder *holder, unsigned int type)
{
	if (type == KONTEND_LOCK_JOURNAL)
		kontend_history_pass_on(holder);
	/* A kernel thread that slept until a read was done unlocks its folio, and never had it. */
	if (holder->state != KONTEND_HOLDER_ASLEEP || !(current->flags & PF_KTHREAD) ||
	    (type != KONTEND_LOCK_FOLIO && type != KONTEND_LOCK_BIT))
		return true;
	*holder = (struct kontend_holder){};
	return false;
}

/* Credit the holders before the current task, if @release's ledger did not see them let go. */
static noinline void inherit(struct kontend_release *release, u64 kin)
{
	struct kontend_turn turn;

	if (READ_ONCE(kontend_older_ended) > release->since &&
	    kontend_older_find(release->wait, &turn))
		kontend_credit_turn(release, &turn);
	if (kin && kontend_turn_find(kin, &turn) && turn.identity != release->identity)
		kontend_credit_turn(release, &turn);
}

static __always_inline void release_lock(struct kontend_wait *wait, struct scratch *scratch,
					 const struct kontend_origin *origin, u64 now)
{
	/* The ledger vouches for this id afterwards. Pairs with the barrier that begins a wait. */
	u64 id = smp_load_acquire(&wait->id), kin = READ_ONCE(wait->claim.kin);
	unsigned int type = READ_ONCE(wait->record.key.type);
	struct kontend_release *release = &scratch->release;
	struct kontend_holder *holder = &scratch->holder;
	struct kontend_hold hold;

	if (is_fellow_waiter(release) ||
	    (unlikely(kontend_type_in(type, DOUBTFUL_TYPES)) && is_no_release(wait, type)) ||
	    kontend_credit_wakes_more(release, now))
		return;
	if (unlikely(kin || READ_ONCE(kontend_older_ended) > release->since))
		inherit(release, kin);
	kontend_task_describe(&holder->task, current);
	kontend_history_judge(holder, release->since, now);
	holder->stack_id =
		save_stack(&wait->record.key, type, origin, kontend_clock_sub(now, release->since));
	if (unlikely(kontend_type_in(type, HANDED_ON_TYPES)) && !correct_holder(holder, type)) {
		kontend_credit_holder(release, holder, now);
		return;
	}
	hold = kontend_credit_holder(release, holder, now);
	/* After a release that this ledger did not see, its waiter's arrival dates no hold. */
	if (unlikely(kin) && kontend_turn_release(kin, now) > release->since && !hold.is_exact)
		return;
	kontend_dispatch_hold(wait, id, holder, hold);
}

/*
 * The current task is waking @task from the frame @origin. Unless that is itself, it holds the
 * pi_lock with interrupts off.
 */
void kontend_release_wakes(struct task_struct *task, struct kontend_origin origin)
{
	struct kontend_wait *wait = kontend_sleepers_find(task) ?:
								  kontend_sleepers_find_sleep(task);
	u64 now = kontend_clock_read();
	struct scratch *scratch;

	if (kontend_demand() && !(wait && kontend_stamp_wake_waiter(task, wait, now)))
		kontend_history_wake(task);
	if (task == current || unlikely(signal_pending_state(READ_ONCE(task->__state), task)) ||
	    !kontend_dispatch_blamers())
		return;
	lockdep_assert_irqs_disabled();
	if (unlikely(!__kontend_guard_enter()))
		return;
	scratch = raw_cpu_ptr(&scratches);
	if (likely(wait && kontend_credit_begin(&scratch->release, wait))) {
		if (likely(READ_ONCE(wait->task) == task))
			release_lock(wait, scratch, &origin, now);
	} else if (kontend_demand() && kontend_older_sleeps(task)) {
		kontend_older_wake(task, wait, &origin);
	}
	__kontend_guard_leave();
}
