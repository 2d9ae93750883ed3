/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A lock has a ledger while anybody sleeps on it. Each release that wakes a waiter adds the time
 * since the last one to its holder's entry. A waiter notes the entries' sums as it arrives, and at
 * its end blames the thread whose sums rose most. So a release costs the same however many wait.
 *
 * Those that take a time run inside the guard. Times are in ticks.
 */
#ifndef KONTEND_BLAME_LEDGER_H
#define KONTEND_BLAME_LEDGER_H

#include "blame/turns.h"

/* One hold of a lock, as far as it was seen. */
struct kontend_hold {
	u64 ticks; /* 0 if nothing is known of its start */
	bool is_exact; /* else it began earlier */
};

/* What a waker knows of the ledger of the task that it wakes. */
struct kontend_release {
	struct kontend_wait *wait; /* NULL if the release wakes nobody */
	struct kontend_ledger *ledger;
	u64 identity;
	u64 since; /* the previous release, or the first waiter's arrival */
};

void kontend_ledger_join(struct kontend_wait *wait, u64 now);
void kontend_ledger_join_spinners(struct kontend_wait *wait, u64 now);
void kontend_ledger_leave(struct kontend_wait *wait, u64 now);
void kontend_ledger_forget(struct kontend_wait *wait);
void kontend_ledger_retry(const struct kontend_wait *wait, u64 now);

bool kontend_ledger_find(struct kontend_release *release, struct kontend_wait *wait);
bool kontend_ledger_has_sleepers(unsigned long lock);
bool kontend_ledger_find_spinners(struct kontend_release *release, unsigned long lock);
bool kontend_ledger_wakes_more(struct kontend_release *release, u64 now);
void kontend_ledger_inherit(struct kontend_release *release, const struct kontend_turn *turn);
struct kontend_hold kontend_ledger_credit(const struct kontend_release *release,
					  const struct kontend_holder *holder, u64 until);

size_t kontend_ledgers_bytes(void);
int kontend_ledgers_alloc(void);
void kontend_ledgers_free(void);

#endif
