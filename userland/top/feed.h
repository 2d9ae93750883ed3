/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sink behind a live top: it sums the last period, and all periods, in bounded memory. The
 * summaries have a dictionary of their own, so they stay readable when the session's is reset.
 */
#ifndef TOP_FEED_H
#define TOP_FEED_H

#include "analysis/summary.h"

/* Beyond this many rows, or entries of one kind in its dictionary, the feed starts afresh. */
#define TOP_FEED_LIMIT 100000

struct top_feed;

/* Items will have the ids of @capture. */
struct top_feed *top_feed_new(const struct capture *capture);
void top_feed_free(struct top_feed *feed);
struct capture_sink *top_feed_sink(struct top_feed *feed);

/* Between two periods: while @paused, periods are discarded and the summaries stay as they are. */
void top_feed_pause(struct top_feed *feed, bool paused);
/* Has a period arrived since the last call? That voids whatever was made from the summaries. */
bool top_feed_has_changed(struct top_feed *feed);

/* The last period, or the sum of all since the feed last started afresh. */
const struct summary *top_feed_summary(const struct top_feed *feed, bool cumulative);

#endif
