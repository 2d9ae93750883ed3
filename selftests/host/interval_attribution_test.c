// SPDX-License-Identifier: GPL-2.0-only
/* Attributing waits to intervals, against the results that the streams are built to have. */
#include <malloc.h>
#include <stdlib.h>

#include "analysis/summary.h"
#include "kselftest_harness.h"

#define NR_THREADS 3
#define NR_NAMES 6
#define LOST NR_NAMES

/* Intervals are named by their numbers, and 0 is none. */
static struct capture *capture;
static struct summary *summary;
static uint32_t tasks[NR_THREADS], sites[NR_THREADS];
static struct stats rows[NR_THREADS];
static uint64_t expected_ns[NR_NAMES + 1], attributed_ns[NR_NAMES + 1];
static uint64_t clocks[NR_THREADS];

static void begin(void)
{
	capture = capture_new();
	for (int i = 1; i < NR_NAMES; i++)
		capture_add_text(capture, (char[]){ '0' + i, 0 });
	for (int i = 0; i < NR_THREADS; i++) {
		tasks[i] = capture_add_task(capture, &(struct capture_task){ .tid = 1 + i });
		sites[i] = capture_add_site(capture, &(struct capture_site){ .waiter = tasks[i] });
	}
	summary = summary_new(capture);
	summary_split_by_interval(summary, capture);
}

static void add_wait(int thread, uint32_t interval)
{
	uint64_t ns = 2 + random() % 100;
	struct capture_wait wait = { .site = sites[thread], .wait_ns = ns, .spin_ns = ns / 3 };

	wait.time_ns = clocks[thread] += ns + 1;
	clocks[thread]++;
	expected_ns[interval] += ns;
	stats_add_wait(&rows[thread], &wait);
	sink_wait(&summary->sink, &wait);
}

static struct capture_annotation end_interval(int thread, uint32_t name, uint64_t start_ns)
{
	return (struct capture_annotation){ .task = tasks[thread],
					    .kind = ANNOTATION_INTERVAL,
					    .name = name,
					    .interval = { start_ns, clocks[thread]++ } };
}

/* Do the divided rows still add up to the totals? */
static bool finish(void)
{
	struct stats sum = { 0 };

	for (int i = 0; i < NR_THREADS; i++) {
		struct capture_row row = { .site = sites[i], .stats = rows[i] };

		sink_row(&summary->sink, &row);
	}
	summary_finish(summary);
	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct capture_row *row = summary_row(summary, i);
		uint32_t interval = capture_site(capture, row->site)->interval;

		attributed_ns[interval == CAPTURE_INTERVAL_UNKNOWN ? LOST : interval] +=
			row->stats.wait_ns;
		stats_merge(&sum, &row->stats);
	}
	return !memcmp(&sum, &summary->totals, offsetof(struct stats, min_ns));
}

/* Intervals that are over wait here, and are reported in any order. */
static struct capture_annotation late[64];

static void report_late(size_t slot, struct capture_annotation annotation)
{
	if (late[slot].name)
		sink_annotation(&summary->sink, &late[slot]);
	late[slot] = annotation;
}

static void add_nested(int thread, uint32_t name)
{
	uint64_t start_ns = clocks[thread];

	for (int i = random() % 6; i; i--) {
		if (name + 1 < NR_NAMES && random() % 2)
			add_nested(thread, name + 1);
		else
			add_wait(thread, name);
	}
	clocks[thread]++;
	if (name)
		report_late(random() % ARRAY_SIZE(late), end_interval(thread, name, start_ns));
}

TEST(nested_intervals_reported_late_and_out_of_order)
{
	begin();
	for (int i = 0; i < 30000; i++)
		add_nested(random() % NR_THREADS, 0);
	for (size_t i = 0; i < ARRAY_SIZE(late); i++)
		report_late(i, (struct capture_annotation){ 0 });
	ASSERT_TRUE(finish());
	ASSERT_GT(summary->totals.count, 300000);
	for (int i = 0; i <= NR_NAMES; i++)
		EXPECT_EQ(expected_ns[i], attributed_ns[i]);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

/* Thread 0 is too busy to be remembered wait by wait. That must not cost thread 1 anything. */
TEST(long_intervals_are_attributed_in_bounded_memory)
{
	size_t early_bytes = 0;

	begin();
	for (uint32_t name = 0; name <= 3; name++) {
		uint64_t starts[] = { clocks[0], clocks[1] };

		for (int i = 0; i < 400000; i++)
			add_wait(i % 1000 == 0, i % 1000 || !name ? name : 4);
		for (int thread = 0; name && thread < 2; thread++) {
			struct capture_annotation annotation =
				end_interval(thread, thread ? 4 : name, starts[thread]);

			sink_annotation(&summary->sink, &annotation);
		}
		early_bytes = early_bytes ?: heap_bytes();
	}
	EXPECT_LT(heap_bytes(), early_bytes * 3 / 2);
	ASSERT_TRUE(finish());
	EXPECT_EQ(expected_ns[4], attributed_ns[4]);
	for (int i = 0; i <= 3; i++) {
		EXPECT_LE(attributed_ns[i], expected_ns[i]);
		EXPECT_GE(attributed_ns[i], expected_ns[i] - expected_ns[i] / 1000);
	}
}

TEST_HARNESS_MAIN
