// SPDX-License-Identifier: GPL-2.0-only
/* What a Chrome trace keeps when its events outgrow their limit. */
#include <stdlib.h>

#include "formats/chrome.h"
#include "util/alloc.h"
#include "util/memstream.h"
#include "util/units.h"

#include "kselftest_harness.h"

#define LIMIT (256U << 10)
/* For the overview of one lock, and the totals. */
#define SLACK (64U << 10)
#define PERIODS 4000
#define PEAK 1234

static struct capture *capture;
static struct capture_sink *sink;
static uint32_t node;

static uint32_t add_task(uint32_t tid)
{
	return capture_add_task(capture, &(struct capture_task){ .pid = tid, .tid = tid });
}

static void add_period(uint64_t second, const struct capture_wait *wait, uint32_t blind)
{
	struct capture_row row = { wait ? wait->site : 0 };

	sink_period(sink, &(struct capture_period){ node, blind, second * NS_PER_SECOND,
						    (second + 1) * NS_PER_SECOND });
	if (wait) {
		stats_add_wait(&row.stats, wait);
		sink_row(sink, &row);
	}
	sink_period_end(sink);
}

static void add_wait(uint64_t second, uint64_t ns)
{
	const struct capture_site site = { node, .waiter = add_task(1 + second),
					   .type = KONTEND_LOCK_MUTEX };
	const struct capture_wait wait = { capture_add_site(capture, &site),
					   .time_ns = (second + 1) * NS_PER_SECOND, .wait_ns = ns };

	sink_wait(sink, &wait);
	add_period(second, &wait, 0);
}

/* Each length from 1 to PERIODS microseconds comes once. */
static void various_waits(uint64_t second)
{
	add_wait(second, (1 + second * 7 % PERIODS) * NS_PER_US);
}

static void equal_waits(uint64_t second)
{
	add_wait(second, NS_PER_MS);
}

static void add_mark(uint64_t second, uint8_t kind, const char *name, int64_t value)
{
	sink_annotation(sink, &(struct capture_annotation){
				      node, add_task(1), 0, capture_add_text(capture, name), kind,
				      .time_ns = second * NS_PER_SECOND, .value = value });
}

static void marks(uint64_t second)
{
	add_mark(second, ANNOTATION_COUNTER, "depth", second == PEAK ? 77777 : second % 10);
	add_mark(second, ANNOTATION_ENTRY, second == PEAK ? "rare" : "common", 0);
	add_period(second, NULL, second == PEAK ? KONTEND_BLIND_CLOCK : KONTEND_BLIND_SPINLOCKS);
}

static void endless_counters(uint64_t second)
{
	add_mark(second, ANNOTATION_COUNTER, xasprintf("counter %d", (int)second), 0);
	add_period(second, NULL, 0);
}

static char *export(void (*add)(uint64_t second), size_t limit)
{
	size_t length;
	char *trace;
	FILE *out = xopen_memstream(&trace, &length);

	capture = capture_new();
	node = capture_add_node(capture, &(struct capture_node){ .nr_cpus = 1 });
	sink = chrome_new(capture, out, limit);
	for (uint64_t second = 0; second < PERIODS; second++)
		add(second);
	chrome_finish(sink);
	chrome_free(sink);
	xclose_memstream(out);
	return trace;
}

static size_t count(const char *trace, const char *text)
{
	size_t found = 0;

	for (; (trace = strstr(trace, text)); trace++)
		found++;
	return found;
}

static uint64_t number_after(const char *trace, const char *text)
{
	return strtoull(strstr(trace, text) + strlen(text), NULL, 10);
}

TEST(a_trace_within_the_limit_is_whole)
{
	char *whole = export(various_waits, 0);

	EXPECT_EQ(PERIODS, count(whole, "\"cat\":\"wait\""));
	EXPECT_EQ(0, strcmp(whole, export(various_waits, CHROME_USUAL_MAX_BYTES)));
	EXPECT_EQ(0, count(whole, "ummarised"));
}

TEST(the_longest_waits_stay_and_the_rest_are_counted)
{
	char *trace = export(various_waits, LIMIT);
	size_t shown = count(trace, "\"cat\":\"wait\"");
	char *note =
		xasprintf("%s of 4,000 waits are left out", format_count(PERIODS - shown).text);

	EXPECT_LT(strlen(trace), LIMIT + SLACK);
	EXPECT_GT(strlen(trace), LIMIT / 2);
	EXPECT_EQ(PERIODS - shown, number_after(trace, "\"waits\":{\"count\":4000,\"omitted\":"));
	EXPECT_EQ((PERIODS - shown) * NS_PER_US, number_after(trace, "\"longest_omitted_ns\":"));
	EXPECT_EQ(1, count(trace, note));
	/* The others are the CPU's track and the summary's. */
	EXPECT_EQ(shown + 2, count(trace, "thread_name"));
}

TEST(equal_waits_stay_all_along_and_their_lock_has_all_their_time)
{
	char *trace = export(equal_waits, LIMIT);
	size_t halves[2] = { 0 };

	for (char *at = trace; (at = strstr(at, "\"cat\":\"wait\"")); at++)
		halves[number_after(at, "\"ts\":") > PERIODS / 2 * 1000000ULL]++;
	EXPECT_GT(halves[0], halves[1] * 3 / 4);
	EXPECT_GT(halves[1], halves[0] * 3 / 4);
	EXPECT_GT(count(trace, "{\"threads waiting\":"), 100);
	for (char *at = trace; (at = strstr(at, "{\"threads waiting\":")); at++) {
		double threads = strtod(strchr(at, ':') + 1, NULL);

		if (strstr(at + 1, "{\"threads waiting\":"))
			ASSERT_TRUE(threads > 0.000999 && threads < 0.001001);
	}
}

TEST(a_peak_a_rare_entry_and_a_rare_blindness_stay)
{
	char *trace = export(marks, LIMIT);

	EXPECT_LT(strlen(trace), LIMIT + SLACK);
	EXPECT_EQ(4, count(trace, " are left out; each "));
	EXPECT_EQ(1, count(trace, "\"value\":77777"));
	EXPECT_EQ(1, count(trace, "{\"name\":\"rare\""));
	EXPECT_EQ(1, count(trace, "stopped trusting the clock"));
}

TEST(endless_counters_fit_too)
{
	char *trace = export(endless_counters, LIMIT);

	EXPECT_LT(strlen(trace), LIMIT + SLACK);
	EXPECT_EQ(1, count(trace, "among them all of some counters"));
}

TEST_HARNESS_MAIN
