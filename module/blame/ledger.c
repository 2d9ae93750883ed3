// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU has a ledger to itself for the few instructions of one step. Another CPU tries only briefly
 * to get in, and then goes without: its wait, or its release, has an unknown holder.
 */
#include "blame/ledger.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "blame/demand.h"
#include "clock.h"
#include "describe/frame_hash.h"
#include "describe/task.h"

#define SET_BITS 10
#define WAYS 4
#define MAX_TRIES 256
/* A ledger knows whose these latest releases were. */
#define KNOWN_RELEASES 128

struct entry {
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
	u8 order[KNOWN_RELEASES]; /* the entry of each release, by its number */
	struct entry entries[KONTEND_LEDGER_ENTRIES];
} ____cacheline_aligned;

struct ledgers {
	u64 generation;
	struct kontend_ledger sets[1 << SET_BITS][WAYS];
};

static struct ledgers __rcu *ledgers __read_mostly;

static __always_inline bool enter(struct kontend_ledger *ledger)
{
	unsigned int tries = MAX_TRIES;

	/* Pairs with the release in leave(). */
	while (unlikely(READ_ONCE(ledger->busy) || xchg_acquire(&ledger->busy, 1))) {
		if (!--tries)
			return false;
		cpu_relax();
	}
	return true;
}

static __always_inline void leave(struct kontend_ledger *ledger)
{
	/* Pairs with the acquire in enter(). */
	smp_store_release(&ledger->busy, 0);
}

/* Waits for one lock have one identity. Where the lock cannot be told, each wait has its own. */
static u64 identity_of(const struct kontend_wait *wait)
{
	const struct kontend_key *key = &wait->record.key;
	u64 own = kontend_hash_frame(wait->id, BIT_ULL(62));

	if (kontend_type_in(key->type, KONTEND_KERNEL_TYPES))
		return key->lock ?: own;
	if (key->class_kind == KONTEND_CLASS_SHARED)
		return kontend_hash_frame(key->lock, key->class_id);
	if (key->class_kind == KONTEND_CLASS_SYSV)
		return kontend_hash_frame(key->class_id,
					  (u64)key->class_offset << 32 | BIT_ULL(63));
	if (key->class_kind == KONTEND_CLASS_PRIVATE &&
	    (key->lock || key->type == KONTEND_LOCK_GIL))
		return kontend_hash_frame(key->lock, (u64)current->tgid << 40);
	/* Locks on different ranges of a file have one address. */
	return own;
}

static struct kontend_ledger *choose(struct kontend_ledger *set, u64 identity)
{
	struct kontend_ledger *ledger, *unused = NULL;

	for (ledger = set; ledger < set + WAYS; ledger++) {
		if (READ_ONCE(ledger->identity) == identity)
			return ledger;
		if (!unused && !atomic_read(&ledger->waiters))
			unused = ledger;
	}
	return unused;
}

static void reset(struct kontend_ledger *ledger, u64 identity, u64 now)
{
	WRITE_ONCE(ledger->identity, identity);
	WRITE_ONCE(ledger->since, now);
	ledger->horizon = now;
	ledger->arrived = 0;
	ledger->acquired = 0;
	ledger->nr_entries = 0;
}

static __always_inline void join(struct kontend_wait *wait, u64 identity, u64 now)
{
	struct ledgers *all = rcu_dereference_sched(ledgers);
	struct kontend_claim *claim = &wait->claim;
	struct kontend_ledger *ledger;
	unsigned int i;

	claim->joined = now;
	WRITE_ONCE(claim->kin, kontend_turn_kin(wait));
	ledger = all ? choose(all->sets[hash_64(identity, SET_BITS)], identity) : NULL;
	if (unlikely(!ledger || !enter(ledger)))
		return;
	if (!atomic_read(&ledger->waiters))
		reset(ledger, identity, now);
	if (likely(ledger->identity == identity)) {
		atomic_inc(&ledger->waiters);
		kontend_demand_add(wait, now);
		ledger->arrived = ledger->arrived ?: now;
		/* A futex's waiter may be woken and yet lose the lock. */
		if (ledger->acquirer.tid == current->pid)
			ledger->acquired = 0;
		for (i = 0; i < ledger->nr_entries; i++)
			claim->ticks[i] = ledger->entries[i].ticks;
		claim->earlier = kontend_clock_sub(now, ledger->since);
		claim->releases = ledger->releases;
		claim->woken = ledger->releases - 1;
		WRITE_ONCE(claim->generation, all->generation);
		WRITE_ONCE(claim->identity, identity);
		/* Pairs with the acquire in kontend_ledger_find(). */
		smp_store_release(&claim->ledger, ledger);
	}
	leave(ledger);
}

