// SPDX-License-Identifier: GPL-2.0-only
/*
 * A full set of folded rows passes one on to the next tier: the lightest, leaving aside the few
 * that were last added to. So a heavy row stays however old it is, and a busy one however light.
 */
#include "recorder/fold.h"

#include "describe/class.h"
#include "describe/frame_hash.h"

/* These frames reach the code that chose the lock, through helpers such as __wake_up(). */
#define CALLER_FRAMES 4
#define MAX_BUSY_ROWS 4U

/* Take from @row what tier @index does not keep. Returns how many frames tell its rows apart. */
static unsigned int coarsen(struct kontend_row *row, unsigned int index)
{
	struct kontend_key *key = &row->key;

	switch (index) {
	case KONTEND_TIER_LOCK:
		key->waiter = (struct kontend_task){};
		key->holder = (struct kontend_task){};
		key->holder_state = KONTEND_HOLDER_UNKNOWN;
		row->flags |= KONTEND_FLAG_FOLDED;
		/* An application's addresses mean nothing without its process. */
		if (row->stack.nr_user)
			row->flags |= KONTEND_FLAG_USER_CUT;
		row->stack.nr_user = 0;
		row->inherited = 0;
		return CALLER_FRAMES;
	case KONTEND_TIER_CLASS:
		kontend_class_merge_instances(key);
		return CALLER_FRAMES;
	case KONTEND_TIER_NAME:
		/* In a cache that several structures share, the caller tells which one it is. */
		if (key->class_kind)
			return key->class_kind == KONTEND_CLASS_SLAB;
		return key->lock ? 0 : CALLER_FRAMES;
	default:
		key->lock = 0;
		return !key->class_kind;
	}
}

/* @into keeps the frames that both rows start with. */
static void merge_stacks(struct kontend_row *into, const struct kontend_row *row)
{
	unsigned int common = 0;

	while (common < into->stack.nr_kernel && common < row->stack.nr_kernel &&
	       into->frames[common] == row->frames[common])
		common++;
	into->flags |= row->flags;
	if (common < into->stack.nr_kernel || common < row->stack.nr_kernel)
		into->flags |= KONTEND_FLAG_KERNEL_CUT;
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

		nr_frames = min_t(unsigned int, nr_frames, row->stack.nr_kernel);
		if (!row->key.lock && !row->key.class_kind && !nr_frames)
			break;
		tag = kontend_hash_frames(0, row->frames, nr_frames);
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
	WRITE_ONCE(table->dropped.count, table->dropped.count + row->count);
	table->dropped.wait_ns += row->wait_ns;
	table->dropped.spin_ns += kontend_row_spin_ns(row);
}

/* Move the waits of @row, a row of detail or the spare one, into the folded rows. */
void kontend_fold_row(struct kontend_table *table, struct kontend_row *row)
{
	if (!row->count)
		return;
	fold(table, row, KONTEND_TIER_LOCK);
	kontend_row_clear(row);
}
