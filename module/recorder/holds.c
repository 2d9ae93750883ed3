// SPDX-License-Identifier: GPL-2.0-only
/*
 * A row of holds is made from a wait that one of them held up, so its lock gets that wait's name.
 * The wait is another task's, which can end it and begin another in the same place at any time.
 */
#include "recorder/holds.h"

#include "describe/class.h"
#include "describe/frame_hash.h"
#include "recorder/dispatch.h"

/* Was all that has been read of @wait the wait @id's? */
static __always_inline bool is_still(const struct kontend_wait *wait, u64 id)
{
	/* Pairs with the smp_wmb() that begins a wait. */
	smp_rmb();
	if (likely(READ_ONCE(wait->open_id) == id))
		return true;
	/* A sleep is in its ledger before it is open. Pairs with kontend_ledger_join(). */
	return smp_load_acquire(&wait->claim.ledger) && READ_ONCE(wait->id) == id;
}

/* Hash what the lock's name and object can depend on, beside its key. */
static __always_inline u64 hash_code(const struct kontend_wait *wait)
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

static __always_inline u64 hash_hold(const struct kontend_table *table,
				     const struct kontend_wait *wait,
				     const struct kontend_holder *holder)
{
	const struct kontend_key *key = &wait->record.key;
	u64 code = kontend_hash_frame(hash_code(wait), holder->stack_id);
	u64 hash = kontend_hash_place(table->seeds, key, key->lock, code);

	return kontend_mix_task(hash, table->seeds[1], &holder->task) | 1;
}

static noinline void copy_wait(struct kontend_wait *copy, const struct kontend_wait *wait,
			       const struct kontend_holder *holder)
{
	/* The waiter may be rewriting @wait, which is_still() then detects. */
	data_race(*copy = *wait);
	copy->holder =
		(struct kontend_holder){ .task = holder->task, .stack_id = holder->stack_id };
	copy->record.header.flags |= KONTEND_FLAG_BLAME;
}

static noinline bool is_too_short(const struct kontend_wait *wait, u64 min_wait_ns)
{
	u64 ticks = kontend_clock_sub(kontend_clock_read(), READ_ONCE(wait->start));

	return kontend_clock_to_ns(ticks) < min_wait_ns;
}

/* Returns NULL if the wait @id has gone. */
static __always_inline struct kontend_row *find_row(const struct kontend_recorder *recorder,
						    struct kontend_recorder_cpu *local,
						    const struct kontend_wait *wait, u64 id,
						    const struct kontend_holder *holder)
{
	struct kontend_table *table = &local->holds;
	/* A tag is used only if is_still() vouches for what it was made from. */
	u64 tag = data_race(hash_hold(table, wait, holder));
	struct kontend_set *set = kontend_tier_set_of(&table->tiers[KONTEND_TIER_DETAIL], tag);
	unsigned int way;
	struct kontend_row *row = kontend_table_find(table, set, tag, &way);

	if (likely(row))
		return is_still(wait, id) ? row : NULL;
	copy_wait(&local->held_up, wait, holder);
	if (!is_still(wait, id))
		return NULL;
	return kontend_table_add_row(table, &recorder->format, &local->held_up, set, way, tag);
}

/*
 * @holder's @hold has just ended, and held up @wait, whose filters apply. The caller has read @id
 * from it, and then seen it open or in its ledger. Runs inside the guard.
 */
void kontend_dispatch_hold(const struct kontend_wait *wait, u64 id,
			   const struct kontend_holder *holder, struct kontend_hold hold)
{
	unsigned long recorders;

	if (!hold.ticks)
		return;
	/* Pairs with the release that opens a wait, or ends its join. */
	smp_rmb();
	for (recorders = READ_ONCE(wait->recorders); recorders; recorders &= recorders - 1) {
		const struct kontend_recorder *recorder =
			rcu_dereference_sched(kontend_recorders[__ffs(recorders)]);
		struct kontend_recorder_cpu *local;
		struct kontend_row *row;
		u64 ns;

		if (unlikely(!recorder || recorder->epoch > READ_ONCE(wait->epoch)))
			continue;
		local = raw_cpu_ptr(recorder->cpus);
		if (!kontend_table_exists(&local->holds) ||
		    (unlikely(recorder->min_wait_ns) && is_too_short(wait, recorder->min_wait_ns)))
			continue;
		row = find_row(recorder, local, wait, id, holder);
		ns = kontend_clock_to_ns(hold.ticks);
		if (unlikely(!row)) {
			kontend_table_drop(&local->holds, 1, ns);
			continue;
		}
		kontend_row_add(row, ns, kontend_bucket(ns));
		row->failed += !hold.is_exact;
	}
}
