// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/holds.h"

static bool is_same_holder(const struct capture *capture, const struct capture_site *a,
			   const struct capture_site *b)
{
	return a->node == b->node && a->lock == b->lock && a->holder && b->holder &&
	       capture_task(capture, a->holder)->tid == capture_task(capture, b->holder)->tid;
}

struct longest_hold holds_longest(const struct summary *summary, uint32_t site)
{
	const struct capture *capture = summary->capture;
	const struct capture_site *wait = capture_site(capture, site);
	struct longest_hold longest = { 0 };

	for (uint32_t i = 0; i < row_table_count(&summary->holds); i++) {
		const struct capture_row *row = row_table_row(&summary->holds, i);

		if (!is_same_holder(capture, wait, capture_site(capture, row->site)))
			continue;
		longest.is_lower_bound |= row->stats.lower_bounds > 0;
		if (row->stats.max_ns > longest.ns) {
			longest.ns = row->stats.max_ns;
			longest.site = row->site;
		}
	}
	return longest;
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
