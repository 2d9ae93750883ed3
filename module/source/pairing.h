/* SPDX-License-Identifier: GPL-2.0-only */
/* What spins and sleeping waits share, in pairing a beginning with its end. */
#ifndef KONTEND_SOURCE_PAIRING_H
#define KONTEND_SOURCE_PAIRING_H

#include <linux/preempt.h>
#include <linux/smp.h>

#include "clock.h"
#include "describe/task.h"
#include "dispatch.h"

/* Its low bits are the CPU's number. */
DECLARE_PER_CPU(u64, kontend_last_wait_id);

/* Describe @wait for those in @slots who want it, and start its clock. Inside the guard. */
static __always_inline void kontend_wait_open(struct kontend_wait *wait, const void *lock,
					      unsigned int type,
					      const struct kontend_origin *origin,
					      unsigned long slots)
{
	u64 id = raw_cpu_read(kontend_last_wait_id) + KONTEND_MAX_CPUS;

	/* The last user's open_id = 0 comes before what follows; pairs with still_open(). */
	smp_wmb();
	raw_cpu_write(kontend_last_wait_id, id);
	wait->id = id;
	wait->record.key.lock = (unsigned long)lock;
	wait->record.key.type = type;
	wait->nested = 0;
	if (likely(in_task())) {
		wait->record.key.context = KONTEND_CONTEXT_TASK;
		wait->task = current;
	} else {
		wait->record.key.context = interrupt_context_level();
		wait->task = kontend_in_thread() ? current : NULL;
	}
	kontend_dispatch_begin(wait, origin, slots);

	/* Last, or a short wait would measure us. */
	wait->start = kontend_clock_read();
	/* Pairs with the acquire in snapshot_wait(). */
	smp_store_release(&wait->open_id, id);
}

#endif
