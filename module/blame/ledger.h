/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A lock has a ledger while anybody sleeps on it. Each release that wakes a waiter adds the time
 * since the last one to its holder's entry (credit.h). A waiter notes the entries' sums as it
 * arrives, and at its end blames the thread whose sums rose most (verdict.h). So a release costs
 * the same however many wait.
 *
 * A CPU has a ledger to itself for the few instructions of one step. Another CPU tries only briefly
 * to get in, and then goes without: its wait, or its release, has an unknown holder.
 *
 * Those that take a time run inside the guard. Times are in ticks.
 */
#ifndef KONTEND_BLAME_LEDGER_H
#define KONTEND_BLAME_LEDGER_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/processor.h>

#include "wait.h"

#define KONTEND_LEDGER_TRIES 256
/* A ledger knows whose these latest releases were. */
#define KONTEND_KNOWN_RELEASES 128

struct kontend_ledger_entry {
	struct kontend_holder holder;
	u64 ticks;
	u64 until; /* its latest release */
	u32 first; /* the number of the release that began it */
};

struct kontend_ledger {
	u64 identity;
	atomic_t waiters;
	int busy;

	u64 since; /* the time up to here has been credited */
	u64 missed; /* the latest release that could not get in, and wrote this without doing so */
	u64 horizon; /* when the waiter that left last had joined */
	/* These two are 0 unless it has happened since the last release. */
	u64 arrived; /* a waiter found the lock held */
	u64 acquired; /* @acquirer's wait ended with the lock */
	struct kontend_task acquirer;
	u32 releases;
	u32 nr_entries;
	u8 order[KONTEND_KNOWN_RELEASES]; /* the entry of each release, by its number */
	struct kontend_ledger_entry entries[KONTEND_LEDGER_ENTRIES];
} ____cacheline_aligned;

/* Of the ledgers that exist, or 0. They stay for a grace period after this has changed. */
extern u64 kontend_ledger_generation;

void kontend_ledger_join(struct kontend_wait *wait, u64 now);
void kontend_ledger_join_traced(struct kontend_wait *wait, u64 now);
void kontend_ledger_join_spinners(struct kontend_wait *wait, u64 now);
void kontend_ledger_forget(struct kontend_wait *wait);
void kontend_ledger_retry(const struct kontend_wait *wait, u64 now);
struct kontend_ledger *kontend_ledger_find(u64 identity);

size_t kontend_ledgers_bytes(void);
int kontend_ledgers_alloc(void);
void kontend_ledgers_free(void);

/* No lock has an odd address. */
static __always_inline u64 kontend_identity_of_spinners(unsigned long lock)
{
	return lock | 1;
}

/* Is @claim's ledger still there? If so, it stays while preemption is off. */
static __always_inline bool kontend_ledger_exists(const struct kontend_claim *claim)
{
	return READ_ONCE(kontend_ledger_generation) == READ_ONCE(claim->generation);
}

static __always_inline bool kontend_ledger_lock(struct kontend_ledger *ledger)
{
	unsigned int tries;

	/* Both pair with the release in kontend_ledger_unlock(). */
	if (likely(!xchg_acquire(&ledger->busy, 1)))
		return true;
	for (tries = 1; tries < KONTEND_LEDGER_TRIES; tries++) {
		cpu_relax();
		if (!READ_ONCE(ledger->busy) && !xchg_acquire(&ledger->busy, 1))
			return true;
	}
	return false;
}

static __always_inline void kontend_ledger_unlock(struct kontend_ledger *ledger)
{
	/* Pairs with the acquires in kontend_ledger_lock(). */
	smp_store_release(&ledger->busy, 0);
}

#endif
