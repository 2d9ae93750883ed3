/* SPDX-License-Identifier: GPL-2.0-only */
/* A CPU's stack of spins. The hook that sees most of them has all of this inline. */
#ifndef KONTEND_TIMING_SPIN_STACK_H
#define KONTEND_TIMING_SPIN_STACK_H

#include <linux/seqlock.h>

#include "blame/spinners.h"
#include "sleeper_table.h"
#include "timing/pairing.h"
#include "timing/spin.h"

struct kontend_spin_stack {
	/* The base is no wait. The outermost spins add their time to it, and nobody reads that. */
	struct kontend_wait waits[1 + KONTEND_MAX_SPINS];
	seqcount_t settling;
	/* Nothing could be settled later: the CPU is on its way off or on, or is not to be interrupted. */
	bool commits_now;
	struct kontend_origin origin; /* of the spin that is beginning */
};

#define KONTEND_SPIN_BASE 0
#define KONTEND_OUTERMOST_SPIN 1 /* the only one that can be left to settle */

extern struct kontend_spin_stack __percpu *kontend_spin_stacks;

static __always_inline u64 kontend_spin_ns(const struct kontend_wait *wait, u64 end)
{
	return kontend_clock_to_ns(kontend_clock_sub(end, wait->start + wait->nested));
}

/* Runs inside the guard. The flags are those of kontend_dispatch_end(). */
static __always_inline void kontend_spin_pop(struct kontend_wait *wait, u64 end, bool is_spin,
					     bool commit_now)
{
	WRITE_ONCE(wait->open_id, 0);
	raw_cpu_write(kontend_spin_top, wait - 1);
	wait->record.header.time = end;
	wait->record.wait_ns = kontend_spin_ns(wait, end);
	wait->record.spin_ns = wait->record.wait_ns;
	kontend_wait_count(wait, is_spin, commit_now);
	kontend_spinners_tally(wait);
}

/* Runs inside the guard. */
static __always_inline void kontend_spin_settle(struct kontend_spin_stack *stack)
{
	struct kontend_wait *wait = &stack->waits[KONTEND_OUTERMOST_SPIN];

	if (!wait->acquired)
		return;
	raw_write_seqcount_begin(&stack->settling);
	kontend_spin_pop(wait, wait->acquired, true, false);
	/* The wait must never look open again; pairs with kontend_wait_still_open(). */
	smp_wmb();
	WRITE_ONCE(wait->acquired, 0);
	raw_write_seqcount_end(&stack->settling);
}

/* An rwlock's waiters queue on a spinlock inside it, which is part of the same wait. */
static inline bool kontend_is_inside_rwlock(const struct kontend_wait *outer, const void *lock)
{
	unsigned int type = outer->record.key.type;

	return (type == KONTEND_LOCK_RWLOCK_READ || type == KONTEND_LOCK_RWLOCK_WRITE) &&
	       (unsigned long)lock - outer->record.key.lock < sizeof(arch_rwlock_t);
}

/* Returns whether a new spin is to be timed, and then sets its *@outer wait. Runs inside the guard. */
static __always_inline bool kontend_spin_find_outer(struct kontend_spin_stack *stack,
						    struct kontend_wait *top, const void *lock,
						    struct kontend_wait **outer)
{
	*outer = top;
	if (top == &stack->waits[KONTEND_SPIN_BASE])
		*outer = kontend_sleepers_find(current) ?: top;
	else if (kontend_is_inside_rwlock(top, lock))
		return false;
	/* Its end would need a guard that is lent, for which an NMI cannot wait. */
	if (top == &stack->waits[KONTEND_MAX_SPINS] || (kontend_guard_lends() && in_nmi())) {
		kontend_miss();
		return false;
	}
	return true;
}

/* Returns the entry for a new spin, or NULL if it is not to be timed. Runs inside the guard. */
static __always_inline struct kontend_wait *kontend_spin_push(struct kontend_spin_stack *stack,
							      const void *lock)
{
	struct kontend_wait *top = raw_cpu_read(kontend_spin_top), *wait = top + 1;
	struct kontend_wait *base = &stack->waits[KONTEND_SPIN_BASE], *outer;

	if (likely(top == base && !stack->commits_now && !kontend_sleepers_may_have(current))) {
		wait->outer = base;
		wait->commit_now = false;
	} else if (kontend_spin_find_outer(stack, top, lock, &outer)) {
		wait->outer = outer;
		/* An outer wait needs this one's length before it ends, perhaps on another CPU. */
		wait->commit_now = outer != base || stack->commits_now;
	} else {
		return NULL;
	}
	raw_cpu_write(kontend_spin_top, wait);
	return kontend_not_null(wait);
}

/* Do as kontend_spin_begin(), for at most @recorders, and the totals at @totals_index. */
static __always_inline struct kontend_wait *
__kontend_spin_begin(const void *lock, unsigned int type, struct kontend_origin origin,
		     unsigned long recorders, unsigned int totals_index)
{
	struct kontend_spin_stack *stack = raw_cpu_ptr(kontend_spin_stacks);
	struct kontend_wait *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags))) {
		kontend_miss();
		return NULL;
	}
	/* The compiler would put a canary on the stack for a local one. */
	stack->origin = origin;
	kontend_spin_settle(stack);
	wait = kontend_spin_push(stack, lock);
	if (likely(wait)) {
		wait->totals_index = totals_index;
		kontend_wait_open(wait, lock, type, &stack->origin,
				  recorders & kontend_dispatch_recorders(type), true);
		kontend_spinners_join(wait);
	}
	kontend_guard_leave(flags);
	return wait;
}

#endif
