/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums of waits by site and CPU. An all-zero table is empty. */
#ifndef CAPTURE_ROW_TABLE_H
#define CAPTURE_ROW_TABLE_H

#include "capture/stream.h"
#include "util/intern.h"

struct row_table {
	/* private: */
	struct intern rows;
};

/* The index of the row for @site and @cpu. A new row is empty, and takes the next index. */
uint32_t row_table_index(struct row_table *table, uint32_t site, uint32_t cpu);
/* The stats of that row, to add to. */
struct stats *row_table_stats(struct row_table *table, uint32_t site, uint32_t cpu);

static inline uint32_t row_table_count(const struct row_table *table)
{
	return table->rows.count;
}

/* A row stays at its address until the table is cleared. */
static inline struct capture_row *row_table_row(const struct row_table *table, uint32_t index)
{
	return intern_value(&table->rows, index);
}

/* Emit every row to @sink, in the order of their indexes. */
int row_table_emit(const struct row_table *table, struct capture_sink *sink);
/* A table can sum holds instead, as rows of CPU 0. */
void row_table_add_hold(struct row_table *table, const struct capture_hold *hold);
int row_table_emit_holds(const struct row_table *table, struct capture_sink *sink);
/* Add the rows' sites to @kept. */
void row_table_keep_ids(const struct row_table *table, struct id_set *kept);

/* Free every row, and leave the table empty. */
void row_table_clear(struct row_table *table);

#endif
