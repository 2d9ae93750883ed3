/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Questions about a summary's holds, which it keeps as one row for each site. */
#ifndef ANALYSIS_HOLDS_H
#define ANALYSIS_HOLDS_H

#include "analysis/query.h"
#include "analysis/summary.h"

/*
 * What of the query for @waits applies to holds, which have no waiter. They go by lock, holder and
 * code if none of its keys does, or if those are only the @default_keys.
 */
struct query holds_query(const struct summary *summary, const struct query *waits,
			 bool default_keys);

/* The holds that the module had no room for. */
struct summary_slot holds_dropped(const struct summary *summary);

#endif
