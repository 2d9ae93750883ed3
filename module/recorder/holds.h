/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adding a hold to the tables of the recorders that blame.
 *
 * A row of holds is made from a wait that one of them held up, so its lock gets that wait's name.
 * The wait is another task's, which can end it and begin another in the same place at any time.
 */
#ifndef KONTEND_RECORDER_HOLDS_H
#define KONTEND_RECORDER_HOLDS_H

#include "describe/class.h"
#include "describe/frame_hash.h"
#include "recorder/dispatch.h"

void __kontend_dispatch_hold(unsigned long recorders, const struct kontend_wait *wait, u64 id,
			     const struct kontend_holder *holder, struct kontend_hold hold);
bool kontend_hold_is_too_short(const struct kontend_wait *wait, u64 min_wait_ns);
struct kontend_row *kontend_hold_add_row(const struct kontend_recorder *recorder,
					 const struct kontend_wait *wait, u64 id,
					 const struct kontend_holder *holder, u64 tag);

/* Was all that has been read of @wait the wait @id's? */
static __always_inline bool kontend_wait_is_still(const struct kontend_wait *wait, u64 id)
{
	/* Pairs with the smp_wmb() that begins a wait. */
	smp_rmb();
	if (likely(READ_ONCE(wait->open_id) == id))
		return true;
	/* A sleep is in its ledger before it is open. Pairs with kontend_ledger_join(). */
	return smp_load_acquire(&wait->claim.ledger) && READ_ONCE(wait->id) == id;
}

/* Hash what the lock's name and object can depend on, beside its key. */
static __always_inline u64 kontend_hash_code(const struct kontend_wait *wait)
{
	u64 hash = wait->kernel_hash + wait->object_id;
	unsigned int count;

	if (!kontend_class_is_memory(&wait->record.key))
		return hash;
	/* A lock with no address has one name in all the processes that share a layout. */
	if (wait->record.key.lock)
		hash = kontend_hash_frame(hash, wait->record.key.waiter.pid);
	count = min(READ_ONCE(wait->nr_user), KONTEND_FOLDED_APP_FRAMES);
	if (likely(count && wait->user_hashes.all))
		return kontend_hash_frame(hash, wait->user_hashes.first);
	return kontend_hash_frame(hash, kontend_hash_frames(0, wait->user_frames, count));
}

static __always_inline u64 kontend_hash_hold(const struct kontend_table *table,
					     const struct kontend_wait *wait,
					     const struct kontend_holder *holder)
{
	const struct kontend_key *key = &wait->record.key;
	u64 code = kontend_hash_code(wait) + rol64(holder->stack_id, 32);
	u64 hash = kontend_hash_place(table->seeds, key, key->lock, code);

	return kontend_mix_task(hash, table->seeds[1], &holder->task) | 1;
}

static __always_inline void kontend_dispatch_hold_to(unsigned int index,
						     const struct kontend_wait *wait, u64 id,
						     const struct kontend_holder *holder,
						     struct kontend_hold hold)
{
	const struct kontend_recorder *recorder = rcu_dereference_sched(kontend_recorders[index]);
	struct kontend_table *table;
	struct kontend_row *row;
	u64 tag, ns;

	if (unlikely(!recorder || !kontend_recorder_saw(recorder, wait)))
		return;
	table = &raw_cpu_ptr(recorder->cpus)->holds;
	if (!kontend_table_exists(table) ||
	    (unlikely(recorder->min_wait_ns) &&
	     kontend_hold_is_too_short(wait, recorder->min_wait_ns)))
		return;
	/* A tag is used only if the wait's id vouches for what it was made from. */
	tag = data_race(kontend_hash_hold(table, wait, holder));
	row = kontend_table_find(table, tag);
	if (unlikely(!row || !kontend_wait_is_still(wait, id)))
		row = row ? NULL : kontend_hold_add_row(recorder, wait, id, holder, tag);
	ns = kontend_clock_to_ns(hold.ticks);
	if (unlikely(!row)) {
		kontend_table_drop(table, 1, ns);
		return;
	}
	kontend_row_add(row, ns, kontend_bucket(ns));
	row->failed += !hold.is_exact;
}

/*
 * @holder's @hold has just ended, and held up @wait, whose filters apply. The caller has read @id
 * from it, and then seen it open or in its ledger. Runs inside the guard.
 */
static __always_inline void kontend_dispatch_hold(const struct kontend_wait *wait, u64 id,
						  const struct kontend_holder *holder,
						  struct kontend_hold hold)
{
	unsigned long recorders;

	if (!hold.ticks)
		return;
	/* Pairs with the release that opens a wait, or ends its join. */
	smp_rmb();
	recorders = READ_ONCE(wait->recorders);
	if (likely(recorders == KONTEND_FIRST_RECORDER))
		kontend_dispatch_hold_to(0, wait, id, holder, hold);
	else if (recorders)
		__kontend_dispatch_hold(recorders, wait, id, holder, hold);
}

#endif
