// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/row_table.h"

uint32_t row_table_index(struct row_table *table, uint32_t site, uint32_t cpu)
{
	const uint32_t key[] = { site, cpu };
	uint32_t count = table->rows.count, index;

	table->rows.value_size = sizeof(struct capture_row);
	index = intern_add(&table->rows, key, sizeof(key));
	if (index == count)
		*row_table_row(table, index) = (struct capture_row){ .site = site, .cpu = cpu };
	return index;
}

struct stats *row_table_stats(struct row_table *table, uint32_t site, uint32_t cpu)
{
	return &row_table_row(table, row_table_index(table, site, cpu))->stats;
}

int row_table_emit(const struct row_table *table, struct capture_sink *sink)
{
	int err = 0;

	for (uint32_t i = 0; i < row_table_count(table) && !err; i++)
		err = sink_row(sink, row_table_row(table, i));
	return err;
}

void row_table_add_hold(struct row_table *table, const struct capture_hold *hold)
{
	stats_merge(row_table_stats(table, hold->site, 0), &hold->stats);
}

int row_table_emit_holds(const struct row_table *table, struct capture_sink *sink)
{
	int err = 0;

	for (uint32_t i = 0; i < row_table_count(table) && !err; i++) {
		const struct capture_row *row = row_table_row(table, i);

		err = sink_hold(sink, &(struct capture_hold){ row->site, row->stats });
	}
	return err;
}

void row_table_keep_ids(const struct row_table *table, struct id_set *kept)
{
	for (uint32_t i = 0; i < row_table_count(table); i++)
		id_set_add(kept, CAPTURE_SITE, row_table_row(table, i)->site);
}

void row_table_clear(struct row_table *table)
{
	for (uint32_t i = 0; i < row_table_count(table); i++)
		stats_clear(&row_table_row(table, i)->stats);
	intern_clear(&table->rows);
}
