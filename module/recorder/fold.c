// SPDX-License-Identifier: GPL-2.0-only
/*
 * A full set of folded rows passes one on to the next tier: the lightest, leaving aside the few
 * that were last added to. So a heavy row stays however old it is, and a busy one however light.
 */
#include "recorder/fold.h"

#include "describe/class.h"
#include "describe/frame_hash.h"
#include "describe/object.h"
#include "guard.h"

/* These frames reach the code that chose the lock, through helpers such as __wake_up(). */
#define CALLER_FRAMES 4
#define MAX_BUSY_ROWS 4U

/*
 * Do as coarsen() for a lock in an application's memory. Its process names it, by its address
 * if it is static and by its frames if not. From the second tier on, that process stands for all
 * that have its layout.
 */
static unsigned int coarsen_application(struct kontend_row *row, unsigned int index)
{
	struct kontend_key *key = &row->key;

	switch (index) {
	case KONTEND_TIER_LOCK:
		if (row->stack.nr_user > KONTEND_FOLDED_APP_FRAMES)
			row->flags |= KONTEND_FLAG_USER_CUT;
		row->stack.nr_user = min_t(u8, row->stack.nr_user, KONTEND_FOLDED_APP_FRAMES);
		return KONTEND_FOLDED_APP_FRAMES;
	case KONTEND_TIER_CLASS:
		return key->lock ? 0 : KONTEND_FOLDED_APP_FRAMES;
	case KONTEND_TIER_NAME:
		key->lock = 0;
		return KONTEND_FOLDED_APP_FRAMES;
	default:
		key->class_kind = KONTEND_CLASS_TYPE;
		key->class_id = 0;
		key->waiter.pid = 0;
		row->flags |= KONTEND_FLAG_USER_CUT;
		row->stack.nr_user = 0;
		return 0;
	}
}

/* Take from a row of detail what no folded row keeps. */
static void strip(struct kontend_row *row)
{
	struct kontend_key *key = &row->key;

	key->waiter = (struct kontend_task){ .pid = key->waiter.pid };
	key->holder = (struct kontend_task){};
	key->holder_state = KONTEND_HOLDER_UNKNOWN;
	row->flags = (row->flags & ~KONTEND_FLAG_BLAME) | KONTEND_FLAG_FOLDED;
	row->inherited = 0;
	if (row->flags & KONTEND_FLAG_SAMPLED) {
		u64 *frames = row->frames + row->stack.nr_kernel;

		memmove(frames, frames + 1, --row->stack.nr_user * sizeof(*frames));
		row->flags &= ~KONTEND_FLAG_SAMPLED;
	}
	if (key->type == KONTEND_LOCK_SLEEP) {
		key->class_kind = KONTEND_CLASS_NONE;
		key->class_id = 0;
	}
	if (kontend_class_is_memory(key))
		return;
	key->waiter.pid = 0;
	if (row->stack.nr_user)
		row->flags |= KONTEND_FLAG_USER_CUT;
	row->stack.nr_user = 0;
}

/* Take from @row what tier @index does not keep. Returns how many frames tell its rows apart. */
static unsigned int coarsen(struct kontend_row *row, unsigned int index)
{
	struct kontend_key *key = &row->key;

	if (kontend_class_is_memory(key))
		return coarsen_application(row, index);
	switch (index) {
	case KONTEND_TIER_LOCK:
		return CALLER_FRAMES;
	case KONTEND_TIER_CLASS:
		kontend_class_merge_instances(key);
		row->object_id = kontend_object_merge(row->object_id);
		return CALLER_FRAMES;
	case KONTEND_TIER_NAME:
		/* In a cache that several structures share, the caller tells which one it is. */
		if (key->class_kind)
			return key->class_kind == KONTEND_CLASS_SLAB;
		return key->lock ? 0 : CALLER_FRAMES;
	default:
		key->lock = 0;
		if (key->class_kind == KONTEND_CLASS_FILE || key->class_kind == KONTEND_CLASS_SYSV)
			*key = (struct kontend_key){ .type = key->type,
						     .class_kind = KONTEND_CLASS_TYPE };
		return !key->class_kind;
	}
}

/* A folded row has the kernel's frames or an application's, and never both. */
static unsigned int count_frames(const struct kontend_row *row)
{
	return row->stack.nr_kernel + row->stack.nr_user;
}

/* @into keeps the frames that both rows start with. */
static void merge_stacks(struct kontend_row *into, const struct kontend_row *row)
{
	bool is_application = kontend_class_is_memory(&row->key);
	unsigned int common = 0;

	while (common < count_frames(into) && common < count_frames(row) &&
	       into->frames[common] == row->frames[common])
		common++;
	into->flags |= row->flags;
	if (common < count_frames(into) || common < count_frames(row))
		into->flags |= is_application ? KONTEND_FLAG_USER_CUT : KONTEND_FLAG_KERNEL_CUT;
	if (is_application)
		into->stack.nr_user = common;
	else
		into->stack.nr_kernel = common;
}

