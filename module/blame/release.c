// SPDX-License-Identifier: GPL-2.0-only
#include "blame/release.h"

#include <linux/sched/signal.h>

#include "blame/demand.h"
#include "blame/history.h"
#include "blame/holder_stack.h"
#include "blame/ledger.h"
#include "blame/older.h"
#include "describe/sleep_kernel.h"
#include "guard.h"
#include "recorder/dispatch.h"
#include "recorder/holds.h"
#include "sleeper_table.h"

/* Does the current task wake this waiter for some other reason than having had its lock? */
static bool is_no_release(const struct kontend_release *release)
{
	const struct kontend_wait *own = kontend_sleepers_find(current);

	/* An rwsem's waiters wake each other. */
	if (unlikely(own) && own->record.key.lock == release->identity)
		return true;
	switch (READ_ONCE(release->wait->record.key.type)) {
	case KONTEND_LOCK_PERCPU_RWSEM_WRITE:
		/* Each reader wakes the writer, even one that is turned away. The last one counts. */
		return kontend_percpu_rwsem_has_readers(READ_ONCE(release->wait->record.key.lock));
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

/* Under a lock in an application's memory, the kernel's frames are those of a system call alone. */
static bool needs_kernel_frames(const struct kontend_wait *wait)
{
	return kontend_type_in(READ_ONCE(wait->record.key.type), KONTEND_KERNEL_TYPES) ||
	       READ_ONCE(wait->record.key.class_kind) < KONTEND_CLASS_PRIVATE ||
	       !kontend_task_is_application(current);
}

/* A kernel thread that slept until a read was done unlocks its folio or buffer, and never had it. */
static bool completes_io(unsigned int type, const struct kontend_holder *holder)
{
	return holder->state == KONTEND_HOLDER_ASLEEP && (current->flags & PF_KTHREAD) &&
	       (type == KONTEND_LOCK_FOLIO || type == KONTEND_LOCK_BIT);
}

/* Credit the holders before the current task, if @release's ledger did not see them let go. */
static noinline void inherit(struct kontend_release *release, u64 kin)
{
	struct kontend_turn turn;

	if (READ_ONCE(kontend_older_ended) > release->since &&
	    kontend_older_find(release->wait, &turn))
		kontend_ledger_inherit(release, &turn);
	if (kin && kontend_turn_find(kin, &turn) && turn.identity != release->identity)
		kontend_ledger_inherit(release, &turn);
}

static void release_lock(struct kontend_release *release, const struct kontend_origin *origin)
{
	/* The ledger vouches for this id afterwards. Pairs with the barrier that begins a wait. */
	u64 id = smp_load_acquire(&release->wait->id);
	u64 now = kontend_clock_read(), kin = READ_ONCE(release->wait->claim.kin);
	unsigned int type = READ_ONCE(release->wait->record.key.type);
	struct kontend_holder holder;
	struct kontend_hold hold;

	if (kontend_ledger_wakes_more(release, now))
		return;
	if (unlikely(kin || READ_ONCE(kontend_older_ended) > release->since))
		inherit(release, kin);
	kontend_task_describe(&holder.task, current);
	kontend_history_judge(&holder, release->since, now);
	holder.stack_id =
		kontend_holder_stack_save(needs_kernel_frames(release->wait) ? origin : NULL,
					  kontend_type_in(type, KONTEND_KERNEL_TYPES),
					  kontend_clock_sub(now, release->since));
	if (unlikely(type == KONTEND_LOCK_JOURNAL))
		kontend_history_pass_on(&holder);
	if (unlikely(completes_io(type, &holder))) {
		kontend_ledger_credit(release, &(struct kontend_holder){}, now);
		return;
	}
	hold = kontend_ledger_credit(release, &holder, now);
	/* After a release that this ledger did not see, its waiter's arrival dates no hold. */
	if (unlikely(kin) && kontend_turn_release(kin, now) > release->since && !hold.is_exact)
		return;
	kontend_dispatch_hold(release->wait, id, &holder, hold);
}

/* The current task is waking @task from the frame @origin, and holds its pi_lock. */
void kontend_release_wakes(struct task_struct *task, const struct kontend_origin *origin)
{
	struct kontend_release release;
	struct kontend_wait *wait;
	unsigned long flags;

	if (task == current || unlikely(signal_pending_state(READ_ONCE(task->__state), task)) ||
	    unlikely(!kontend_guard_enter(&flags)))
		return;
	wait = kontend_sleepers_find(task) ?: kontend_sleepers_find_sleep(task);
	if (!kontend_dispatch_blamers())
		goto leave;
	if (likely(wait && kontend_ledger_find(&release, wait))) {
		if (READ_ONCE(wait->task) == task && !is_no_release(&release))
			release_lock(&release, origin);
	} else if (kontend_demand() && kontend_older_sleeps(task)) {
		kontend_older_wake(task, wait, origin);
	}
leave:
	kontend_guard_leave(flags);
}
