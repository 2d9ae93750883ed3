// SPDX-License-Identifier: GPL-2.0-only
/*
 * A key's hash picks a set of a few rows. A full set folds its lightest row, and the new row
 * inherits that weight (the Space-Saving algorithm), so that it is not folded next just for being
 * new. The weight only decides which row stays: every figure remains an exact sum.
 */
#include "recorder/table.h"

#include <linux/random.h>
#include <linux/vmalloc.h>

#include "describe/class.h"
#include "describe/frame_hash.h"
#include "describe/object.h"
#include "describe/task.h"
#include "recorder/find_row.h"
#include "recorder/fold.h"

/* Each tier gets this percentage of the memory that the tiers before it have left. */
static const u8 tier_shares[KONTEND_NR_TIERS] = {
	[KONTEND_TIER_DETAIL] = 60, [KONTEND_TIER_LOCK] = 20,  [KONTEND_TIER_CLASS] = 25,
	[KONTEND_TIER_NAME] = 70,   [KONTEND_TIER_LAST] = 100,
};

static unsigned int detail_frames(const struct kontend_wait_format *format)
{
	/* Only a sleep on no lock has both kinds of frames, unless all waits do. */
	if (format->user_depth || format->keeps_idle)
		return format->depth + max(format->user_depth, format->app_depth);
	return max(format->depth, format->app_depth);
}

static unsigned int folded_frames(const struct kontend_wait_format *format)
{
	return max(format->depth, format->app_depth ? KONTEND_FOLDED_APP_FRAMES : 0);
}

/* Fit @tier into about @bytes, and return how many it takes. */
static size_t size_tier(struct kontend_tier *tier, const struct kontend_wait_format *format,
			size_t bytes, bool is_detail)
{
	unsigned int nr_frames = is_detail ? detail_frames(format) : folded_frames(format);
	size_t set_overhead = sizeof(struct kontend_set) + L1_CACHE_BYTES;

	tier->row_bytes = sizeof(struct kontend_row) + nr_frames * sizeof(u64);
	tier->ways = KONTEND_DETAIL_WAYS;
	if (!is_detail)
		tier->ways = clamp_t(size_t, (bytes - set_overhead) / tier->row_bytes, 1,
				     KONTEND_MAX_WAYS);
	tier->set_bytes = L1_CACHE_ALIGN(sizeof(struct kontend_set) + tier->ways * tier->row_bytes);
	tier->nr_sets = max_t(size_t, bytes / tier->set_bytes, 1);
	return (size_t)tier->nr_sets * tier->set_bytes;
}

int kontend_table_init(struct kontend_table *table, const struct kontend_wait_format *format,
		       size_t bytes, int node)
{
	size_t spare_bytes = sizeof(struct kontend_row) + detail_frames(format) * sizeof(u64);
	size_t used = spare_bytes;
	unsigned int index;
	void *memory;

	for (index = 0; index < KONTEND_NR_TIERS; index++)
		used += size_tier(&table->tiers[index], format,
				  (bytes - used) * tier_shares[index] / 100,
				  index == KONTEND_TIER_DETAIL);
	memory = vzalloc_node(used, node);
	if (!memory)
		return -ENOMEM;

	for (index = 0; index < KONTEND_NR_TIERS; index++) {
		struct kontend_tier *tier = &table->tiers[index];

		tier->sets = memory;
		memory = kontend_tier_set(tier, tier->nr_sets);
		table->nr_sets += tier->nr_sets;
	}
	table->spare = memory;
	get_random_bytes(table->seeds, sizeof(table->seeds));
	return 0;
}

void kontend_table_destroy(struct kontend_table *table)
{
	vfree(table->tiers[KONTEND_TIER_DETAIL].sets);
}

static u64 row_lock(const struct kontend_key *key, u32 flags)
{
	return (flags & KONTEND_CONFIG_MERGE_INSTANCES) && kontend_class_names_lock(key) ?
		       0 :
		       key->lock;
}

static u64 row_object(const struct kontend_wait *wait, u32 flags)
{
	return flags & KONTEND_CONFIG_MERGE_INSTANCES ? kontend_object_merge(wait->object_id) :
							wait->object_id;
}

