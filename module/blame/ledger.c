// SPDX-License-Identifier: GPL-2.0-only
#include "blame/ledger.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "blame/demand.h"
#include "blame/turns.h"
#include "clock.h"
#include "describe/frame_hash.h"

#define SET_BITS 10
#define WAYS 4

struct ledgers {
	u64 generation;
	struct kontend_ledger sets[1 << SET_BITS][WAYS];
};

static struct ledgers __rcu *ledgers __read_mostly;
u64 kontend_ledger_generation __read_mostly;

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

/* Returns the ledger that has @identity, or else one that is unused, or NULL. */
static __always_inline struct kontend_ledger *choose(struct ledgers *all, u64 identity)
{
	struct kontend_ledger *set = all->sets[hash_64(identity, SET_BITS)];
	unsigned int way;

	if (likely(READ_ONCE(set->identity) == identity))
		return kontend_not_null(set);
	for (way = 1; way < WAYS; way++) {
		if (READ_ONCE(set[way].identity) == identity)
			return &set[way];
	}
	for (way = 0; way < WAYS; way++) {
		if (!atomic_read(&set[way].waiters))
			return &set[way];
	}
	return NULL;
}

/* Returns NULL if nobody waits for the lock with @identity. */
struct kontend_ledger *kontend_ledger_find(u64 identity)
{
	struct ledgers *all = rcu_dereference_sched(ledgers);
	struct kontend_ledger *ledger = all ? choose(all, identity) : NULL;

	if (!ledger || !atomic_read(&ledger->waiters) || READ_ONCE(ledger->identity) != identity)
		return NULL;
	return ledger;
}

static __always_inline void join_first(struct kontend_ledger *ledger, struct kontend_claim *claim,
				       u64 identity, u64 now)
{
	WRITE_ONCE(ledger->identity, identity);
	WRITE_ONCE(ledger->since, now);
	ledger->horizon = now;
	ledger->arrived = now;
	ledger->acquired = 0;
	ledger->nr_entries = 0;
	claim->earlier = 0;
}

static __always_inline void join_others(struct kontend_ledger *ledger, struct kontend_claim *claim,
					u64 now)
{
	unsigned int i;

	ledger->arrived = ledger->arrived ?: now;
	/* A futex's waiter may be woken and yet lose the lock. */
	if (ledger->acquirer.tid == current->pid)
		ledger->acquired = 0;
	for (i = 0; i < ledger->nr_entries; i++)
		claim->ticks[i] = ledger->entries[i].ticks;
	claim->earlier = kontend_clock_sub(now, ledger->since);
}

static __always_inline void join(struct kontend_claim *claim, u64 identity, u64 kin,
				 bool makes_demand, u64 now)
{
	struct ledgers *all = rcu_dereference_sched(ledgers);
	struct kontend_ledger *ledger;

	claim->joined = now;
	WRITE_ONCE(claim->kin, kin);
	ledger = likely(all) ? choose(all, identity) : NULL;
	if (unlikely(!ledger || !kontend_ledger_lock(ledger)))
		return;
	if (!atomic_read(&ledger->waiters))
		join_first(ledger, claim, identity, now);
	else if (likely(ledger->identity == identity))
		join_others(ledger, claim, now);
	else
		goto unlock;
	atomic_inc(&ledger->waiters);
	if (makes_demand)
		kontend_demand_add(now);
	claim->releases = ledger->releases;
	WRITE_ONCE(claim->woken, ledger->releases - 1);
	WRITE_ONCE(claim->generation, all->generation);
	WRITE_ONCE(claim->identity, identity);
	/* Pairs with the acquire in kontend_credit_begin(). */
	smp_store_release(&claim->ledger, ledger);
unlock:
	kontend_ledger_unlock(ledger);
}

/* The current task is about to sleep in @wait, whose key is set, for the first time. */
void kontend_ledger_join(struct kontend_wait *wait, u64 now)
{
	wait->claim.spins = false;
	join(&wait->claim, identity_of(wait), kontend_turn_kin(wait), kontend_demand_counts(wait),
	     now);
}

/* The same for a traced wait, whose lock always has an address. It has left the spinners. */
void kontend_ledger_join_traced(struct kontend_wait *wait, u64 now)
{
	join(&wait->claim, wait->record.key.lock, 0, true, now);
}

void kontend_ledger_join_spinners(struct kontend_wait *wait, u64 now)
{
	wait->claim.spins = true;
	join(&wait->claim, kontend_identity_of_spinners(wait->record.key.lock), 0, false, now);
}

/*
 * @wait's task has found its lock held again. While it was awake no release had anybody to wake,
 * so the present hold is known only from @now on.
 */
void kontend_ledger_retry(const struct kontend_wait *wait, u64 now)
{
	struct kontend_ledger *ledger = wait->claim.ledger;

	if (!ledger || !kontend_ledger_exists(&wait->claim) || !kontend_ledger_lock(ledger))
		return;
	if (wait->claim.woken == ledger->releases)
		ledger->arrived = now;
	kontend_ledger_unlock(ledger);
}

/* Take @wait, which will never end, out of its ledger. */
void kontend_ledger_forget(struct kontend_wait *wait)
{
	struct kontend_ledger *ledger = xchg(&wait->claim.ledger, NULL);

	rcu_read_lock_sched();
	if (ledger && kontend_ledger_exists(&wait->claim)) {
		atomic_dec(&ledger->waiters);
		kontend_demand_remove(wait);
	}
	rcu_read_unlock_sched();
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
	WRITE_ONCE(kontend_ledger_generation, generation);
	rcu_assign_pointer(ledgers, all);
	return 0;
}

/* Waits that are in a ledger find out when they end. */
void kontend_ledgers_free(void)
{
	struct ledgers *all = rcu_replace_pointer(ledgers, NULL, true);

	WRITE_ONCE(kontend_ledger_generation, 0);
	synchronize_rcu();
	vfree(all);
}