static void merge_rows(struct kontend_row *into, const struct kontend_row *row)
{
	unsigned int bucket, count = kontend_row_buckets(row, &bucket);

	for (; count; count--, bucket++)
		into->buckets[bucket] += row->buckets[bucket];
	into->count += row->count;
	into->wait_ns += row->wait_ns;
	into->spin_ns += row->spin_ns;
	into->failed += row->failed;
	into->earlier_ns += row->earlier_ns;
	into->min_ns = min(into->min_ns, row->min_ns);
	into->max_ns = max(into->max_ns, row->max_ns);
	merge_stacks(into, row);
}

/* Make @into an empty row with @row's key and stack. */
static void begin_row(struct kontend_row *into, const struct kontend_row *row)
{
	kontend_row_clear(into);
	into->key = row->key;
	into->object_id = row->object_id;
	into->stack = row->stack;
	into->flags = row->flags;
	memcpy(into->frames, row->frames, kontend_stack_bytes(row->stack));
}

/* Returns the way that can take @row, else the first unused one, else the number of ways. */
static unsigned int find_way(const struct kontend_tier *tier, struct kontend_set *set, u64 tag,
			     const struct kontend_row *row)
{
	unsigned int way;

	for (way = 0; way < tier->ways && set->tags[way]; way++) {
		/* The limit keeps each bucket from overflowing. */
		if (set->tags[way] == tag &&
		    kontend_tier_row(tier, set, way)->count + row->count <= U32_MAX)
			break;
	}
	return way;
}

static unsigned int choose_victim(const struct kontend_tier *tier, struct kontend_set *set)
{
	unsigned int rank, victim = 0;
	u64 lightest = U64_MAX;

	for (rank = min(tier->ways / 2, MAX_BUSY_ROWS); rank < tier->ways; rank++) {
		u64 weight = kontend_row_weight(kontend_tier_row(tier, set, set->order[rank]));

		if (weight <= lightest) {
			lightest = weight;
			victim = set->order[rank];
		}
	}
	return victim;
}

static void move_to_front(struct kontend_set *set, u8 way)
{
	unsigned int rank = 0;
	u8 carried = way;

	do {
		swap(carried, set->order[rank]);
		rank++;
	} while (carried != way);
}

/* Add @row to the first tier from @index on that has room. This recurses once for each tier. */
static void fold(struct kontend_table *table, struct kontend_row *row, unsigned int index)
{
	for (; index < KONTEND_NR_TIERS; index++) {
		const struct kontend_tier *tier = &table->tiers[index];
		unsigned int way, nr_frames = coarsen(row, index);
		struct kontend_set *set;
		bool is_new;
		u64 tag;

		nr_frames = min(nr_frames, count_frames(row));
		if (!row->key.lock && !row->key.class_kind && !nr_frames)
			break;
		tag = index == KONTEND_TIER_LOCK ? row->key.waiter.pid : 0;
		tag = kontend_hash_frames(tag, row->frames, nr_frames) + row->object_id;
		tag = kontend_hash_place(table->seeds, &row->key, row->key.lock, tag) | 1;
		set = kontend_tier_set_of(tier, tag);
		way = find_way(tier, set, tag, row);

		is_new = way == tier->ways || !set->tags[way];
		if (way == tier->ways) {
			if (kontend_table_is_held(table))
				continue;
			way = choose_victim(tier, set);
			fold(table, kontend_tier_row(tier, set, way), index + 1);
		} else if (is_new) {
			set->order[way] = way;
		}
		if (is_new)
			begin_row(kontend_tier_row(tier, set, way), row);
		WRITE_ONCE(set->tags[way], tag);
		merge_rows(kontend_tier_row(tier, set, way), row);
		move_to_front(set, way);
		return;
	}
	kontend_table_drop(table, row->count, row->wait_ns);
	table->dropped.spin_ns += kontend_row_spin_ns(row);
}

/* Move the waits of @row, a row of detail or the spare one, into the folded rows. */
void kontend_fold_row(struct kontend_table *table, struct kontend_row *row)
{
	if (!row->count)
		return;
	strip(row);
	/* Only its sample could have told whether such a sleep was a wait for a lock. */
	if (row->key.type == KONTEND_LOCK_SLEEP && table->is_of_holds)
		kontend_table_drop(table, row->count, row->wait_ns);
	else if (row->key.type == KONTEND_LOCK_SLEEP && !row->stack.nr_kernel)
		kontend_miss();
	else
		fold(table, row, KONTEND_TIER_LOCK);
	kontend_row_clear(row);
}
