/* SPDX-License-Identifier: GPL-2.0-only */
/* Opening a wait and counting it once it has ended, for spins and sleeping waits alike. */
#ifndef KONTEND_TIMING_PAIRING_H
#define KONTEND_TIMING_PAIRING_H

#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/smp.h>

#include "blame/chain.h"
#include "blame/demand.h"
#include "blame/ledger.h"
#include "blame/verdict.h"
#include "clock.h"
#include "describe/task.h"
#include "recorder/begin_wait.h"

/* One CPU's sums of all the waits of one lock type. */
struct kontend_type_totals {
	u64 wait_ns;
	u64 buckets[KONTEND_NR_BUCKETS];
};

/* Each CPU has an element for each lock type, and this last one, which is never read. */
#define KONTEND_TOTALS_DISCARD KONTEND_TYPE_LIMIT
extern struct kontend_type_totals __percpu *kontend_cpu_totals;

/* The low bits of a wait's id are the number of the CPU that it began on. */
DECLARE_PER_CPU(u64, kontend_last_wait_id);

int kontend_pairing_init(void);
void kontend_pairing_exit(void);

/* Runs inside the guard. */
static __always_inline u64 kontend_wait_new_id(void)
{
	u64 id = raw_cpu_read(kontend_last_wait_id) + KONTEND_MAX_CPUS;

	raw_cpu_write(kontend_last_wait_id, id);
	return id;
}

/* Describe @wait for those of @recorders that want it, and start its clock, inside the guard. */
static __always_inline void kontend_wait_open(struct kontend_wait *wait, const void *lock,
					      unsigned int type,
					      const struct kontend_origin *origin,
					      unsigned long recorders, bool is_spin)
{
	struct task_struct *task = NULL;
	u64 id = kontend_wait_new_id();

	/*
	 * Order the previous wait's open_id = 0 before the stores below; pairs with the first
	 * barrier in kontend_wait_still_open().
	 */
	smp_wmb();
	wait->id = id;
	wait->record.key.lock = (unsigned long)lock;
	wait->record.key.type = type;
	wait->nested = 0;
	if (!is_spin || likely(kontend_in_thread())) {
		wait->record.key.context = KONTEND_CONTEXT_TASK;
		task = kontend_not_null(current);
	} else {
		wait->record.key.context = interrupt_context_level();
	}
	wait->task = task;
	kontend_dispatch_begin(wait, type, task, origin, recorders, is_spin);

	/* Read the clock last, so that the wait does not include the work above. */
	wait->start = kontend_clock_read();
	/* Pairs with the acquire in kontend_wait_snapshot(). */
	smp_store_release(&wait->open_id, id);
}

/* Find who kept the lock of a @wait that is no spin, and that ended at the tick @end. */
static __always_inline void kontend_wait_blame(struct kontend_wait *wait, u64 end)
{
	if (!wait->claim.joined && !kontend_dispatch_blamers())
		return;
	kontend_verdict_give(wait, end);
	kontend_chain_add(wait, end);
	wait->record.header.flags |= KONTEND_FLAG_BLAME;
}

/*
 * Count a wait that has ended in this CPU's totals, and give it to its recorders. Runs inside
 * the guard. The flags are those of kontend_dispatch_end().
 */
static __always_inline void kontend_wait_count(const struct kontend_wait *wait, bool is_spin,
					       bool commit_now)
{
	struct kontend_type_totals __percpu *totals = kontend_cpu_totals + wait->totals_index;
	u64 wait_ns = wait->record.wait_ns;
	unsigned int bucket = kontend_bucket(wait_ns);

	/* The wait is no longer open once it is counted; pairs with add_open_waits(). */
	smp_wmb();
	raw_cpu_add(totals->wait_ns, wait_ns);
	raw_cpu_inc(totals->buckets[bucket]);
	kontend_dispatch_end(wait, bucket, is_spin, commit_now);
}

#endif
