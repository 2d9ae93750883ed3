/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a table, in short steps that each run inside its CPU's guard. */
#ifndef KONTEND_RECORDER_TABLE_READ_H
#define KONTEND_RECORDER_TABLE_READ_H

#include "recorder/table.h"

struct kontend_table_read {
	struct kontend_table *table;
	struct kontend_record header; /* for each row */
	bool clear;
	u32 set; /* the next set to read */
	u32 hold; /* which of the table's holds is this read's, counting from 1; else 0 */
	void *buffer;
	size_t capacity; /* at least KONTEND_TABLE_READ_BYTES */
	size_t used;
	struct kontend_dropped dropped; /* each step adds to this */
};

/* The most that one row can take as a record, and that any one set's rows can. */
#define KONTEND_ROW_READ_BYTES                                                           \
	(sizeof(struct kontend_row_record) + 2 * KONTEND_MAX_STACK_DEPTH * sizeof(u64) + \
	 sizeof(struct kontend_blame) + KONTEND_NR_BUCKETS * sizeof(u32))
#define KONTEND_TABLE_READ_BYTES (KONTEND_MAX_WAYS * KONTEND_ROW_READ_BYTES)

u32 kontend_table_next_used(const struct kontend_table *table, u32 set);
size_t kontend_table_read_limit(const struct kontend_table *table);
void kontend_table_read(void *read);
void kontend_table_end_read(struct kontend_table_read *read);

#endif
