/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The guard protects a CPU's own tables, rings and caches.
 *
 * Interrupts stay off inside it, which also makes it an RCU read-side section. An NMI or a
 * breakpoint can still arrive; it finds the CPU busy and must count a miss. So each CPU's memory
 * has one writer at a time, without atomics.
 */
#ifndef KONTEND_GUARD_H
#define KONTEND_GUARD_H

#include <linux/irqflags.h>
#include <linux/percpu.h>

DECLARE_PER_CPU(bool, kontend_busy);
DECLARE_PER_CPU(unsigned long, kontend_misses);

static __always_inline bool kontend_guard_enter(unsigned long *flags)
{
	local_irq_save(*flags);
	if (unlikely(raw_cpu_read(kontend_busy))) {
		local_irq_restore(*flags);
		return false;
	}
	raw_cpu_write(kontend_busy, true);
	barrier();
	return true;
}

static __always_inline void kontend_guard_leave(unsigned long flags)
{
	barrier();
	raw_cpu_write(kontend_busy, false);
	local_irq_restore(flags);
}

/* Count a wait that cannot be timed. This is safe in any context. */
static __always_inline void kontend_miss(void)
{
	this_cpu_inc(kontend_misses);
}

u64 kontend_guard_misses(void);
void kontend_guard_call_here(void (*function)(void *), void *argument);
void kontend_guard_call(unsigned int cpu, void (*function)(void *), void *argument);

#endif
