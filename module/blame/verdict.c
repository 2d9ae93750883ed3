// SPDX-License-Identifier: GPL-2.0-only
#include "blame/verdict.h"

#include <linux/sched/signal.h>

#include "blame/demand.h"
#include "blame/ledger.h"
#include "blame/turns.h"
#include "clock.h"
#include "describe/task.h"

/* How long entry @index has held the lock since @claim joined. */
static __always_inline u64 share_of(const struct kontend_ledger *ledger,
				    const struct kontend_claim *claim, unsigned int index)
{
	const struct kontend_ledger_entry *entry = &ledger->entries[index];
	s32 age = claim->releases - entry->first;
	u64 ticks = entry->ticks - (age > 0 ? claim->ticks[index] : 0);

	if (age >= 0 && ledger->releases - claim->releases - 1 < KONTEND_KNOWN_RELEASES &&
	    ledger->order[claim->releases % KONTEND_KNOWN_RELEASES] == index)
		return kontend_clock_sub(ticks, claim->earlier);
	return min(ticks, kontend_clock_sub(entry->until, claim->joined));
}

/* Returns the largest entry of the thread that has held the lock longest, and sets its @total. */
static const struct kontend_ledger_entry *
find_longest(const struct kontend_ledger *ledger, const struct kontend_claim *claim, u64 *total)
{
	unsigned int i, j, count = 0;
	const struct kontend_ledger_entry *best = NULL;
	u64 best_ticks = 0;
	struct {
		const struct kontend_ledger_entry *entry;
		u64 ticks;
	} shares[KONTEND_LEDGER_ENTRIES];

	for (i = 0; i < ledger->nr_entries; i++) {
		shares[count].entry = &ledger->entries[i];
		shares[count].ticks = share_of(ledger, claim, i);
		count += !!shares[count].ticks;
	}
	*total = 0;
	for (i = 0; i < count; i++) {
		u64 sum = 0;

		for (j = 0; j < count; j++) {
			if (shares[j].entry->holder.task.tid == shares[i].entry->holder.task.tid)
				sum += shares[j].ticks;
		}
		if (sum > *total || (sum == *total && shares[i].ticks > best_ticks)) {
			*total = sum;
			best = shares[i].entry;
			best_ticks = shares[i].ticks;
		}
	}
	return best;
}

/* The lock itself named its owner when the wait began. */
static void blame_owner(struct kontend_wait *wait)
{
	wait->holder = (struct kontend_holder){ .task = wait->record.key.holder,
						.state = wait->record.key.holder_state };
}

/*
 * Three kinds of time compete: what the releases have credited, the spinning before the wait first
 * slept, and the time since the last release if that did not wake it. Returns the entry that
 * wins, if one does, and sets how long the holder has *@held the lock.
 */
static const struct kontend_ledger_entry *judge(const struct kontend_ledger *ledger,
						struct kontend_wait *wait, u64 now, u64 *held)
{
	const struct kontend_claim *claim = &wait->claim;
	u64 spun = kontend_clock_sub(claim->joined, wait->start), rest = 0;
	const struct kontend_ledger_entry *longest = find_longest(ledger, claim, held);

	/* Spinners see every release, so the lock has been free since the last. */
	if ((claim->woken != ledger->releases || wait->record.result) && !claim->spins)
		rest = kontend_clock_sub(now, max(ledger->since, claim->joined));
	if (longest && longest->holder.task.tid == wait->record.key.holder.tid)
		*held += spun;

	if (likely(longest && *held >= max(spun, rest))) {
		wait->holder = longest->holder;
		return longest;
	}
	*held = kontend_clock_sub(now, wait->start);
	if (spun >= rest || claim->releases == ledger->releases)
		blame_owner(wait);
	else if (ledger->acquired)
		wait->holder = (struct kontend_holder){ .task = ledger->acquirer };
	else
		wait->holder = (struct kontend_holder){};
	return NULL;
}

