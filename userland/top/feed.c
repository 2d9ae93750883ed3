// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A dictionary only grows, and threads and lock addresses never stop coming, so a full
 * one is replaced. The summaries hold on to the old one until they are next filled.
 */
#include "top/feed.h"

#include <stdlib.h>

#include "source/live.h"
#include "util/alloc.h"

enum {
	RECENT,
	CUMULATIVE,
	NR_SUMMARIES
};

struct top_feed {
	struct capture_sink both; /* passes everything to both summaries */
	struct capture_sink nowhere;
	struct capture_sink *filtered;
	struct filter filter;
	struct live *live;
	struct capture *recording;
	struct capture *shown;
	struct summary *summaries[NR_SUMMARIES];
};

static struct capture_sink *summary_sink(struct capture_sink *both, int which)
{
	return &container_of(both, struct top_feed, both)->summaries[which]->sink;
}

static int copy_period(struct capture_sink *both, const struct capture_period *period)
{
	return sink_period(summary_sink(both, RECENT), period) ?:
		       sink_period(summary_sink(both, CUMULATIVE), period);
}

static int copy_row(struct capture_sink *both, const struct capture_row *row)
{
	return sink_row(summary_sink(both, RECENT), row) ?:
		       sink_row(summary_sink(both, CUMULATIVE), row);
}

static int copy_waiter(struct capture_sink *both, const struct capture_waiter *waiter)
{
	return sink_waiter(summary_sink(both, RECENT), waiter) ?:
		       sink_waiter(summary_sink(both, CUMULATIVE), waiter);
}

static int copy_period_end(struct capture_sink *both)
{
	return sink_period_end(summary_sink(both, RECENT)) ?:
		       sink_period_end(summary_sink(both, CUMULATIVE));
}

static void make_summaries(struct top_feed *feed)
{
	feed->shown = feed->recording;
	for (int i = 0; i < NR_SUMMARIES; i++)
		feed->summaries[i] = summary_new(feed->shown);
	feed->filtered = filter_sink_new(feed->shown, &feed->filter, &feed->both);
}

static void free_summaries(struct top_feed *feed)
{
	filter_sink_free(feed->filtered);
	for (int i = 0; i < NR_SUMMARIES; i++)
		summary_free(feed->summaries[i]);
	if (feed->shown != feed->recording)
		capture_free(feed->shown);
}

struct top_feed *top_feed_open(const struct kontend_config *config, const struct filter *filter)
{
	struct top_feed *feed = xcalloc(1, sizeof(*feed));

	feed->both = (struct capture_sink){ .period = copy_period,
					    .row = copy_row,
					    .waiter = copy_waiter,
					    .period_end = copy_period_end };
	feed->filter = *filter;
	feed->recording = capture_new();
	make_summaries(feed);
	feed->live = live_open(feed->recording, config);
	if (!feed->live || live_start(feed->live)) {
		top_feed_close(feed);
		return NULL;
	}
	return feed;
}

void top_feed_close(struct top_feed *feed)
{
	if (!feed)
		return;
	live_close(feed->live);
	free_summaries(feed);
	capture_free(feed->recording);
	free(feed);
}

uint64_t top_feed_now_ns(const struct top_feed *feed)
{
	return kontend_now_ns(live_device(feed->live));
}

int top_feed_wait(struct top_feed *feed, int timeout_ms, int wake_fd)
{
	return live_wait(feed->live, &feed->nowhere, timeout_ms, wake_fd);
}

static bool is_full(const struct top_feed *feed)
{
	if (capture_exceeds(feed->recording, TOP_FEED_LIMIT))
		return true;
	return feed->shown == feed->recording &&
	       summary_nr_rows(feed->summaries[CUMULATIVE]) > TOP_FEED_LIMIT;
}

int top_feed_advance(struct top_feed *feed, bool paused)
{
	struct capture *old = feed->recording;
	int error;

	if (paused && !is_full(feed))
		return 0;
	if (!paused && feed->shown != feed->recording) {
		free_summaries(feed);
		make_summaries(feed);
	} else if (!paused) {
		summary_clear(feed->summaries[RECENT]);
	}
	error = live_period(feed->live, paused ? &feed->nowhere : feed->filtered, !paused);
	if (error || !is_full(feed))
		return error;

	feed->recording = capture_new();
	live_renew(feed->live, feed->recording);
	if (old != feed->shown)
		capture_free(old);
	return 0;
}

const struct summary *top_feed_summary(const struct top_feed *feed, bool cumulative)
{
	return feed->summaries[cumulative ? CUMULATIVE : RECENT];
}
