/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What threads have lately done, since a holder is often known only once it lets go. Interrupts are
 * off in those that take a task or a time, which is in ticks.
 */
#ifndef KONTEND_BLAME_HISTORY_H
#define KONTEND_BLAME_HISTORY_H

#include "blame/stamp.h"
#include "wait.h"

static const u8 kontend_holder_states[] = {
	[KONTEND_STRETCH_RUNNING] = KONTEND_HOLDER_RUNNING,
	[KONTEND_STRETCH_PREEMPTED] = KONTEND_HOLDER_PREEMPTED,
	[KONTEND_STRETCH_ASLEEP] = KONTEND_HOLDER_ASLEEP,
	[KONTEND_STRETCH_IO] = KONTEND_HOLDER_IO,
	[KONTEND_STRETCH_LOCK_WAIT] = KONTEND_HOLDER_LOCK_WAIT,
	[KONTEND_STRETCH_THROTTLED] = KONTEND_HOLDER_THROTTLED,
	[KONTEND_STRETCH_RCU] = KONTEND_HOLDER_RCU,
	[KONTEND_STRETCH_UNKNOWN] = KONTEND_HOLDER_UNKNOWN,
};

void kontend_history_add_wait(const struct kontend_wait *wait, u64 end, u64 id);

bool kontend_history_was_queued(const struct kontend_wait *wait, u64 end);
void __kontend_history_judge(struct kontend_holder *holder, u64 from, u64 now);
void kontend_history_pass_on(struct kontend_holder *holder);

size_t kontend_histories_bytes(void);
int kontend_histories_alloc(void);
void kontend_histories_free(void);

/*
 * Set @holder's state, and the ids that go with it, to what the current task mostly did between
 * the ticks @from and @now. Runs inside the guard, while a recorder blames.
 */
static __always_inline void kontend_history_judge(struct kontend_holder *holder, u64 from, u64 now)
{
	struct kontend_stamp *stamp =
		kontend_stamp_at(rcu_dereference_sched(kontend_stamps), current->pid);
	enum kontend_stretch state = KONTEND_STRETCH_UNKNOWN;

	holder->cause_id = 0;
	/* Without demand this subtraction wraps, and no stamp counts. */
	if (likely(stamp->tid == current->pid && stamp->since > kontend_demand() - 1))
		state = kontend_stamp_weigh(stamp, from, now);
	if (state == KONTEND_STRETCH_UNKNOWN || state == KONTEND_STRETCH_LOCK_WAIT)
		__kontend_history_judge(holder, from, now);
	else
		holder->state = kontend_holder_states[state];
}

#endif