/* The current task is about to sleep in @wait, whose key is set, for the first time. */
void kontend_ledger_join(struct kontend_wait *wait, u64 now)
{
	wait->claim.spins = false;
	join(wait, identity_of(wait), now);
}

/* No lock has an odd address. */
static u64 identity_of_spinners(unsigned long lock)
{
	return lock | 1;
}

void kontend_ledger_join_spinners(struct kontend_wait *wait, u64 now)
{
	wait->claim.spins = true;
	join(wait, identity_of_spinners(wait->record.key.lock), now);
}

static __always_inline bool is_current(const struct kontend_claim *claim)
{
	const struct ledgers *all = rcu_dereference_sched(ledgers);

	return all && all->generation == READ_ONCE(claim->generation);
}

/*
 * @wait's task has found its lock held again. While it was awake no release had anybody to wake,
 * so the present hold is known only from @now on.
 */
void kontend_ledger_retry(const struct kontend_wait *wait, u64 now)
{
	struct kontend_ledger *ledger = wait->claim.ledger;

	if (!ledger || !is_current(&wait->claim) || !enter(ledger))
		return;
	if (wait->claim.woken == ledger->releases)
		ledger->arrived = now;
	leave(ledger);
}

/* How long entry @index has held the lock since @claim joined. */
static __always_inline u64 share_of(const struct kontend_ledger *ledger,
				    const struct kontend_claim *claim, unsigned int index)
{
	const struct entry *entry = &ledger->entries[index];
	s32 age = claim->releases - entry->first;
	u64 ticks = entry->ticks - (age > 0 ? claim->ticks[index] : 0);

	if (age >= 0 && ledger->releases - claim->releases - 1 < KNOWN_RELEASES &&
	    ledger->order[claim->releases % KNOWN_RELEASES] == index)
		return kontend_clock_sub(ticks, claim->earlier);
	return min(ticks, kontend_clock_sub(entry->until, claim->joined));
}

