// SPDX-License-Identifier: GPL-2.0-only
/* Top over a long time, on a machine in which no thread is ever seen twice. */
#include <malloc.h>

#include "kselftest_harness.h"
#include "source/session.h"
#include "util/units.h"
#include "top/feed.h"

#define THREADS_PER_INTERVAL (TOP_FEED_LIMIT / 10)
#define INTERVALS 60

static struct capture *capture;
static uint32_t next_tid;
static uint64_t now_ns;

/* As a session does, this resets the dictionary between periods once it is large. */
static void emit_period(struct capture_sink *sink)
{
	const struct capture_period period = {
		.node = capture_add_node(capture, &(struct capture_node){ .nr_cpus = 1 }),
		.start_ns = now_ns,
		.end_ns = now_ns + NS_PER_SECOND,
	};

	now_ns = period.end_ns;
	sink_period(sink, &period);
	for (int i = 0; i < THREADS_PER_INTERVAL; i++) {
		struct capture_task task = { .tid = ++next_tid };
		struct capture_site site = { .node = period.node,
					     .waiter = capture_add_task(capture, &task) };

		sink_row(sink, &(struct capture_row){ .site = capture_add_site(capture, &site),
						      .stats.count = 1 });
	}
	sink_period_end(sink);
	if (capture_exceeds(capture, SESSION_DICTIONARY_LIMIT))
		capture_reset(capture);
}

static struct top_feed *open_feed(void)
{
	capture = capture_new();
	return top_feed_new(capture);
}

/* Returns the most memory that was allocated after any of them. */
static size_t run_intervals(struct top_feed *feed, int intervals, bool paused)
{
	size_t peak = 0;

	while (intervals--) {
		struct mallinfo2 heap;

		top_feed_pause(feed, paused);
		emit_period(top_feed_sink(feed));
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
	top_feed_free(feed);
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
	top_feed_free(feed);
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
	EXPECT_EQ(1, capture_task(shown->capture, waiter)->tid);
	EXPECT_EQ(THREADS_PER_INTERVAL, shown->totals.count);
	top_feed_free(feed);
}

TEST_HARNESS_MAIN
