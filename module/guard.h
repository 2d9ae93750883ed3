/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The guard protects a CPU's own tables, rings and caches.
 *
 * Interrupts stay off inside it, which also makes it an RCU read-side section. An NMI or a
 * breakpoint can still arrive; it finds the CPU busy and must count a miss. So each CPU's memory
 * has one writer at a time, without atomics.
 *
 * A reader interrupts a CPU to get into its guard. An isolated CPU must not be interrupted, so it
 * *lends* its guard: the reader borrows it, and that CPU waits if it needs it just then.
 */
#ifndef KONTEND_GUARD_H
#define KONTEND_GUARD_H

#include <linux/cpumask.h>
#include <linux/irqflags.h>
#include <linux/percpu.h>
#include <linux/preempt.h>

#define KONTEND_GUARD_BUSY 1U
#define KONTEND_GUARD_LENDS 2U /* this never changes */

/* Only its CPU writes this. */
DECLARE_PER_CPU(u8, kontend_guard);
/* One more than the number of the CPU that has borrowed the guard, or is trying to; or 0. */
DECLARE_PER_CPU(unsigned int, kontend_borrower);
DECLARE_PER_CPU(unsigned long, kontend_misses);

static __always_inline bool kontend_guard_is_busy(void)
{
	return raw_cpu_read(kontend_guard) & KONTEND_GUARD_BUSY;
}

static __always_inline bool kontend_guard_lends(void)
{
	return unlikely(raw_cpu_read(kontend_guard) & KONTEND_GUARD_LENDS);
}

/*
 * The borrower has interrupts off and takes no lock, so this ends soon. But an NMI may have stopped
 * it: one that wants a lock which this CPU's NMI holds, or a panic's.
 */
static __always_inline bool kontend_guard_await_borrower(void)
{
	unsigned int borrower;

	/* Pairs with the cmpxchg() in try_borrowing(): one of the two sees the other. */
	smp_mb();
	/* Pairs with the release in try_borrowing(). */
	while ((borrower = smp_load_acquire(raw_cpu_ptr(&kontend_borrower))) &&
	       cpu_online(borrower - 1)) {
		if (in_nmi())
			return false;
		cpu_relax();
	}
	return true;
}

/* This and the next are for callers that have interrupts off already. */
static __always_inline void __kontend_guard_leave(void)
{
	barrier();
	/* On x86 every store is a release. */
	if (!IS_ENABLED(CONFIG_X86) && kontend_guard_lends())
		smp_mb(); /* pairs with the acquire in try_borrowing() */
	raw_cpu_and(kontend_guard, (u8)~KONTEND_GUARD_BUSY);
}

static __always_inline bool __kontend_guard_enter(void)
{
	if (likely(!raw_cpu_read(kontend_guard))) {
		raw_cpu_write(kontend_guard, KONTEND_GUARD_BUSY);
		barrier();
		return true;
	}
	/* With this the test above needs no register. */
	barrier();
	if (kontend_guard_is_busy())
		return false;
	raw_cpu_or(kontend_guard, KONTEND_GUARD_BUSY);
	if (kontend_guard_await_borrower())
		return true;
	__kontend_guard_leave();
	return false;
}

static __always_inline void kontend_guard_leave(unsigned long flags)
{
	__kontend_guard_leave();
	local_irq_restore(flags);
}

static __always_inline bool kontend_guard_enter(unsigned long *flags)
{
	local_irq_save(*flags);
	if (likely(__kontend_guard_enter()))
		return true;
	local_irq_restore(*flags);
	return false;
}

/* Count a wait that cannot be timed. This is safe in any context. */
static __always_inline void kontend_miss(void)
{
	this_cpu_inc(kontend_misses);
}

void kontend_guard_init(void);
bool kontend_guard_is_lent(unsigned int cpu);
u64 kontend_guard_misses(void);
void kontend_guard_call_here(void (*function)(void *), void *argument);
void kontend_guard_call(unsigned int cpu, void (*function)(void *), void *argument);

#endif
