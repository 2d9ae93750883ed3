// SPDX-License-Identifier: GPL-2.0-only
#include "source/trial.h"

#include <linux/sched.h>

#include "source/hook.h"
#include "source/spin.h"

#define TRIES 32
#define PASSES 16 /* in a try, with interrupts off */

/* As the lock's first waiter. Preemption is off. */
static noinline void pass(bool native)
{
#ifdef KONTEND_SLOW_PATH
	if (native)
		KONTEND_SLOW_PATH(&kontend_trial.lock, 0);
	else
		queued_spin_lock_slowpath(&kontend_trial.lock, 0);
	arch_spin_unlock(&kontend_trial.lock);
#endif
}

/*
 * Returns KONTEND_SEEN_BY_* bits. A hook can be attached and yet silent, as after
 * kernel.ftrace_enabled=0. @native: even where the kernel takes the paravirtual path.
 */
unsigned int kontend_trial_who_sees(bool native)
{
	kontend_trial.seen = 0;
	preempt_disable();
	pass(native);
	preempt_enable();
	return kontend_trial.seen;
}

static u64 time_passes(bool slow)
{
	u64 start, ticks;
	int i;

	preempt_disable();
	local_irq_disable();
	start = kontend_clock_read();
	for (i = 0; i < PASSES; i++) {
		if (slow) {
			pass(false);
		} else {
			arch_spin_lock(&kontend_trial.lock);
			arch_spin_unlock(&kontend_trial.lock);
		}
	}
	ticks = kontend_clock_sub(kontend_clock_read(), start);
	local_irq_enable();
	preempt_enable();
	return ticks;
}

/* What a pass costs as a real wait for the listeners in @slots, beyond a free lock. */
u64 kontend_trial_cost_ns(unsigned long slots)
{
	u64 slow = U64_MAX, fast = U64_MAX;
	int try;

	kontend_trial.slots = slots;
	kontend_trial.is_timed = true;
	for (try = 0; try < TRIES; try++) {
		slow = min(slow, time_passes(true));
		fast = min(fast, time_passes(false));
		cond_resched();
	}
	kontend_trial.is_timed = false;
	return DIV_ROUND_UP(kontend_clock_to_ns(kontend_clock_sub(slow, fast)), PASSES);
}
