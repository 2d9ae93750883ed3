/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Questions about a summary's holds, which it keeps as one row for each site. */
#ifndef ANALYSIS_HOLDS_H
#define ANALYSIS_HOLDS_H

#include "analysis/summary.h"

struct longest_hold {
	uint64_t ns; /* 0 if no hold is known */
	uint32_t site; /* the hold's, which has the code */
	bool is_lower_bound; /* it, or another of them, began earlier than is known */
};

/* The longest hold of the lock of a wait's @site, by that site's holder, in any code. */
struct longest_hold holds_longest(const struct summary *summary, uint32_t site);

/* The holds that the module had no room for. */
struct summary_slot holds_dropped(const struct summary *summary);

#endif
