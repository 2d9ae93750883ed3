// SPDX-License-Identifier: GPL-2.0-only
/* The parts of the capture model that the command's output shows only indirectly. */
#include <stdlib.h>

#include "file/wait_codec.h"
#include "analysis/ranking.h"
#include "kselftest_harness.h"
#include "util/units.h"

TEST(intern_keeps_ids_and_addresses_as_it_grows)
{
	struct intern table = { .value_size = sizeof(uint64_t) };
	const char *first = intern_key(&table, intern_add(&table, "first", 5), NULL);

	for (uint64_t i = 1; i < 100000; i++)
		*(uint64_t *)intern_get(&table, &i, sizeof(i), NULL) += i * i;
	for (uint64_t i = 1; i < 100000; i++) {
		ASSERT_EQ(i, intern_add(&table, &i, sizeof(i)));
		ASSERT_EQ(i * i, *(uint64_t *)intern_find(&table, &i, sizeof(i)));
	}
	EXPECT_EQ(100000, table.count);
	EXPECT_EQ(first, intern_key(&table, 0, NULL));
	EXPECT_STREQ("first", first);
	EXPECT_EQ(NULL, intern_find(&table, "firs", 4));
	intern_clear(&table);
	EXPECT_EQ(NULL, intern_find(&table, "first", 5));
}

static int compare_waits(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

TEST(percentiles_are_within_an_eighth_of_the_sorted_waits)
{
	static uint64_t waits[1000];

	for (size_t count = 1; count <= ARRAY_SIZE(waits); count += 9) {
		struct stats stats = { 0 };

		for (size_t i = 0; i < count; i++) {
			waits[i] = (uint64_t)random() << 9 >> random() % 40;
			stats_add_wait(&stats, &(struct capture_wait){ .wait_ns = waits[i] });
		}
		qsort(waits, count, sizeof(waits[0]), compare_waits);
		ASSERT_EQ(waits[0], stats.min_ns);
		ASSERT_EQ(waits[count - 1], stats_percentile(&stats, 100));
		for (size_t percent = 1; percent < 100; percent++) {
			uint64_t exact = waits[(count * percent + 99) / 100 - 1];
			uint64_t estimate = stats_percentile(&stats, percent);

			ASSERT_LE(llabs((int64_t)(estimate - exact)), exact / 8);
			ASSERT_GE(estimate, stats.min_ns);
			ASSERT_LE(estimate, stats.max_ns);
		}
		stats_clear(&stats);
	}
}

TEST(events_survive_their_encoding)
{
	static const struct capture_wait events[] = {
		{ 1, 0, 1000, 7, 50, 50, 0, 0 },
		{ UINT32_MAX, 8191, UINT64_MAX, UINT64_MAX, UINT64_MAX, 0, UINT64_MAX, INT32_MIN },
		{ 2, 256, 999, 3, 50, 49, 12, -4 },
		{ 0 },
	};
	struct wait_codec encoder = { 0 }, decoder = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		uint8_t bytes[WAIT_MAX_BYTES], *end = wait_encode(&encoder, bytes, &events[i]);
		struct capture_wait wait;

		ASSERT_EQ(NULL, wait_decode(&decoder, bytes, end - 1, WAIT_NR_FIELDS, &wait));
		ASSERT_EQ(end, wait_decode(&decoder, bytes, end, WAIT_NR_FIELDS, &wait));
		EXPECT_EQ(events[i].site, wait.site);
		EXPECT_EQ(events[i].cpu, wait.cpu);
		EXPECT_EQ(events[i].time_ns, wait.time_ns);
		EXPECT_EQ(events[i].seq, wait.seq);
		EXPECT_EQ(events[i].wait_ns, wait.wait_ns);
		EXPECT_EQ(events[i].spin_ns, wait.spin_ns);
		EXPECT_EQ(events[i].nested_ns, wait.nested_ns);
		EXPECT_EQ(events[i].result, wait.result);
	}
}

static void add_period(struct summary *summary, uint32_t site, uint64_t start_ns, uint64_t end_ns)
{
	uint32_t node = capture_site(summary->capture, site)->node;
	uint64_t seven = 7;
	const struct stats stats = {
		7, { 0 }, 700, 350, 100, 100, { &seven, kontend_bucket(100), 1 }
	};

	sink_period(&summary->sink, &(struct capture_period){ node, 0, start_ns, end_ns });
	sink_row(&summary->sink, &(struct capture_row){ site, 0, stats });
	sink_period_end(&summary->sink);
}

static uint32_t add_site(struct capture *capture, uint8_t type, int64_t wall_offset_ns)
{
	struct capture_node node = { .nr_cpus = 2, .wall_offset_ns = wall_offset_ns };
	struct capture_site site = { .node = capture_add_node(capture, &node), .type = type };

	return capture_add_site(capture, &site);
}

TEST(a_day_of_periods_fits_the_timeline_in_any_order)
{
	const uint64_t period_ns = 1003 * NS_PER_MS, nr_periods = 86400;
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);
	const struct summary_timeline *timeline = &summary->timeline;
	struct summary_slot sum = { 0 };

	for (uint64_t i = 0; i < nr_periods; i++)
		add_period(summary, add_site(capture, 0, 500000 * NS_PER_SECOND), i * period_ns,
			   (i + 1) * period_ns);
	add_period(summary, add_site(capture, 0, 400000 * NS_PER_SECOND), 0, period_ns);

	EXPECT_EQ(2, summary_nr_rows(summary));
	EXPECT_EQ((nr_periods + 1) * period_ns, summary->duration_ns);
	ASSERT_LE(timeline->nr_slots, SUMMARY_MAX_SLOTS);
	ASSERT_GE(timeline->nr_slots, SUMMARY_MAX_SLOTS / 2);
	for (size_t i = 0; i < timeline->nr_slots; i++) {
		uint64_t start_ns = timeline->start_wall_ns + i * timeline->slot_ns;
		bool idle = start_ns > 400002 * NS_PER_SECOND &&
			    start_ns + timeline->slot_ns <= 500000 * NS_PER_SECOND;

		EXPECT_EQ(idle, !timeline->slots[i].wait_ns);
		sum.count += timeline->slots[i].count;
		sum.wait_ns += timeline->slots[i].wait_ns;
		sum.spin_ns += timeline->slots[i].spin_ns;
	}
	EXPECT_EQ((nr_periods + 1) * 7, sum.count);
	EXPECT_EQ((nr_periods + 1) * 700, sum.wait_ns);
	EXPECT_EQ((nr_periods + 1) * 350, sum.spin_ns);
	summary_free(summary);
	capture_free(capture);
}

TEST(lock_types_never_merge)
{
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);
	struct ranking *ranking;

	add_period(summary, add_site(capture, KONTEND_LOCK_RWSEM_READ, 0), 0, 10);
	add_period(summary, add_site(capture, KONTEND_LOCK_RWSEM_WRITE, 0), 10, 20);
	add_period(summary, add_site(capture, KONTEND_LOCK_RWSEM_WRITE, 0), 20, 30);
	ranking = ranking_new(summary, &QUERY_DEFAULT);
	ASSERT_EQ(2, ranking->nr_groups);
	EXPECT_EQ(KONTEND_LOCK_RWSEM_WRITE, ranking->groups[0].type);
	EXPECT_EQ(14, ranking->groups[0].stats.count);
	EXPECT_STREQ("unknown", ranking->groups[0].labels[0]);
	EXPECT_EQ(&ranking->groups[1], ranking_group_of(ranking, 0));
	ranking_free(ranking);
	summary_free(summary);
	capture_free(capture);
}

TEST_HARNESS_MAIN
