/* SPDX-License-Identifier: GPL-2.0-only */
/* Entering a release in its lock's ledger. All of these run inside the guard. Times are in ticks. */
#ifndef KONTEND_BLAME_CREDIT_H
#define KONTEND_BLAME_CREDIT_H

#include "blame/ledger.h"
#include "blame/turns.h"

/* What a waker knows of the ledger of the task that it wakes. */
struct kontend_release {
	struct kontend_wait *wait; /* NULL if the release wakes nobody */
	struct kontend_ledger *ledger;
	u64 identity;
	u64 since; /* the previous release, or the first waiter's arrival */
};

bool kontend_credit_begin_spinners(struct kontend_release *release, unsigned long lock);
bool __kontend_credit_wakes_more(const struct kontend_release *release, u64 now);
void kontend_credit_turn(struct kontend_release *release, const struct kontend_turn *turn);
struct kontend_hold kontend_credit_holder(const struct kontend_release *release,
					  const struct kontend_holder *holder, u64 until);

/*
 * Begin the @release that wakes @wait. Returns false if that is in no ledger. Its task can still be
 * running and end it, so each later step checks the identity.
 */
static __always_inline bool kontend_credit_begin(struct kontend_release *release,
						 struct kontend_wait *wait)
{
	/* Pairs with the release that ends a join. */
	struct kontend_ledger *ledger = smp_load_acquire(&wait->claim.ledger);

	release->identity = READ_ONCE(wait->claim.identity);
	/* The slot may be getting a new wait, whose generation must not vouch for the old ledger. */
	if (unlikely(!ledger || !kontend_ledger_exists(&wait->claim)))
		return false;
	/* Pairs with the same release. */
	smp_rmb();
	if (unlikely(READ_ONCE(wait->claim.ledger) != ledger))
		return false;
	release->wait = wait;
	release->ledger = ledger;
	release->since = READ_ONCE(ledger->since);
	return true;
}

/* One release can wake many waiters. Returns true if this is not the first, and is accounted for. */
static __always_inline bool kontend_credit_wakes_more(const struct kontend_release *release,
						      u64 now)
{
	/* This is tested again under the lock. */
	return !data_race(release->ledger->arrived) && __kontend_credit_wakes_more(release, now);
}

#endif
