/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's statistics of waits, or of holds, for one recorder. It is written, read and cleared
 * only inside that CPU's guard.
 */
#ifndef KONTEND_RECORDER_TABLE_H
#define KONTEND_RECORDER_TABLE_H

#include <linux/jiffies.h>

#include "recorder/row.h"
#include "recorder/wait_format.h"

#define KONTEND_DETAIL_WAYS 8
#define KONTEND_MAX_WAYS 16
/* A row with this many waits is left alone and another is begun, so that no bucket overflows. */
#define KONTEND_MAX_ROW_COUNT S32_MAX
/* This many reads that do not clear can each hold a table still. Any more share a hold. */
#define KONTEND_TABLE_HOLDS 8

/* A row that must go is folded into the next tier. Each tier tells rows apart by less. */
enum {
	KONTEND_TIER_DETAIL, /* by the whole key and stack */
	KONTEND_TIER_LOCK, /* by the lock and its caller */
	KONTEND_TIER_CLASS, /* likewise, but locks of one name are one */
	KONTEND_TIER_NAME, /* by no more than the name depends on */
	KONTEND_TIER_LAST, /* by the class, or else by the calling function */
	KONTEND_NR_TIERS,
};

struct kontend_set {
	u64 tags[KONTEND_MAX_WAYS]; /* each row's hash; the used ways come first, the rest are 0 */
	u8 order[KONTEND_MAX_WAYS]; /* of folded rows: the used ways, the one last added to first */
	u8 rows[] __aligned(8);
};

struct kontend_tier {
	void *sets;
	u32 nr_sets;
	u32 set_bytes;
	u32 row_bytes;
	u32 ways;
};

struct kontend_dropped {
	u64 count;
	u64 wait_ns;
	u64 spin_ns;
};

struct kontend_table {
	/* The row that this wait found when it began. Anything that moves rows resets the id. */
	u64 prepared_id;
	struct kontend_row *prepared;

	u64 seeds[2];
	struct kontend_tier tiers[KONTEND_NR_TIERS];
	u32 nr_sets; /* in all tiers, which a read numbers in their order */
	bool is_of_holds;

	/* This row takes a wait for which a table that is held has no room, until it is folded. */
	struct kontend_row *spare;
	unsigned long held_until[KONTEND_TABLE_HOLDS]; /* in jiffies; 0 if released */
	struct kontend_dropped dropped;
	u64 cleared_at; /* on the waits' clock. The reader writes it, from any CPU. */
};

int kontend_table_init(struct kontend_table *table, const struct kontend_wait_format *format,
		       size_t bytes, int node);
void kontend_table_destroy(struct kontend_table *table);
struct kontend_row *kontend_table_add_row(struct kontend_table *table,
					  const struct kontend_wait_format *format,
					  const struct kontend_wait *wait, u64 tag);

/* A CPU that keeps no statistics has no table. */
static __always_inline bool kontend_table_exists(const struct kontend_table *table)
{
	return table->tiers[KONTEND_TIER_DETAIL].sets;
}

/* While a table is held no row moves, since a read under way would see it twice or never. */
static __always_inline bool kontend_table_is_held(const struct kontend_table *table)
{
	unsigned int hold;

	for (hold = 0; hold < KONTEND_TABLE_HOLDS; hold++) {
		if (time_before(jiffies, READ_ONCE(table->held_until[hold])))
			return true;
	}
	return false;
}

static __always_inline struct kontend_set *kontend_tier_set(const struct kontend_tier *tier,
							    u32 index)
{
	return tier->sets + (size_t)index * tier->set_bytes;
}

static __always_inline struct kontend_set *kontend_tier_set_of(const struct kontend_tier *tier,
							       u64 tag)
{
	return kontend_tier_set(tier, reciprocal_scale(tag >> 32, tier->nr_sets));
}

static __always_inline struct kontend_row *
kontend_tier_row(const struct kontend_tier *tier, struct kontend_set *set, unsigned int way)
{
	return (struct kontend_row *)(set->rows + way * tier->row_bytes);
}

/* Returns the row of detail with @tag, or NULL. */
static __always_inline struct kontend_row *kontend_table_find(const struct kontend_table *table,
							      u64 tag)
{
	const struct kontend_tier *tier = &table->tiers[KONTEND_TIER_DETAIL];
	struct kontend_set *set = kontend_tier_set_of(tier, tag);
	struct kontend_row *row = kontend_tier_row(tier, set, 0);
	const u64 *way = set->tags;

	/* So an unused way ends every search. */
	BUILD_BUG_ON(KONTEND_DETAIL_WAYS >= KONTEND_MAX_WAYS);
	while (unlikely(*way != tag || row->count >= KONTEND_MAX_ROW_COUNT)) {
		if (!*++way)
			return NULL;
		row = (void *)row + tier->row_bytes;
	}
	return kontend_not_null(row);
}

static inline void kontend_table_drop(struct kontend_table *table, u64 count, u64 wait_ns)
{
	WRITE_ONCE(table->dropped.count, table->dropped.count + count);
	table->dropped.wait_ns += wait_ns;
}

#endif
