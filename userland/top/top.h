/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interactive view. Both functions return 0, or a negative errno after a message. */
#ifndef TOP_TOP_H
#define TOP_TOP_H

#include "analysis/ranking.h"
#include "top/feed.h"

int top_browse(const struct summary *summary, const struct query *query);
/* Show a new interval every @interval_ns, for @duration_ns unless that is 0. */
int top_watch(struct top_feed *feed, const struct query *query, uint64_t interval_ns,
	      uint64_t duration_ns);

#endif
