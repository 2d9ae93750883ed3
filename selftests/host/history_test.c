// SPDX-License-Identifier: GPL-2.0-only
/* The memory behind record --trigger, fed with made-up periods of one second each. */
#include <malloc.h>

#include "stages/history.h"
#include "kselftest_harness.h"
#include "util/units.h"

#define MIB (1U << 20)

struct feed {
	struct capture *capture;
	struct history *history;
	uint64_t second;
};

static void describe_machine(struct feed *feed)
{
	struct capture *capture = feed->capture;
	const struct capture_counter counter = { 1, capture_add_text(capture, "load") };

	/* Each generation of a dictionary has a node with a clock reading of its own. */
	capture_add_node(capture, &(struct capture_node){ .name = capture_add_text(capture, "n"),
							  .wall_offset_ns = feed->second });
	sink_counter(history_sink(feed->history), &counter);
}

static struct feed start_feed(size_t bytes)
{
	struct feed feed = { capture_new() };

	feed.history = history_new(feed.capture, bytes);
	describe_machine(&feed);
	return feed;
}

static void stop_feed(struct feed *feed)
{
	history_free(feed->history);
	capture_free(feed->capture);
}

/* Every name in a period is the number of its second, so each has entries of its own. */
static uint32_t add_site(struct capture *capture, uint32_t name)
{
	uint32_t frame = capture_add_frame(capture, &(struct capture_frame){ .function = name });
	const struct capture_site site = {
		.node = 1,
		.lock = capture_add_lock(capture, &(struct capture_lock){ .name = name }),
		.stack = capture_add_stack(capture, &frame, 1),
		.waiter = capture_add_task(capture, &(struct capture_task){ .comm = name }),
	};

	return capture_add_site(capture, &site);
}

/* @nr_waits waits, a message, and a row that counts the waits. */
static void feed_period(struct feed *feed, uint32_t nr_waits)
{
	struct capture_sink *sink = history_sink(feed->history);
	uint64_t start_ns = ++feed->second * NS_PER_SECOND;
	uint64_t count = nr_waits;
	char text[32];
	uint32_t bytes = sprintf(text, "%lu", feed->second);
	uint32_t name = capture_add_text(feed->capture, text), site = add_site(feed->capture, name);

	for (uint32_t i = 0; i < nr_waits; i++)
		sink_wait(sink, &(struct capture_wait){ .site = site, .time_ns = start_ns + i });
	sink_annotation(sink, &(struct capture_annotation){ .node = 1,
							    .name = name,
							    .time_ns = start_ns + nr_waits,
							    .message = { text, bytes } });
	sink_period(sink, &(struct capture_period){ 1, 0, start_ns, start_ns + NS_PER_SECOND });
	sink_row(sink, &(struct capture_row){ site, 0, { count, .histogram = { &count, 0, 1 } } });
	sink_period_end(sink);
}

struct tally {
	struct capture_sink sink;
	const struct capture *capture;
	uint64_t events, counted, periods, counters, wrong;
	uint64_t lost[2]; /* by reason */
	uint64_t first_ns, last_ns, second;
};

/* The sink is its first member. */
#define TALLY(sink) ((struct tally *)(sink))

static void check_name(struct tally *tally, uint32_t name, uint64_t second)
{
	tally->wrong += strtoull(capture_string(tally->capture, name), NULL, 10) != second;
}

static void check_site(struct tally *tally, uint32_t id, uint64_t second)
{
	const struct capture_site *site = capture_site(tally->capture, id);
	size_t depth;
	const uint32_t *frames = capture_stack(tally->capture, site->stack, &depth);

	check_name(tally, capture_lock(tally->capture, site->lock)->name, second);
	check_name(tally, capture_task(tally->capture, site->waiter)->comm, second);
	check_name(tally, capture_frame(tally->capture, frames[0])->function, second);
}

static void note_time(struct tally *tally, uint64_t time_ns)
{
	tally->wrong += time_ns <= tally->last_ns;
	tally->first_ns = tally->first_ns ?: time_ns;
	tally->last_ns = time_ns;
	tally->events++;
}

static int tally_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	check_site(TALLY(sink), wait->site, wait->time_ns / NS_PER_SECOND);
	note_time(TALLY(sink), wait->time_ns);
	return 0;
}

static int tally_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	check_name(TALLY(sink), annotation->name, annotation->time_ns / NS_PER_SECOND);
	TALLY(sink)->wrong += !!strncmp(capture_string(TALLY(sink)->capture, annotation->name),
					annotation->message.text, annotation->message.bytes);
	note_time(TALLY(sink), annotation->time_ns);
	return 0;
}

static int tally_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	TALLY(sink)->lost[loss->reason] += loss->count;
	return 0;
}

static int tally_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	TALLY(sink)->counters +=
		!strcmp(capture_string(TALLY(sink)->capture, counter->name), "load");
	return 0;
}