static void save_turn(const struct kontend_ledger *ledger, const struct kontend_wait *wait,
		      u64 held, u64 until)
{
	struct kontend_turn turn = { { { wait->holder, held, until } },
				     ledger->acquired,
				     ledger->identity };
	unsigned int i;

	for (i = 0; i < ledger->nr_entries; i++) {
		const struct kontend_ledger_entry *entry = &ledger->entries[i];
		u64 ticks = share_of(ledger, &wait->claim, i);

		if (kontend_clock_sub(entry->until, until) && ticks > turn.shares[1].ticks)
			turn.shares[1] =
				(struct kontend_share){ entry->holder, ticks, entry->until };
	}
	kontend_turn_save(wait->task, wait->claim.kin, &turn);
}

/* A sleep that a signal ends has no result. A spinner may be no task. */
static __always_inline bool note_acquirer(struct kontend_ledger *ledger,
					  const struct kontend_wait *wait, u64 now)
{
	if (wait->record.result || (!wait->claim.spins && task_sigpending(wait->task)))
		return false;
	kontend_waiter_describe(&ledger->acquirer, wait->task);
	ledger->acquired = now;
	return true;
}

static __always_inline void leave(struct kontend_ledger *ledger, const struct kontend_wait *wait)
{
	ledger->horizon = wait->claim.joined;
	atomic_dec(&ledger->waiters);
	kontend_ledger_unlock(ledger);
	kontend_demand_remove(wait);
}

static noinline void judge_and_leave(struct kontend_ledger *ledger, struct kontend_wait *wait,
				     u64 now)
{
	u64 held;
	const struct kontend_ledger_entry *entry = judge(ledger, wait, now, &held);

	if (note_acquirer(ledger, wait, now) && wait->claim.kin)
		save_turn(ledger, wait, held, entry ? entry->until : now);
	leave(ledger, wait);
}

/* Most waits see one release, which wakes them. Returns its entry if judge() would choose that. */
static __always_inline const struct kontend_ledger_entry *
find_waker(const struct kontend_ledger *ledger, const struct kontend_wait *wait)
{
	const struct kontend_claim *claim = &wait->claim;
	const struct kontend_ledger_entry *entry;
	unsigned int index;
	u64 ticks;

	if (ledger->releases != claim->woken || claim->woken != claim->releases + 1 ||
	    wait->record.result || claim->kin)
		return NULL;
	index = ledger->order[claim->releases % KONTEND_KNOWN_RELEASES];
	entry = &ledger->entries[index];
	/* Or the compiler works out this address again for each member. */
	OPTIMIZER_HIDE_VAR(entry);
	ticks = entry->ticks - claim->earlier;
	if (entry->first != claim->releases)
		ticks -= claim->ticks[index];
	return (s64)ticks > (s64)kontend_clock_sub(claim->joined, wait->start) ? entry : NULL;
}

static noinline void go_without(struct kontend_wait *wait)
{
	if (wait->claim.ledger)
		kontend_ledger_forget(wait);
	/* A wait that only spun is seldom in a ledger, since that would slow the other spinners. */
	if (wait->claim.joined)
		wait->holder = (struct kontend_holder){};
	else
		blame_owner(wait);
}

/* Give @wait, which is ending, its holder, and take it out of its ledger. Its result is set. */
void kontend_verdict_give(struct kontend_wait *wait, u64 now)
{
	struct kontend_ledger *ledger = wait->claim.ledger;
	const struct kontend_ledger_entry *entry;

	if (!ledger ||
	    unlikely(!kontend_ledger_exists(&wait->claim) || !kontend_ledger_lock(ledger))) {
		go_without(wait);
		return;
	}
	WRITE_ONCE(wait->claim.ledger, NULL);
	entry = find_waker(ledger, wait);
	if (!entry) {
		judge_and_leave(ledger, wait, now);
		return;
	}
	wait->holder = entry->holder;
	/* After its last waiter a ledger starts afresh. */
	if (atomic_read(&ledger->waiters) > 1)
		note_acquirer(ledger, wait, now);
	leave(ledger, wait);
}
