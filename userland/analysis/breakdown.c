// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/breakdown.h"

#include <stdlib.h>

#include "util/alloc.h"

static int compare_cells(const void *left, const void *right)
{
	const struct breakdown_cell *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	if (a->wait_ns != b->wait_ns)
		return a->wait_ns > b->wait_ns ? -1 : 1;
	return a->part < b->part ? -1 : a->part > b->part;
}

struct breakdown *breakdown_new(const struct ranking *ranking, const struct query *query)
{
	struct breakdown *breakdown = xcalloc(1, sizeof(*breakdown));
	struct intern cells = { .value_size = sizeof(struct breakdown_cell) };
	const struct summary *summary = ranking->summary;

	breakdown->parts = ranking_new(summary, query);
	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct group *pair[] = { ranking_group_of(ranking, i),
					       ranking_group_of(breakdown->parts, i) };
		const struct stats *stats = &summary_row(summary, i)->stats;
		struct breakdown_cell *cell;

		if (!pair[0] || !pair[1])
			continue;
		cell = intern_get(&cells, pair, sizeof(pair), NULL);
		cell->group = pair[0];
		cell->part = pair[1];
		cell->count += stats->count;
		cell->wait_ns += stats->wait_ns;
	}

	breakdown->nr_cells = cells.count;
	breakdown->cells = xcalloc(cells.count, sizeof(*breakdown->cells));
	for (uint32_t i = 0; i < cells.count; i++)
		breakdown->cells[i] = *(struct breakdown_cell *)intern_value(&cells, i);
	intern_clear(&cells);
	qsort(breakdown->cells, breakdown->nr_cells, sizeof(*breakdown->cells), compare_cells);
	return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
	ranking_free(breakdown->parts);
	free(breakdown->cells);
	free(breakdown);
}
