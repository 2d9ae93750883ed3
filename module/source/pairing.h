/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pairs the beginnings and ends that the hooks and tracepoints see, and times them.
 *
 * Spins cannot migrate and nest strictly, interrupts included, so each CPU keeps
 * its own on a stack. Sleeping waits are in the pending table.
 */
#ifndef KONTEND_SOURCE_PAIRING_H
#define KONTEND_SOURCE_PAIRING_H

#include <linux/cpumask.h>
#include <linux/spinlock.h>

#include "clock.h"
#include "dispatch.h"
#include "guard.h"

/* One for each context, and some to spare for nested exceptions. */
#define KONTEND_MAX_SPINS 6

/* The innermost spin, or the stack's empty base. */
DECLARE_PER_CPU(struct kontend_wait *, kontend_spin_top);
/* The lock whose slow path a hook has entered here, for the tracepoints to ignore. */
DECLARE_PER_CPU(const void *, kontend_hooked_lock);

/* A pass on this lock is no wait: it only notes who saw it. */
extern arch_spinlock_t kontend_trial_lock;
extern unsigned int kontend_trial_seen;
#define KONTEND_SEEN_BY_HOOK BIT(0)
#define KONTEND_SEEN_BY_TRACEPOINT BIT(1)

int kontend_pairing_alloc(void);
void kontend_pairing_free(void);
const struct kontend_wait *kontend_spin_at(unsigned int cpu, unsigned int level);

/* Unlike a tracepoint, a hook also runs on CPUs that are starting or deep in idle. */
static __always_inline bool kontend_may_hook(void)
{
	if (likely(cpu_online(raw_smp_processor_id()) && rcu_is_watching()))
		return true;
	kontend_miss();
	return false;
}

/* Unlike in_task(), this also holds in PREEMPT_RT's softirqs, which sleep on locks. */
static __always_inline bool kontend_in_thread(void)
{
	return interrupt_context_level() == KONTEND_CONTEXT_TASK;
}

struct kontend_wait *kontend_spin_begin(const void *lock, unsigned int type,
					const struct kontend_origin *origin);
void kontend_sleep_begin(const void *lock, unsigned int type, bool spinning,
			 const struct kontend_origin *origin);
void kontend_wait_end(const void *lock, int result);

/* End the spin that kontend_spin_begin() returned. Inside the guard. */
static __always_inline void __kontend_spin_end(struct kontend_wait *wait)
{
	u64 end = kontend_clock_read();
	u64 gross = kontend_clock_sub(end, wait->start);

	WRITE_ONCE(wait->open_id, 0);
	raw_cpu_write(kontend_spin_top, wait - 1);
	wait->outer->nested += gross;
	wait->end = end;
	wait->wait_ns = kontend_clock_to_ns(kontend_clock_sub(gross, wait->nested));
	wait->spin_ns = wait->wait_ns;
	kontend_dispatch_end(wait, true);
}

static __always_inline void kontend_spin_end(struct kontend_wait *wait)
{
	unsigned long flags;

	/* This context got in when the wait began, so it gets in now. */
	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	__kontend_spin_end(wait);
	kontend_guard_leave(flags);
}

#endif