static int tally_period(struct capture_sink *sink, const struct capture_period *period)
{
	TALLY(sink)->periods++;
	TALLY(sink)->second = period->start_ns / NS_PER_SECOND;
	return 0;
}

static int tally_row(struct capture_sink *sink, const struct capture_row *row)
{
	check_site(TALLY(sink), row->site, TALLY(sink)->second);
	TALLY(sink)->counted += row->stats.histogram.counts[0];
	return 0;
}

static struct tally replay(struct __test_metadata *_metadata, struct feed *feed)
{
	struct history_span span = history_prepare(feed->history);
	struct tally tally = {
		.sink = { .wait = tally_event,
			  .annotation = tally_annotation,
			  .loss = tally_loss,
			  .counter = tally_counter,
			  .period = tally_period,
			  .row = tally_row },
		.capture = span.capture,
	};

	EXPECT_EQ(history_emit(feed->history, &tally.sink), 0);
	EXPECT_EQ(tally.wrong, 0);
	EXPECT_EQ(tally.counters, 1);
	EXPECT_EQ(tally.second, feed->second);
	EXPECT_EQ(span.duration_ns, tally.periods * NS_PER_SECOND);
	EXPECT_EQ(span.lost, tally.lost[0] + tally.lost[1]);
	/* Each wait that a row counts, and each period's message, is there or reported lost. */
	EXPECT_EQ(tally.events + span.lost, tally.counted + tally.periods);
	EXPECT_EQ(capture_count(span.capture, CAPTURE_SITE), 1 + tally.periods);
	EXPECT_EQ(capture_count(span.capture, CAPTURE_NODE), 2);
	return tally;
}

static size_t heap_bytes(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

TEST(three_days_take_no_more_memory_than_the_first_hours)
{
	struct feed feed = start_feed(64 * MIB);
	size_t most[2] = { 0 };
	struct tally tally;

	while (feed.second < 3 * 86400UL) {
		size_t *peak = &most[feed.second > 6 * 3600UL];

		feed_period(&feed, 3);
		history_forget(feed.history, (feed.second - 4) * NS_PER_SECOND * (feed.second > 4));
		if (!(feed.second % 100) && heap_bytes() > *peak)
			*peak = heap_bytes();
		if (feed.second % 5000 == 4198) {
			capture_reset(feed.capture);
			describe_machine(&feed);
		}
	}
	EXPECT_LE(most[1], most[0] + most[0] / 8);
	EXPECT_LE(most[1], 8 * MIB);
	tally = replay(_metadata, &feed);
	EXPECT_EQ(tally.periods, 5);
	EXPECT_EQ(tally.events, 20);
	stop_feed(&feed);
}

TEST(a_flood_loses_the_oldest_events_and_no_row)
{
	struct feed feed = start_feed(MIB);
	size_t before = heap_bytes();
	struct tally tally;

	for (int i = 0; i < 5; i++)
		feed_period(&feed, 100000);
	EXPECT_LE(heap_bytes() - before, MIB);
	tally = replay(_metadata, &feed);
	EXPECT_EQ(tally.counted, 500000);
	EXPECT_GT(tally.events, 3000);
	EXPECT_EQ(tally.lost[KONTEND_LOSS_DROPPED], 0);
	EXPECT_EQ(tally.last_ns, 5 * NS_PER_SECOND + 100000);
	stop_feed(&feed);
}

TEST(a_flood_after_a_hit_leaves_what_came_before)
{
	struct feed feed = start_feed(MIB);
	size_t before = heap_bytes();
	struct tally tally;

	feed_period(&feed, 100);
	history_pin(feed.history, true);
	feed_period(&feed, 500000);
	EXPECT_LE(heap_bytes() - before, MIB + MIB / 4);
	tally = replay(_metadata, &feed);
	EXPECT_EQ(tally.first_ns, NS_PER_SECOND);
	EXPECT_EQ(tally.lost[KONTEND_LOSS_OVERWRITTEN], 0);
	EXPECT_GT(tally.lost[KONTEND_LOSS_DROPPED], 0);
	stop_feed(&feed);
}

TEST(rows_alone_cannot_outgrow_it)
{
	struct feed feed = start_feed(MIB);

	for (int i = 0; i < 20000; i++)
		feed_period(&feed, 1);
	EXPECT_FALSE(history_is_full(feed.history));
	EXPECT_LT(replay(_metadata, &feed).periods, 20000);
	history_pin(feed.history, true);
	for (int i = 0; i < 20000; i++)
		feed_period(&feed, 1);
	EXPECT_TRUE(history_is_full(feed.history));
	history_pin(feed.history, false);
	EXPECT_FALSE(history_is_full(feed.history));
	stop_feed(&feed);
}

TEST_HARNESS_MAIN
