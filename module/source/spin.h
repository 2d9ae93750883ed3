/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spins cannot migrate and nest strictly, interrupts included, so each CPU keeps its
 * own on a stack.
 *
 * When a spin ends its lock is held. Unless someone needs the result at once, the end
 * only notes the time, and the spin stays on the stack to be *settled*: counted in
 * the totals and tables when the CPU next waits, is asked to, or goes offline.
 */
#ifndef KONTEND_SOURCE_SPIN_H
#define KONTEND_SOURCE_SPIN_H

#include <linux/cpumask.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>

#include "clock.h"
#include "guard.h"
#include "totals.h"
#include "wait.h"

/* One for each context, and some to spare for nested exceptions. */
#define KONTEND_MAX_SPINS 6

/* The innermost spin, or the stack's empty base. */
DECLARE_PER_CPU(struct kontend_wait *, kontend_spin_top);
/* The lock whose slow path a hook has entered here, for the tracepoints to ignore. */
DECLARE_PER_CPU(const void *, kontend_hooked_lock);

/* A pass on this lock is in no totals, and unless it @is_timed only notes who saw it. */
struct kontend_trial {
	arch_spinlock_t lock;
	unsigned int seen;
	bool is_timed;
	unsigned long slots; /* who then listens */
};

extern struct kontend_trial kontend_trial;
#define KONTEND_SEEN_BY_HOOK BIT(0)
#define KONTEND_SEEN_BY_TRACEPOINT BIT(1)

int kontend_spins_alloc(void);
void kontend_spins_free(void);
void kontend_spins_settle(void);
const struct kontend_wait *kontend_spin_at(unsigned int cpu, unsigned int level);
void kontend_spins_add_totals(unsigned int cpu, struct kontend_totals *totals);

struct kontend_wait *kontend_spin_begin(const void *lock, unsigned int type,
					struct kontend_origin origin);
void kontend_spin_end_now(struct kontend_wait *wait);

/* Unlike a tracepoint, a hook also runs on CPUs that are starting or deep in idle. */
static __always_inline bool kontend_may_hook(void)
{
	if (likely(cpu_online(raw_smp_processor_id()) && rcu_is_watching()))
		return true;
	kontend_miss();
	return false;
}

/* @spin was on top a moment ago. If it had ended, an interrupt may be reusing it meanwhile. */
static __always_inline bool kontend_spin_is_open(const struct kontend_wait *spin, const void *lock)
{
	u64 id = READ_ONCE(spin->open_id);

	return id && !READ_ONCE(spin->acquired) &&
	       READ_ONCE(spin->record.key.lock) == (unsigned long)lock &&
	       READ_ONCE(spin->open_id) == id;
}

/* End the spin that kontend_spin_begin() returned. An interrupt may reuse it at once. */
static __always_inline void kontend_spin_end(struct kontend_wait *wait)
{
	if (unlikely(wait->urgent)) {
		kontend_spin_end_now(wait);
		return;
	}
	/* Pairs with the acquire in kontend_spins_add_totals(). */
	smp_store_release(&wait->acquired, kontend_clock_read());
}

#endif
