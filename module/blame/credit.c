// SPDX-License-Identifier: GPL-2.0-only
#include "blame/credit.h"

#include "clock.h"
#include "describe/task.h"

/* Begin a @release of @lock that wakes nobody. Returns false if nobody spins for it. */
bool kontend_credit_begin_spinners(struct kontend_release *release, unsigned long lock)
{
	*release = (struct kontend_release){ .identity = kontend_identity_of_spinners(lock) };
	release->ledger = kontend_ledger_find(release->identity);
	if (release->ledger)
		release->since = READ_ONCE(release->ledger->since);
	return release->ledger;
}

static __always_inline bool lock_ledger(struct kontend_ledger *ledger,
					const struct kontend_release *release)
{
	if (unlikely(!kontend_ledger_lock(ledger)))
		return false;
	if (likely(ledger->identity == release->identity &&
		   (!release->wait || READ_ONCE(release->wait->claim.ledger) == ledger)))
		return true;
	kontend_ledger_unlock(ledger);
	return false;
}

/* A release that wakes @wait, which may be NULL, ends @entry's time @until then. */
static __always_inline void add_time(struct kontend_ledger *ledger, struct kontend_wait *wait,
				     struct kontend_ledger_entry *entry, u64 until)
{
	s64 ticks = until - ledger->since;

	entry->until = until;
	if (likely(ticks > 0)) {
		entry->ticks += ticks;
		WRITE_ONCE(ledger->since, until);
	}
	if (likely(wait))
		wait->claim.woken = ledger->releases;
}

bool __kontend_credit_wakes_more(const struct kontend_release *release, u64 now)
{
	struct kontend_ledger *ledger = release->ledger;
	struct kontend_ledger_entry *last;
	bool is_more;

	if (!lock_ledger(ledger, release))
		return false;
	last = &ledger->entries[ledger->order[(ledger->releases - 1) % KONTEND_KNOWN_RELEASES]];
	is_more = !ledger->arrived && last->holder.task.tid == current->pid &&
		  release->wait->claim.woken != ledger->releases &&
		  !(ledger->acquired && ledger->acquirer.tid == current->pid);
	if (is_more)
		add_time(ledger, release->wait, last, now);
	kontend_ledger_unlock(ledger);
	return is_more;
}

/* An entry that no waiter can have seen at work goes first, and otherwise the smallest. */
static __always_inline u64 weight_of(const struct kontend_ledger *ledger,
				     const struct kontend_ledger_entry *entry)
{
	return min(entry->ticks, kontend_clock_sub(entry->until, ledger->horizon));
}

static __always_inline bool is_same(const struct kontend_holder *holder,
				    const struct kontend_holder *other)
{
	return holder->task.tid == other->task.tid && holder->stack_id == other->stack_id &&
	       holder->state == other->state && holder->cause_id == other->cause_id;
}

/* Give @holder the entry at @index. */
static __always_inline void begin_entry(struct kontend_ledger *ledger, unsigned int index,
					const struct kontend_holder *holder)
{
	struct kontend_ledger_entry *entry = &ledger->entries[index];

	entry->holder = *holder;
	entry->ticks = 0;
	entry->first = ledger->releases;
}

/* Returns the index of @holder's entry, which may be new. */
static unsigned int find_entry(struct kontend_ledger *ledger, const struct kontend_holder *holder)
{
	unsigned int i, chosen = 0;

	for (i = 0; i < ledger->nr_entries; i++) {
		if (is_same(&ledger->entries[i].holder, holder))
			return i;
	}
	if (i < KONTEND_LEDGER_ENTRIES) {
		chosen = ledger->nr_entries++;
	} else {
		for (i = 1; i < KONTEND_LEDGER_ENTRIES; i++) {
			if (weight_of(ledger, &ledger->entries[i]) <
			    weight_of(ledger, &ledger->entries[chosen]))
				chosen = i;
		}
	}
	begin_entry(ledger, chosen, holder);
	return chosen;
}

static __always_inline struct kontend_ledger_entry *add_release(struct kontend_ledger *ledger,
								unsigned int index)
{
	ledger->order[ledger->releases++ % KONTEND_KNOWN_RELEASES] = index;
	return &ledger->entries[index];
}

/* If the current task's @turn came during @release's wait, credit the time before that. */
void kontend_credit_turn(struct kontend_release *release, const struct kontend_turn *turn)
{
	struct kontend_ledger *ledger = release->ledger;
	const struct kontend_share *share;

	if (!kontend_clock_sub(turn->acquired, release->since) || !lock_ledger(ledger, release))
		return;
	for (share = turn->shares; share < turn->shares + ARRAY_SIZE(turn->shares); share++) {
		u64 ticks = min(share->ticks, kontend_clock_sub(share->until, ledger->since));

		if (ticks) {
			struct kontend_ledger_entry *entry =
				add_release(ledger, find_entry(ledger, &share->holder));

			entry->ticks += ticks;
			entry->until = share->until;
		}
	}
	kontend_task_describe(&ledger->acquirer, current);
	ledger->acquired = turn->acquired;
	release->since = turn->acquired;
	WRITE_ONCE(ledger->since, turn->acquired);
	kontend_ledger_unlock(ledger);
}

/* The time up to a release that was missed is nobody's, and dates no later hold. */
static void add_missed(struct kontend_ledger *ledger, struct kontend_wait *wait)
{
	static const struct kontend_holder nobody;
	u64 missed = READ_ONCE(ledger->missed);

	add_time(ledger, wait, add_release(ledger, find_entry(ledger, &nobody)), missed);
	if (ledger->arrived < missed)
		ledger->arrived = 0;
	if (ledger->acquired < missed)
		ledger->acquired = 0;
}

/* Do as kontend_credit_holder() with the ledger locked, and unlock it. */
static noinline struct kontend_hold add_hold(struct kontend_ledger *ledger,
					     const struct kontend_holder *holder, u64 until,
					     struct kontend_wait *wait)
{
	bool is_exact;
	u64 began;

	if (unlikely(READ_ONCE(ledger->missed) > ledger->since))
		add_missed(ledger, wait);
	is_exact = ledger->acquired && ledger->acquirer.tid == holder->task.tid;
	began = is_exact ? ledger->acquired : ledger->arrived;
	ledger->arrived = 0;
	ledger->acquired = 0;
	add_time(ledger, wait, add_release(ledger, find_entry(ledger, holder)), until);
	kontend_ledger_unlock(ledger);
	return (struct kontend_hold){ began ? kontend_clock_sub(until, began) : 0, is_exact };
}

/* @holder has kept the lock from the previous release @until then. */
struct kontend_hold kontend_credit_holder(const struct kontend_release *release,
					  const struct kontend_holder *holder, u64 until)
{
	struct kontend_ledger *ledger = release->ledger;
	u64 ticks;

	if (unlikely(!lock_ledger(ledger, release))) {
		if (READ_ONCE(ledger->identity) == release->identity)
			WRITE_ONCE(ledger->missed, until);
		return (struct kontend_hold){};
	}
	if (ledger->nr_entries || ledger->acquired || ledger->arrived != ledger->since ||
	    READ_ONCE(ledger->missed) > ledger->since)
		return add_hold(ledger, holder, until, release->wait);

	/* Most ledgers see only this one release, of a hold that their first waiter found. */
	ledger->nr_entries = 1;
	ledger->arrived = 0;
	begin_entry(ledger, 0, holder);
	add_time(ledger, release->wait, add_release(ledger, 0), until);
	ticks = ledger->entries[0].ticks;
	kontend_ledger_unlock(ledger);
	return (struct kontend_hold){ ticks, false };
}
