/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What events say of each row's division among intervals. Start with all zero. */
#ifndef ANALYSIS_INTERVAL_SPLIT_H
#define ANALYSIS_INTERVAL_SPLIT_H

#include "capture/row_table.h"

struct share {
	struct share *next; /* of the same row */
	uint32_t interval; /* as in a site */
	struct stats stats;
};

struct shares {
	struct intern shares; /* by site, CPU and interval */
	struct row_table rows; /* shares_of_row() sums a row's shares here */
	struct share **firsts; /* each row's first share, by its index */
	size_t firsts_capacity;
};

struct stats *shares_find(struct shares *shares, uint32_t site, uint32_t cpu, uint32_t interval);
/*
 * The shares of a row whose waits are @row, made to add up to it exactly. Waits that had no
 * events go to CAPTURE_INTERVAL_UNKNOWN. Where the row lacks some, as its table was full,
 * every share shrinks in proportion. Some may be left empty.
 */
const struct share *shares_of_row(struct shares *shares, uint32_t site, uint32_t cpu,
				  const struct stats *row);
void shares_clear(struct shares *shares);

#endif
