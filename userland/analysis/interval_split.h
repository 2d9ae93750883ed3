/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of each row that fell in each interval, summed from events. Start with all zero. */
#ifndef ANALYSIS_INTERVAL_SPLIT_H
#define ANALYSIS_INTERVAL_SPLIT_H

#include "analysis/row_merge.h"
#include "capture/row_table.h"

struct intervals {
	uint32_t waiter; /* both as in a site */
	uint32_t holder;
};

struct interval_part {
	struct interval_part *next; /* of the same row */
	struct intervals intervals;
	struct stats stats;
};

struct interval_split {
	struct intern parts; /* by site, CPU and intervals */
	struct row_table rows; /* interval_split_row() sums a row's parts here */
	struct interval_part **firsts; /* each row's first part, by its index */
	size_t firsts_capacity;
};

/* The part to which the waits of @site on @cpu in @intervals are added. */
struct stats *interval_split_stats(struct interval_split *split, uint32_t site, uint32_t cpu,
				   struct intervals intervals);
/*
 * The parts of a row whose waits are @row, made to add up to it exactly. Waits that had no
 * events go to CAPTURE_INTERVAL_UNKNOWN. If the row has fewer waits than the events,
 * because its table was full, every part shrinks in proportion. Some may be left empty.
 */
const struct interval_part *interval_split_row(struct interval_split *split, uint32_t site,
					       uint32_t cpu, const struct stats *row);
/* Let the parts follow their rows, and drop those that have none. */
void interval_split_move(struct interval_split *split, const struct row_moves *moves);

void interval_split_clear(struct interval_split *split);

#endif
