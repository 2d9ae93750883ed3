/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running machine, for as long as top looks at it, in bounded memory. */
#ifndef TOP_FEED_H
#define TOP_FEED_H

#include "stages/filter.h"
#include "analysis/summary.h"

/* Beyond this many rows, or entries of one kind in the dictionary, the feed starts afresh. */
#define TOP_FEED_LIMIT 100000

struct top_feed;

/* Start recording. NULL after a message. */
struct top_feed *top_feed_open(const struct kontend_config *config, const struct filter *filter);
/* NULL is harmless. */
void top_feed_close(struct top_feed *feed);

uint64_t top_feed_now_ns(const struct top_feed *feed);
/* As live_wait(). */
int top_feed_wait(struct top_feed *feed, int timeout_ms, int wake_fd);
/*
 * End an interval, which voids whatever was made from the summaries. While @paused they stay
 * as they are and the interval goes on, unless it must start afresh. 0, or an explained errno.
 */
int top_feed_advance(struct top_feed *feed, bool paused);
/* The last interval, or the sum of all since the feed last started afresh. */
const struct summary *top_feed_summary(const struct top_feed *feed, bool cumulative);

#endif
