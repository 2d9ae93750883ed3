// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/holds.h"

#define WAITERS_PARTS (SITE_PART_STACK | SITE_PART_WAITER | SITE_PART_CPU | SITE_PART_INTERVAL)

struct query holds_query(const struct summary *summary, const struct query *waits,
			 bool default_keys)
{
	struct query query = { .sort = waits->sort, .limit = waits->limit };

	if (query.sort == FIGURE_SPIN || query.sort == FIGURE_BLOCKED)
		query.sort = FIGURE_WAIT;
	for (size_t i = 0; i < waits->nr_keys && !default_keys; i++) {
		if (!(key_table[waits->keys[i]].part & WAITERS_PARTS))
			query_add_key(&query, waits->keys[i]);
	}
	if (query.nr_keys)
		return query;
	query_add_key(&query, KEY_LOCK);
	query_add_key(&query, KEY_HOLDER);
	query_add_key(&query, KEY_HOLDER_CALLER);
	if (summary_has_several_names(summary))
		query_add_key(&query, KEY_NODE);
	return query;
}

struct summary_slot holds_dropped(const struct summary *summary)
{
	struct summary_slot sum = { 0 };

	for (uint32_t i = 0; i < row_table_count(&summary->holds); i++) {
		const struct capture_row *row = row_table_row(&summary->holds, i);

		if (capture_site(summary->capture, row->site)->lock)
			continue;
		sum.count += row->stats.count;
		sum.wait_ns += row->stats.wait_ns;
	}
	return sum;
}
