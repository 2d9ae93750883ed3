/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spins cannot migrate and nest strictly, interrupts included, so each CPU keeps its own on a
 * stack.
 *
 * When a spin ends, its lock is held. So unless the result is needed at once, the end only notes
 * the time, and the spin stays on the stack. It is *settled*, which means counted in the totals
 * and tables, when the CPU next spins, is asked to by a reader, or goes offline.
 */
#ifndef KONTEND_TIMING_SPIN_H
#define KONTEND_TIMING_SPIN_H

#include "clock.h"
#include "guard.h"
#include "wait.h"

/* A stack has room for a spin in each context, and some to spare for nested exceptions. */
#define KONTEND_MAX_SPINS 6

/* The innermost spin, or the stack's empty base. */
DECLARE_PER_CPU(struct kontend_wait *, kontend_spin_top);

int kontend_spins_alloc(void);
void kontend_spins_reset(void);
void kontend_spins_free(void);
void kontend_spins_settle(void);
const struct kontend_wait *kontend_spin_at(unsigned int cpu, unsigned int level);

unsigned int kontend_spins_read_begin(unsigned int cpu);
bool kontend_spins_read_unsettled(unsigned int cpu, unsigned int type, u64 *wait_ns);
bool kontend_spins_read_retry(unsigned int cpu, unsigned int seq);

struct kontend_wait *kontend_spin_begin(const void *lock, unsigned int type,
					struct kontend_origin origin);
struct kontend_wait *kontend_spin_begin_uncounted(const void *lock, struct kontend_origin origin,
						  unsigned long recorders);
void kontend_spin_end_now(struct kontend_wait *wait);

/*
 * Is @spin, which was just read from the top of the stack, an open wait for @lock? If it has
 * ended, an interrupt may be reusing it during this check.
 */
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
	if (unlikely(wait->commit_now)) {
		kontend_spin_end_now(wait);
		return;
	}
	/* Pairs with the acquire in kontend_spins_read_unsettled(). */
	smp_store_release(&wait->acquired, kontend_clock_read());
}

#endif
