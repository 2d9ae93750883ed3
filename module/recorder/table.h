/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's statistics for one recorder. It is written, read and cleared only inside
 * that CPU's guard.
 */
#ifndef KONTEND_RECORDER_TABLE_H
#define KONTEND_RECORDER_TABLE_H

#include "recorder/wait_format.h"

#define KONTEND_TABLE_WAYS 8

struct kontend_row {
	u64 count;
	u64 wait_ns;
	u64 min_ns;
	u64 max_ns;
	u64 spin_ns; /* not kept for types that only spin */
	u64 failed;
	u64 inherited; /* the weight of the row that this one replaced */
	struct kontend_key key;
	struct kontend_stack stack;
	u32 buckets[KONTEND_NR_BUCKETS];
	u64 frames[];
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

	void *sets; /* NULL if this CPU keeps no statistics */
	u32 nr_sets;
	u32 set_bytes;
	u32 row_bytes;
	u64 seeds[2];
};

/* One step of reading a table. */
struct kontend_table_read {
	struct kontend_table *table;
	struct kontend_record header; /* for each row */
	bool clear;
	u32 set; /* the next set to read */
	void *buffer;
	size_t capacity; /* at least KONTEND_TABLE_READ_BYTES */
	size_t used;
	struct kontend_dropped dropped; /* each step adds to this */
};

/* The most that one set's rows can take as records. */
#define KONTEND_TABLE_READ_BYTES                                                          \
	(KONTEND_TABLE_WAYS *                                                             \
	 (sizeof(struct kontend_row_record) + 2 * KONTEND_MAX_STACK_DEPTH * sizeof(u64) + \
	  KONTEND_NR_BUCKETS * sizeof(u32)))

int kontend_table_init(struct kontend_table *table, const struct kontend_wait_format *format,
		       size_t bytes, int node);
void kontend_table_destroy(struct kontend_table *table);
struct kontend_row *kontend_table_row(struct kontend_table *table,
				      const struct kontend_wait_format *format,
				      const struct kontend_wait *wait);
u32 kontend_table_next_used(const struct kontend_table *table, u32 set);
void kontend_table_read(void *read);

static __always_inline void kontend_row_add(struct kontend_row *row, u64 wait_ns,
					    unsigned int bucket)
{
	row->count++;
	row->wait_ns += wait_ns;
	row->buckets[bucket]++;
	if (unlikely(wait_ns < row->min_ns))
		row->min_ns = wait_ns;
	if (unlikely(wait_ns > row->max_ns))
		row->max_ns = wait_ns;
}

#endif
