// SPDX-License-Identifier: GPL-2.0-only
/*
 * Top over a long time. The live_*() functions here take the place of the running
 * machine, with one in which no thread is ever seen twice.
 */
#include <malloc.h>

#include "kselftest_harness.h"
#include "source/live.h"
#include "util/units.h"
#include "top/feed.h"

#define THREADS_PER_INTERVAL (TOP_FEED_LIMIT / 10)
#define INTERVALS 60

static struct live {
	struct capture *capture;
	uint32_t node;
	uint32_t next_tid;
	uint64_t now_ns;
	struct capture_row rows[TOP_FEED_LIMIT + 2 * THREADS_PER_INTERVAL];
	size_t nr_rows;
} machine;

void live_renew(struct live *live, struct capture *capture)
{
	live->capture = capture;
	live->node = capture_add_node(capture, &(struct capture_node){ .nr_cpus = 1 });
}

struct live *live_open(struct capture *capture, const struct kontend_config *config)
{
	live_renew(&machine, capture);
	return &machine;
}

void live_close(struct live *live)
{
}

struct kontend *live_device(const struct live *live)
{
	return NULL;
}

int live_start(struct live *live)
{
	return 0;
}

int live_wait(struct live *live, struct capture_sink *sink, int timeout_ms, int wake_fd)
{
	for (int i = 0; i < THREADS_PER_INTERVAL; i++) {
		struct capture_task task = { .tid = ++live->next_tid };
		struct capture_site site = { .node = live->node,
					     .waiter = capture_add_task(live->capture, &task) };

		live->rows[live->nr_rows++] =
			(struct capture_row){ .site = capture_add_site(live->capture, &site),
					      .stats.count = 1 };
	}
	return 0;
}

int live_period(struct live *live, struct capture_sink *sink, bool waiters)
{
	struct capture_period period = { .node = live->node,
					 .start_ns = live->now_ns,
					 .end_ns = live->now_ns + NS_PER_SECOND };

	live->now_ns = period.end_ns;
	sink_period(sink, &period);
	while (live->nr_rows)
		sink_row(sink, &live->rows[--live->nr_rows]);
	return sink_period_end(sink);
}

static struct top_feed *open_feed(void)
{
	return top_feed_open(&(struct kontend_config){ 0 }, &(struct filter){ 0 });
}

/* Returns the most memory that was allocated after any of them. */
static size_t run_intervals(struct top_feed *feed, int intervals, bool paused)
{
	size_t peak = 0;

	while (intervals--) {
		struct mallinfo2 heap;

		top_feed_wait(feed, 0, -1);
		top_feed_advance(feed, paused);
		heap = mallinfo2();
		if (heap.uordblks + heap.hblkhd > peak)
			peak = heap.uordblks + heap.hblkhd;
	}
	return peak;
}

TEST(memory_stops_growing)
{
	struct top_feed *feed = open_feed();
	size_t early = run_intervals(feed, INTERVALS / 4, false);
	size_t late = run_intervals(feed, INTERVALS, false);

	EXPECT_LT(late, early + early / 10);
	top_feed_close(feed);
}

TEST(the_sum_covers_the_time_that_it_states)
{
	struct top_feed *feed = open_feed();

	for (int i = 0; i < INTERVALS / 2; i++) {
		const struct summary *sum;

		run_intervals(feed, 1, false);
		sum = top_feed_summary(feed, true);
		ASSERT_EQ(THREADS_PER_INTERVAL, top_feed_summary(feed, false)->totals.count);
		ASSERT_EQ(sum->duration_ns / NS_PER_SECOND * THREADS_PER_INTERVAL,
			  sum->totals.count);
	}
	top_feed_close(feed);
}

TEST(a_long_pause_keeps_what_is_shown_and_no_more)
{
	struct top_feed *feed = open_feed();
	const struct summary *shown;
	size_t early, late;
	uint32_t waiter;

	run_intervals(feed, 1, false);
	shown = top_feed_summary(feed, false);
	early = run_intervals(feed, INTERVALS / 2, true);
	late = run_intervals(feed, INTERVALS, true);
	EXPECT_LT(late, early + early / 10);

	waiter = capture_site(shown->capture, summary_row(shown, 0)->site)->waiter;
	EXPECT_EQ(THREADS_PER_INTERVAL, capture_task(shown->capture, waiter)->tid);
	EXPECT_EQ(THREADS_PER_INTERVAL, shown->totals.count);
	top_feed_close(feed);
}

TEST_HARNESS_MAIN
