// SPDX-License-Identifier: GPL-2.0-or-later
#include "top/feed.h"

#include <stdlib.h>

#include "capture/remap_ids.h"
#include "util/alloc.h"

enum {
	RECENT,
	CUMULATIVE,
	NR_SUMMARIES
};

struct top_feed {
	struct capture_sink sink;
	const struct capture *source;
	struct id_map remap;
	struct capture *shown;
	struct summary *summaries[NR_SUMMARIES];
	bool paused;
	bool changed;
};

static struct top_feed *feed_of(struct capture_sink *sink)
{
	return container_of(sink, struct top_feed, sink);
}

static void make_summaries(struct top_feed *feed)
{
	feed->shown = capture_new();
	for (int i = 0; i < NR_SUMMARIES; i++)
		feed->summaries[i] = summary_new(feed->shown);
	feed->remap = (struct id_map){ .from = feed->source, .to = feed->shown };
}

static void free_summaries(struct top_feed *feed)
{
	for (int i = 0; i < NR_SUMMARIES; i++)
		summary_free(feed->summaries[i]);
	id_map_clear(&feed->remap);
	capture_free(feed->shown);
}

static bool is_full(const struct top_feed *feed)
{
	return capture_exceeds(feed->shown, TOP_FEED_LIMIT) ||
	       summary_nr_rows(feed->summaries[CUMULATIVE]) > TOP_FEED_LIMIT;
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct top_feed *feed = feed_of(sink);
	struct capture_period copy = *period;
	int err = 0;

	if (feed->paused)
		return 0;
	if (is_full(feed)) {
		free_summaries(feed);
		make_summaries(feed);
	}
	summary_clear(feed->summaries[RECENT]);
	feed->changed = true;

	period_visit_ids(&copy, remap_id, &feed->remap);
	/* Each generation of the source's dictionary has a node of its own for the same machine. */
	feed->remap.node = copy.node;
	for (int i = 0; i < NR_SUMMARIES && !err; i++)
		err = sink_period(&feed->summaries[i]->sink, &copy);
	return err;
}

/* An amendment is for earlier periods, which only the sum of all holds, if it is old enough. */
static bool holds_time_of(const struct top_feed *feed, int which, const struct capture_row *row)
{
	int64_t offset = capture_node(feed->shown, feed->remap.node)->wall_offset_ns;

	return !row->amendment.wait_ns ||
	       (int64_t)row->amendment.from_ns + offset >= feed->summaries[which]->start_wall_ns;
}

static int take_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct top_feed *feed = feed_of(sink);
	struct capture_row copy = *row;
	int err = 0;

	if (feed->paused)
		return 0;
	row_visit_ids(&copy, remap_id, &feed->remap);
	for (int i = 0; i < NR_SUMMARIES && !err; i++) {
		if (holds_time_of(feed, i, row))
			err = sink_row(&feed->summaries[i]->sink, &copy);
	}
	return err;
}

static int take_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct top_feed *feed = feed_of(sink);
	struct capture_waiter copy = *waiter;
	int err = 0;

	if (feed->paused)
		return 0;
	waiter_visit_ids(&copy, remap_id, &feed->remap);
	for (int i = 0; i < NR_SUMMARIES && !err; i++)
		err = sink_waiter(&feed->summaries[i]->sink, &copy);
	return err;
}

static int take_period_end(struct capture_sink *sink)
{
	struct top_feed *feed = feed_of(sink);
	int err = 0;

	for (int i = 0; i < NR_SUMMARIES && !err && !feed->paused; i++)
		err = sink_period_end(&feed->summaries[i]->sink);
	return err;
}

struct top_feed *top_feed_new(const struct capture *capture)
{
	struct top_feed *feed = xcalloc(1, sizeof(*feed));

	feed->sink = (struct capture_sink){ .period = take_period,
					    .row = take_row,
					    .waiter = take_waiter,
					    .period_end = take_period_end };
	feed->source = capture;
	make_summaries(feed);
	return feed;
}

void top_feed_free(struct top_feed *feed)
{
	free_summaries(feed);
	free(feed);
}

struct capture_sink *top_feed_sink(struct top_feed *feed)
{
	return &feed->sink;
}

void top_feed_pause(struct top_feed *feed, bool paused)
{
	feed->paused = paused;
}

bool top_feed_has_changed(struct top_feed *feed)
{
	bool changed = feed->changed;

	feed->changed = false;
	return changed;
}

const struct summary *top_feed_summary(const struct top_feed *feed, bool cumulative)
{
	return feed->summaries[cumulative ? CUMULATIVE : RECENT];
}
