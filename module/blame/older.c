// SPDX-License-Identifier: GPL-2.0-only
#include "blame/older.h"

#include <linux/sched/clock.h>
#include <linux/sched/task_stack.h>

#include "blame/demand.h"
#include "blame/history.h"
#include "blame/holder_stack.h"
#include "clock.h"
#include "describe/sleep_call.h"
#include "describe/task.h"

/* No other kin is this small. */
#define KIN 1
/* The word that a thread sleeps on lies this near to the start of an application's lock. */
#define FUTEX_BYTES 16

u64 kontend_older_clock __read_mostly;
u64 kontend_older_ended __read_mostly;

/* A recorder with blame has begun, and the hooks see every new wait. */
void kontend_older_begin(void)
{
	WRITE_ONCE(kontend_older_clock, local_clock());
}

/* Returns false if @task sleeps on no lock. Otherwise sets *@lock, to 0 if that is not known yet. */
static bool find_lock(struct task_struct *task, const struct kontend_wait *wait, u64 *lock)
{
	unsigned int state = READ_ONCE(task->__state);
	unsigned long arguments[6];

	*lock = wait ? READ_ONCE(wait->record.key.lock) : 0;
	if (wait)
		return *lock;
	if (!(state & TASK_INTERRUPTIBLE))
		return !(state & TASK_NOLOAD);
	if (!kontend_task_is_application(task) ||
	    kontend_call_kind(task, task_pt_regs(task)) != KONTEND_CALL_FUTEX)
		return false;
	syscall_get_arguments(task, task_pt_regs(task), arguments);
	*lock = arguments[0];
	return true;
}

static bool is_same_lock(u64 lock, u64 other)
{
	return lock && other && abs((s64)(lock - other)) < FUTEX_BYTES;
}

/* The current task wakes @task, which has the @wait if it has a slot, from the frame @origin. */
void kontend_older_wake(struct task_struct *task, const struct kontend_wait *wait,
			const struct kontend_origin *origin)
{
	u64 now = kontend_clock_read(), from = kontend_demand();
	struct kontend_turn turn = { .acquired = now }, own;
	struct kontend_share *mine = &turn.shares[1];

	if (!find_lock(task, wait, &turn.lock))
		return;
	/* The waker may itself have been handed the lock in this way. */
	if (kontend_turn_find(KIN, &own) && own.lock &&
	    (!turn.lock || is_same_lock(turn.lock, own.lock))) {
		turn.shares[0] = own.shares[own.shares[1].ticks >= own.shares[0].ticks];
		turn.identity = own.lock;
		from = max(from, own.acquired);
	}
	mine->ticks = kontend_clock_sub(now, from);
	mine->until = now;
	kontend_task_describe(&mine->holder.task, current);
	kontend_history_judge(&mine->holder, from, now);
	mine->holder.stack_id = kontend_holder_stack_save(
		turn.lock && turn.lock < TASK_SIZE_MAX ? NULL : origin, 0, false,
		kontend_clock_sub(now, READ_ONCE(kontend_older_ended)));
	kontend_turn_save(task, KIN, &turn);
	WRITE_ONCE(kontend_older_ended, now);
}

/* The current task has got the kernel's @lock, after a wait whose beginning was not seen. */
void kontend_older_acquired(unsigned long lock)
{
	struct kontend_turn turn;

	if (!kontend_turn_find(KIN, &turn) || turn.lock)
		return;
	if (turn.identity != lock)
		turn.shares[0].ticks = 0;
	turn.lock = lock;
	turn.acquired = kontend_clock_read();
	kontend_turn_save(current, KIN, &turn);
	WRITE_ONCE(kontend_older_ended, turn.acquired);
}

/* Copy the current task's @turn, if it was handed the lock of @wait in this way. */
bool kontend_older_find(const struct kontend_wait *wait, struct kontend_turn *turn)
{
	return kontend_turn_find(KIN, turn) &&
	       is_same_lock(turn->lock, READ_ONCE(wait->record.key.lock));
}