/* Returns the largest entry of the thread that has held the lock longest, and sets its @total. */
static noinline const struct entry *compare_shares(const struct kontend_ledger *ledger,
						   const struct kontend_claim *claim, u64 *total)
{
	unsigned int i, j, count = 0;
	const struct entry *best = NULL;
	u64 best_ticks = 0;
	struct {
		const struct entry *entry;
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

/* Most waits see one release. */
static __always_inline const struct entry *
find_longest(const struct kontend_ledger *ledger, const struct kontend_claim *claim, u64 *total)
{
	unsigned int index = ledger->order[claim->releases % KNOWN_RELEASES];

	if (unlikely(ledger->releases - claim->releases != 1))
		return compare_shares(ledger, claim, total);
	*total = share_of(ledger, claim, index);
	return *total ? &ledger->entries[index] : NULL;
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
static const struct entry *judge(const struct kontend_ledger *ledger, struct kontend_wait *wait,
				 u64 now, u64 *held)
{
	const struct kontend_claim *claim = &wait->claim;
	u64 spun = kontend_clock_sub(claim->joined, wait->start), rest = 0;
	const struct entry *longest = find_longest(ledger, claim, held);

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

static noinline void save_turn(const struct kontend_ledger *ledger, const struct kontend_wait *wait,
			       u64 held, u64 until)
{
	struct kontend_turn turn = { { { wait->holder, held, until } },
				     ledger->acquired,
				     ledger->identity };
	unsigned int i;

	for (i = 0; i < ledger->nr_entries; i++) {
		const struct entry *entry = &ledger->entries[i];
		u64 ticks = share_of(ledger, &wait->claim, i);

		if (kontend_clock_sub(entry->until, until) && ticks > turn.shares[1].ticks)
			turn.shares[1] =
				(struct kontend_share){ entry->holder, ticks, entry->until };
	}
	kontend_turn_save(wait->task, wait->claim.kin, &turn);
}

/* Give @wait, which is ending, its holder. Its result is set. */
void kontend_ledger_leave(struct kontend_wait *wait, u64 now)
{
	struct kontend_claim *claim = &wait->claim;
	struct kontend_ledger *ledger = claim->ledger;

	/* A wait that only spun is seldom in a ledger, since that would slow the other spinners. */
	if (!claim->joined) {
		blame_owner(wait);
		return;
	}
	WRITE_ONCE(claim->ledger, NULL);
	if (unlikely(!ledger || !is_current(claim))) {
		wait->holder = (struct kontend_holder){};
		return;
	}
	if (likely(enter(ledger))) {
		u64 held;
		const struct entry *entry = judge(ledger, wait, now, &held);

		ledger->horizon = claim->joined;
		/* A sleep that a signal ends has no result. A spinner may be no task. */
		if (!wait->record.result && (claim->spins || !task_sigpending(wait->task))) {
			kontend_task_describe(&ledger->acquirer, wait->task);
			ledger->acquired = now;
			if (unlikely(claim->kin))
				save_turn(ledger, wait, held, entry ? entry->until : now);
		}
		leave(ledger);
	} else {
		wait->holder = (struct kontend_holder){};
	}
	atomic_dec(&ledger->waiters);
	kontend_demand_remove(wait);
}

/* Take @wait, which will never end, out of its ledger. */
void kontend_ledger_forget(struct kontend_wait *wait)
{
	struct kontend_ledger *ledger = xchg(&wait->claim.ledger, NULL);

	rcu_read_lock_sched();
	if (ledger && is_current(&wait->claim)) {
		atomic_dec(&ledger->waiters);
		kontend_demand_remove(wait);
	}
	rcu_read_unlock_sched();
}

/*
 * Begin the @release that wakes @wait. Returns false if that is in no ledger. Its task can still be
 * running and end it, so each later step checks the identity.
 */
bool kontend_ledger_find(struct kontend_release *release, struct kontend_wait *wait)
{
	/* Pairs with the release in kontend_ledger_join(). */
	release->ledger = smp_load_acquire(&wait->claim.ledger);
	release->identity = READ_ONCE(wait->claim.identity);
	release->wait = wait;
	/* The slot may be getting a new wait, whose generation must not vouch for the old ledger. */
	if (!release->ledger || !is_current(&wait->claim))
		return false;
	/* Pairs with the release that ends a join. */
	smp_rmb();
	if (READ_ONCE(wait->claim.ledger) != release->ledger)
		return false;
	release->since = READ_ONCE(release->ledger->since);
	return true;
}

static struct kontend_ledger *find_in_use(u64 identity)
{
	struct ledgers *all = rcu_dereference_sched(ledgers);
	struct kontend_ledger *ledger =
		all ? choose(all->sets[hash_64(identity, SET_BITS)], identity) : NULL;

	return ledger && atomic_read(&ledger->waiters) ? ledger : NULL;
}

bool kontend_ledger_has_sleepers(unsigned long lock)
{
	const struct kontend_ledger *ledger = find_in_use(lock);

	return ledger && READ_ONCE(ledger->identity) == lock;
}

/* Begin a @release of @lock that wakes nobody. Returns false if nobody spins for it. */
bool kontend_ledger_find_spinners(struct kontend_release *release, unsigned long lock)
{
	*release = (struct kontend_release){ .identity = identity_of_spinners(lock) };
	release->ledger = find_in_use(release->identity);
	if (release->ledger)
		release->since = READ_ONCE(release->ledger->since);
	return release->ledger;
}

static __always_inline bool enter_release(const struct kontend_release *release)
{
	if (unlikely(!enter(release->ledger)))
		return false;
	if (likely(release->ledger->identity == release->identity &&
		   (!release->wait || READ_ONCE(release->wait->claim.ledger) == release->ledger)))
		return true;
	leave(release->ledger);
	return false;
}

static void add_time(const struct kontend_release *release, struct entry *entry, u64 until)
{
	struct kontend_ledger *ledger = release->ledger;

	entry->ticks += kontend_clock_sub(until, ledger->since);
	entry->until = until;
	WRITE_ONCE(ledger->since, max(until, ledger->since));
	if (likely(release->wait))
		release->wait->claim.woken = ledger->releases;
}

/* One release can wake many waiters. Returns true if this is not the first, and is accounted for. */
bool kontend_ledger_wakes_more(struct kontend_release *release, u64 now)
{
	struct kontend_ledger *ledger = release->ledger;
	struct entry *last;
	bool is_same;

	/* This is tested again under the lock. */
	if (likely(data_race(ledger->arrived)) || !enter_release(release))
		return false;
	last = &ledger->entries[ledger->order[(ledger->releases - 1) % KNOWN_RELEASES]];
	is_same = !ledger->arrived && last->holder.task.tid == current->pid &&
		  release->wait->claim.woken != ledger->releases &&
		  !(ledger->acquired && ledger->acquirer.tid == current->pid);
	if (is_same)
		add_time(release, last, now);
	leave(ledger);
	return is_same;
}

/* An entry that no waiter can have seen at work goes first, and otherwise the smallest. */
static __always_inline u64 weight_of(const struct kontend_ledger *ledger, const struct entry *entry)
{
	return min(entry->ticks, kontend_clock_sub(entry->until, ledger->horizon));
}

static struct entry *find_entry(struct kontend_ledger *ledger, const struct kontend_holder *holder)
{
	struct entry *entry, *end = ledger->entries + ledger->nr_entries, *chosen = end;

	for (entry = ledger->entries; entry < end; entry++) {
		if (entry->holder.task.tid == holder->task.tid &&
		    entry->holder.stack_id == holder->stack_id &&
		    entry->holder.state == holder->state &&
		    entry->holder.wait_id == holder->wait_id)
			return entry;
	}
	if (ledger->nr_entries < KONTEND_LEDGER_ENTRIES) {
		ledger->nr_entries++;
	} else {
		for (entry = ledger->entries, chosen = entry; entry < end; entry++) {
			if (weight_of(ledger, entry) < weight_of(ledger, chosen))
				chosen = entry;
		}
	}
	chosen->holder = *holder;
	chosen->ticks = 0;
	chosen->first = ledger->releases;
	return chosen;
}

static struct entry *add_release(struct kontend_ledger *ledger, const struct kontend_holder *holder)
{
	struct entry *entry = find_entry(ledger, holder);

	ledger->order[ledger->releases++ % KNOWN_RELEASES] = entry - ledger->entries;
	return entry;
}

/* If the current task's @turn came during @release's wait, credit the time before that. */
void kontend_ledger_inherit(struct kontend_release *release, const struct kontend_turn *turn)
{
	struct kontend_ledger *ledger = release->ledger;
	const struct kontend_share *share;

	if (!kontend_clock_sub(turn->acquired, release->since) || !enter_release(release))
		return;
	for (share = turn->shares; share < turn->shares + ARRAY_SIZE(turn->shares); share++) {
		u64 ticks = min(share->ticks, kontend_clock_sub(share->until, ledger->since));

		if (ticks) {
			struct entry *entry = add_release(ledger, &share->holder);

			entry->ticks += ticks;
			entry->until = share->until;
		}
	}
	kontend_task_describe(&ledger->acquirer, current);
	ledger->acquired = turn->acquired;
	release->since = turn->acquired;
	WRITE_ONCE(ledger->since, turn->acquired);
	leave(ledger);
}

/* The time up to a release that was missed is nobody's, and dates no later hold. */
static noinline void add_missed(const struct kontend_release *release)
{
	struct kontend_ledger *ledger = release->ledger;
	u64 missed = READ_ONCE(ledger->missed);

	add_time(release, add_release(ledger, &(struct kontend_holder){}), missed);
	if (ledger->arrived < missed)
		ledger->arrived = 0;
	if (ledger->acquired < missed)
		ledger->acquired = 0;
}

/* @holder has kept the lock from the previous release @until then. */
struct kontend_hold kontend_ledger_credit(const struct kontend_release *release,
					  const struct kontend_holder *holder, u64 until)
{
	struct kontend_ledger *ledger = release->ledger;
	struct kontend_hold hold = {};

	if (!enter_release(release)) {
		if (READ_ONCE(ledger->identity) == release->identity)
			WRITE_ONCE(ledger->missed, until);
		return hold;
	}
	if (unlikely(kontend_clock_sub(READ_ONCE(ledger->missed), ledger->since)))
		add_missed(release);
	hold.is_exact = ledger->acquired && ledger->acquirer.tid == holder->task.tid;
	if (hold.is_exact || ledger->arrived)
		hold.ticks = kontend_clock_sub(until,
					       hold.is_exact ? ledger->acquired : ledger->arrived);
	ledger->arrived = 0;
	ledger->acquired = 0;

	add_time(release, add_release(ledger, holder), until);
	leave(ledger);
	return hold;
}

size_t kontend_ledgers_bytes(void)
{
	return PAGE_ALIGN(sizeof(struct ledgers));
}

/* The caller serialises this and the next. */
int kontend_ledgers_alloc(void)
{
	struct ledgers *all = vzalloc(sizeof(*all));
	static u64 generation;

	if (!all)
		return -ENOMEM;
	all->generation = ++generation;
	rcu_assign_pointer(ledgers, all);
	return 0;
}

/* Waits that are in a ledger find out when they end. */
void kontend_ledgers_free(void)
{
	struct ledgers *all = rcu_replace_pointer(ledgers, NULL, true);

	synchronize_rcu();
	vfree(all);
}
