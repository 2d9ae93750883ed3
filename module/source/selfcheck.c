// SPDX-License-Identifier: GPL-2.0-only
#include "source/selfcheck.h"

#include <linux/sched.h>

#include "describe/task.h"
#include "source/hook.h"

#define TRIES 32
#define CALLS 16 /* in each try, with interrupts off */

arch_spinlock_t kontend_selfcheck_lock = __ARCH_SPIN_LOCK_UNLOCKED;

/* Only the CPU that runs a self-check uses these. */
static unsigned int seen;
static bool is_timed;
static unsigned long timed_recorders;

/* A source saw the self-check's call. Time it as a wait, or only note which source it was. */
struct kontend_wait *kontend_selfcheck_begin(struct kontend_origin origin)
{
	if (is_timed)
		return kontend_spin_begin_uncounted(&kontend_selfcheck_lock, origin,
						    timed_recorders);

	if (raw_cpu_read(kontend_hooked_lock) != &kontend_selfcheck_lock)
		seen |= KONTEND_SEEN_BY_TRACEPOINT;
	/* A probe that traps makes every wait look like an NMI's, and is of no use. */
	else if (kontend_in_thread())
		seen |= KONTEND_SEEN_BY_HOOK;
	return NULL;
}

/* Take the lock through the slow path, as its first waiter. Preemption is off. */
static noinline void take_slow_path(bool native)
{
#ifdef KONTEND_SLOW_PATH
	if (native)
		KONTEND_SLOW_PATH(&kontend_selfcheck_lock, 0);
	else
		queued_spin_lock_slowpath(&kontend_selfcheck_lock, 0);
	arch_spin_unlock(&kontend_selfcheck_lock);
#endif
}

/*
 * Returns KONTEND_SEEN_BY_* bits. A hook can be attached and yet see nothing, as after
 * kernel.ftrace_enabled=0. With @native, this takes the native slow path even where the kernel
 * uses the paravirtual one.
 */
unsigned int kontend_selfcheck_who_sees(bool native)
{
	seen = 0;
	preempt_disable();
	take_slow_path(native);
	preempt_enable();
	return seen;
}

static u64 time_calls(bool slow)
{
	u64 start, ticks;
	int i;

	preempt_disable();
	local_irq_disable();
	start = kontend_clock_read();
	for (i = 0; i < CALLS; i++) {
		if (slow) {
			take_slow_path(false);
		} else {
			arch_spin_lock(&kontend_selfcheck_lock);
			arch_spin_unlock(&kontend_selfcheck_lock);
		}
	}
	ticks = kontend_clock_sub(kontend_clock_read(), start);
	local_irq_enable();
	preempt_enable();
	return ticks;
}

/* Returns how much longer a wait of no length takes than a free lock, if @recorders get it. */
u64 kontend_selfcheck_cost_ns(unsigned long recorders)
{
	u64 slow = U64_MAX, fast = U64_MAX;
	int try;

	timed_recorders = recorders;
	is_timed = true;
	for (try = 0; try < TRIES; try++) {
		slow = min(slow, time_calls(true));
		fast = min(fast, time_calls(false));
		cond_resched();
	}
	is_timed = false;
	return DIV_ROUND_UP(kontend_clock_to_ns(kontend_clock_sub(slow, fast)), CALLS);
}
