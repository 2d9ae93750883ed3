/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Waiters cannot share a ledger if their lock has no one address: a runtime's, a file's range, or
 * memory that processes map at different places. There a hand-over is seen from the other side. A
 * thread that wakes a waiter, and has itself just waited for a lock of that *kin*, passes on whom
 * it blamed. All of these run inside the guard.
 */
#ifndef KONTEND_BLAME_TURNS_H
#define KONTEND_BLAME_TURNS_H

#include "wait.h"

/* How a thread's latest wait for a lock of some kin went. Times are in ticks. */
struct kontend_turn {
	/* Whom it blamed; and, for waiters that came later, who kept the lock longest after that. */
	struct kontend_share {
		struct kontend_holder holder;
		u64 ticks;
		u64 until;
	} shares[2];
	u64 acquired;
	u64 identity; /* of its ledger; in older.c, the lock of its first share */
	u64 lock; /* only in older.c; 0 until it is known */
};

u64 kontend_turn_kin(const struct kontend_wait *wait);
void kontend_turn_save(const struct task_struct *task, u64 kin, const struct kontend_turn *turn);
bool kontend_turn_find(u64 kin, struct kontend_turn *turn);
u64 kontend_turn_release(u64 kin, u64 now);

size_t kontend_turns_bytes(void);
int kontend_turns_alloc(void);
void kontend_turns_free(void);

#endif
