// SPDX-License-Identifier: GPL-2.0-only
/* The counters by lock that serve keeps, over weeks of made-up periods. */
#include <malloc.h>

#include "kselftest_harness.h"
#include "serve/hot_locks.h"
#include "source/session.h"
#include "util/units.h"

#define PLACES 20
#define HOUR 3600
#define ABSENT UINT64_MAX

static struct capture *capture;
static struct hot_locks *hot;
static uint64_t now_ns, waited_ns;
static struct intern highest = LOCK_SERIES_TABLE;
static unsigned int falls;

static void start(size_t places)
{
	capture = capture_new();
	hot = hot_locks_new(capture, places);
}

static uint32_t site_of(unsigned int number)
{
	struct capture_lock lock = { .named_by = NAMED_BY_SYMBOL };
	struct capture_site site = { .type = KONTEND_LOCK_MUTEX };
	char name[16];

	snprintf(name, sizeof(name), "%u", number);
	lock.name = capture_add_text(capture, name);
	site.lock = capture_add_lock(capture, &lock);
	return capture_add_site(capture, &site);
}

static void begin_period(uint64_t seconds)
{
	const struct capture_period period = { .start_ns = now_ns,
					       .end_ns = now_ns + seconds * NS_PER_SECOND };

	now_ns = period.end_ns;
	sink_period(&hot->sink, &period);
}

/* Each of @count locks from number @first on has one wait of @wait_ns. */
static void add_waits(unsigned int first, unsigned int count, uint64_t wait_ns)
{
	for (unsigned int i = first; i < first + count; i++)
		sink_row(&hot->sink, &(struct capture_row){ .site = site_of(i),
							    .stats.count = 1,
							    .stats.wait_ns = wait_ns });
	waited_ns += count * wait_ns;
}

/* Returns the number of series, and counts those that fell. */
static size_t end_period(void)
{
	struct intern series = LOCK_SERIES_TABLE;
	size_t count;

	sink_period_end(&hot->sink);
	if (capture_exceeds(capture, SESSION_DICTIONARY_LIMIT))
		capture_reset(capture);
	hot_locks_list(hot, &series);
	for (count = 0; count < series.count; count++) {
		const char *labels = intern_key(&series, count, NULL);
		struct lock_sum *before = intern_get(&highest, labels, strlen(labels), NULL);
		const struct lock_sum *sum = intern_value(&series, count);

		falls += sum->wait_ns < before->wait_ns || sum->count < before->count;
		*before = *sum;
	}
	intern_clear(&series);
	return count;
}

static struct lock_sum series_of(const char *lock)
{
	struct intern series = LOCK_SERIES_TABLE;
	struct lock_sum sum = { .wait_ns = ABSENT }, *found;
	char labels[64];

	hot_locks_list(hot, &series);
	snprintf(labels, sizeof(labels), "lock=\"%s\",type=\"mutex\"", lock);
	found = intern_find(&series, labels, strlen(labels));
	if (found)
		sum = *found;
	intern_clear(&series);
	return sum;
}

TEST(a_lock_that_turns_hot_after_weeks_is_named_within_a_minute)
{
	start(PLACES);
	for (int hour = 0; hour < 3 * 7 * 24; hour++) {
		begin_period(HOUR);
		add_waits(0, 5 * PLACES, HOUR * NS_PER_SECOND);
		ASSERT_EQ(PLACES + 1, end_period());
	}
	for (int second = 0; second < 60; second++) {
		begin_period(1);
		add_waits(0, 5 * PLACES, NS_PER_US);
		add_waits(1000, 1, NS_PER_MS);
		ASSERT_EQ(PLACES + 1, end_period());
	}
	EXPECT_NE(ABSENT, series_of("1000").wait_ns);
	EXPECT_EQ(0, falls);
}

TEST(a_burst_is_whole_and_outlasts_a_slow_scrape)
{
	start(PLACES);
	for (int second = 0; second < 300; second++) {
		begin_period(1);
		add_waits(0, 5 * PLACES, NS_PER_MS);
		add_waits(1000, second == 10, 50 * NS_PER_SECOND);
		end_period();
	}
	EXPECT_EQ(50 * NS_PER_SECOND, series_of("1000").wait_ns);
}

TEST(no_series_falls_as_locks_come_and_go_and_all_time_is_in_one)
{
	uint64_t counted_ns = 0;

	start(PLACES);
	for (int i = 0; i < 2000; i++) {
		begin_period(7);
		add_waits(i / 20 * 37 % 200, 30, NS_PER_MS + i % 11);
		end_period();
	}
	for (uint32_t i = 0; i < highest.count; i++)
		counted_ns += ((struct lock_sum *)intern_value(&highest, i))->wait_ns;
	EXPECT_GT(highest.count, 2 * PLACES);
	EXPECT_EQ(waited_ns, counted_ns);
	EXPECT_EQ(0, falls);
}

TEST(a_lock_with_stuck_threads_is_named)
{
	struct capture_waiter waiter = { .elapsed_ns = CAPTURE_ELAPSED_UNKNOWN };

	start(1);
	waiter.site = site_of(7);
	begin_period(1);
	add_waits(0, 3, NS_PER_SECOND);
	sink_waiter(&hot->sink, &waiter);
	sink_waiter(&hot->sink, &waiter);
	end_period();
	EXPECT_EQ(2, series_of("7").open);
	EXPECT_EQ(3 * NS_PER_SECOND, series_of("[other]").wait_ns);
}

static void amend(unsigned int number, uint64_t wait_ns, bool takes_back)
{
	sink_row(&hot->sink, &(struct capture_row){ .site = site_of(number),
						    .amendment = { .wait_ns = wait_ns,
								   .takes_back = takes_back } });
}

TEST(time_that_changes_its_name_is_counted_once)
{
	start(PLACES);
	begin_period(1);
	add_waits(0, 1, 1000);
	end_period();
	begin_period(1);
	amend(0, 1000, true);
	amend(1, 1030, false);
	end_period();
	EXPECT_EQ(1000, series_of("0").wait_ns);
	EXPECT_EQ(30, series_of("1").wait_ns);
}

/* Returns the most memory that was allocated after any period. Lock 0 is hot throughout. */
static size_t meet_new_locks(int periods)
{
	static unsigned int next = 1;
	size_t peak = 0;

	for (; periods--; next += 1000) {
		struct mallinfo2 heap;

		begin_period(1);
		add_waits(0, 1, NS_PER_SECOND);
		add_waits(next, 1000, 1);
		end_period();
		heap = mallinfo2();
		if (heap.uordblks + heap.hblkhd > peak)
			peak = heap.uordblks + heap.hblkhd;
	}
	return peak;
}

TEST(memory_stops_growing)
{
	size_t early, late;

	start(PLACES);
	early = meet_new_locks(35);
	late = meet_new_locks(65);
	EXPECT_LT(late, early + early / 10);
	EXPECT_EQ(100 * NS_PER_SECOND, series_of("0").wait_ns);
	EXPECT_EQ(0, falls);
}

TEST_HARNESS_MAIN