static u64 hash_kept_frames(const struct kontend_wait_format *format,
			    const struct kontend_wait *wait)
{
	struct kontend_stack stack = kontend_format_stack(format, wait);
	u64 hash = kontend_hash_frames(0, wait->kernel_frames, stack.nr_kernel);

	/* An application's addresses mean nothing without its process. */
	if (stack.nr_user) {
		u64 frames = stack.nr_user == wait->nr_user ? wait->user_hashes.all : 0;

		hash = kontend_hash_frame(hash, wait->record.key.waiter.pid);
		hash = kontend_hash_frame(
			hash, frames ?: kontend_hash_frames(0, wait->user_frames, stack.nr_user));
	}
	return hash + kontend_format_flags(format, wait);
}

/* Hash what a recorder with @format keeps of @wait, but for its holder. */
u64 kontend_hash_kept(const struct kontend_table *table, const struct kontend_wait_format *format,
		      const struct kontend_wait *wait)
{
	const struct kontend_key *key = &wait->record.key;
	u64 hash = wait->kernel_hash;

	if (wait->nr_kernel > format->depth || wait->nr_user)
		hash = hash_kept_frames(format, wait);
	hash = kontend_hash_place(table->seeds, key, row_lock(key, format->flags),
				  hash + row_object(wait, format->flags));
	if (format->flags & KONTEND_CONFIG_MERGE_TASKS)
		return hash;
	return kontend_mix_task(hash, table->seeds[1], &key->waiter);
}

static void fill_row(struct kontend_row *row, const struct kontend_wait_format *format,
		     const struct kontend_wait *wait, u64 inherited)
{
	kontend_row_clear(row);
	row->inherited = inherited;

	row->key = wait->record.key;
	row->key.lock = row_lock(&wait->record.key, format->flags);
	row->object_id = row_object(wait, format->flags);
	row->stack = kontend_format_stack(format, wait);
	if (format->flags & KONTEND_CONFIG_MERGE_TASKS)
		row->key.waiter = (struct kontend_task){ .pid = row->stack.nr_user ?
									row->key.waiter.pid :
									0 };
	if (format->flags & KONTEND_CONFIG_MERGE_HOLDERS) {
		row->key.holder = (struct kontend_task){};
		row->key.holder_state = KONTEND_HOLDER_UNKNOWN;
	}
	if (kontend_format_blames(format, wait))
		kontend_format_holder(&row->key, &row->blame, &wait->holder);
	kontend_task_translate(&row->key, format->pid_ns);

	row->flags = kontend_format_flags(format, wait);
	kontend_copy_frames(row->frames, wait, row->stack);
}

/* Returns the way that is now free. */
static unsigned int fold_lightest(struct kontend_table *table, struct kontend_set *set, u64 *weight)
{
	const struct kontend_tier *tier = &table->tiers[KONTEND_TIER_DETAIL];
	unsigned int way, lightest = 0;

	*weight = U64_MAX;
	for (way = 0; way < KONTEND_DETAIL_WAYS; way++) {
		const struct kontend_row *row = kontend_tier_row(tier, set, way);

		if (kontend_row_weight(row) < *weight) {
			*weight = kontend_row_weight(row);
			lightest = way;
		}
	}
	kontend_fold_row(table, kontend_tier_row(tier, set, lightest));
	return lightest;
}

/* Add a row for @wait, whose @tag kontend_table_find() has not found. */
struct kontend_row *kontend_table_add_row(struct kontend_table *table,
					  const struct kontend_wait_format *format,
					  const struct kontend_wait *wait, u64 tag)
{
	struct kontend_set *set = kontend_tier_set_of(&table->tiers[KONTEND_TIER_DETAIL], tag);
	struct kontend_row *row;
	unsigned int way = 0;
	u64 inherited = 0;

	while (way < KONTEND_DETAIL_WAYS && set->tags[way])
		way++;
	table->prepared_id = 0;
	if (way == KONTEND_DETAIL_WAYS && kontend_table_is_held(table)) {
		row = table->spare;
		kontend_fold_row(table, row);
	} else {
		if (way == KONTEND_DETAIL_WAYS)
			way = fold_lightest(table, set, &inherited);
		WRITE_ONCE(set->tags[way], tag);
		row = kontend_tier_row(&table->tiers[KONTEND_TIER_DETAIL], set, way);
	}
	fill_row(row, format, wait, inherited);
	return row;
}
