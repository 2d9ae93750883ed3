// SPDX-License-Identifier: GPL-2.0-only
/* The slices that a Chrome trace gives to waits, on a machine that has been up for a year. */
#include <stdlib.h>

#include "formats/chrome.h"
#include "kselftest_harness.h"
#include "os/clock.h"
#include "util/memstream.h"

#define UPTIME_NS (365 * 86400 * NS_PER_SECOND)
#define START_WALL_NS (1767322800 * NS_PER_SECOND)
#define AT(ms) (UPTIME_NS + (ms)*NS_PER_MS)

static struct capture *capture;
static struct capture_sink *sink;
static uint32_t node, site;
static FILE *out;
static char *trace;
static size_t trace_bytes;

static void begin(void)
{
	struct capture_site entry = { .type = KONTEND_LOCK_MUTEX };

	capture = capture_new();
	capture->start_wall_ns = START_WALL_NS;
	node = capture_add_node(capture,
				&(struct capture_node){ .wall_offset_ns = START_WALL_NS - AT(0) });
	entry.node = node;
	entry.waiter = capture_add_task(capture, &(struct capture_task){ .pid = 7, .tid = 7 });
	site = capture_add_site(capture, &entry);
	out = xopen_memstream(&trace, &trace_bytes);
	sink = chrome_new(capture, out, CHROME_USUAL_MAX_BYTES);
}

static void add_event(uint64_t start_ns, uint64_t end_ns)
{
	sink_wait(sink, &(struct capture_wait){
				.site = site, .time_ns = end_ns, .wait_ns = end_ns - start_ns });
}

/* The 10 ms up to @end_ms, at whose end the thread has waited for @elapsed_ns unless that is 0. */
static void add_period(uint64_t end_ms, uint64_t elapsed_ns)
{
	const struct capture_waiter waiter = { .site = site,
					       .time_ns = AT(end_ms),
					       .elapsed_ns = elapsed_ns };

	sink_period(sink, &(struct capture_period){ .node = node,
						    .start_ns = AT(end_ms - 10),
						    .end_ns = AT(end_ms) });
	if (elapsed_ns)
		sink_waiter(sink, &waiter);
	sink_period_end(sink);
}

/* "CATEGORY START DURATION;" for each slice, in microseconds. */
static const char *finish(void)
{
	static char slices[256];
	char category[16], start[32], length[32];

	chrome_finish(sink);
	chrome_free(sink);
	xclose_memstream(out);
	for (const char *at = trace; (at = strstr(at, "\"cat\"")); at++) {
		if (sscanf(at,
			   "\"cat\":\"%15[^\"]\",\"ph\":\"X\",\"pid\":7,\"tid\":7,\"ts\":%31[^,],\"dur\":%31[^,]",
			   category, start, length) == 3)
			snprintf(strchr(slices, '\0'), sizeof(slices) - strlen(slices), "%s %s %s;",
				 category, start, length);
	}
	return slices;
}

#define EXPECT_SLICES(expected)                 \
	do {                                    \
		const char *slices = finish();  \
		EXPECT_STREQ(expected, slices); \
	} while (0)

TEST(times_keep_their_nanoseconds)
{
	begin();
	add_event(AT(1) + 1, AT(1) + 4);
	add_period(10, 0);
	EXPECT_SLICES("wait 1000.001 0.003;");
}

TEST(a_wait_from_before_the_start_shows_without_an_event)
{
	begin();
	add_period(10, NS_PER_SECOND);
	add_period(20, NS_PER_SECOND + 10 * NS_PER_MS);
	add_period(30, 2 * NS_PER_MS);
	EXPECT_SLICES("seen-open 0.000 20000.000;unfinished 28000.000 2000.000;");
}

TEST(a_wait_of_unknown_age_spans_the_periods_that_saw_it)
{
	begin();
	add_period(10, CAPTURE_ELAPSED_UNKNOWN);
	add_period(20, CAPTURE_ELAPSED_UNKNOWN);
	EXPECT_SLICES("unfinished 0.000 20000.000;");
}

TEST(a_wait_that_was_seen_open_and_has_an_event_shows_once)
{
	begin();
	add_period(10, 5 * NS_PER_MS);
	add_event(AT(5), AT(12));
	add_event(AT(15), AT(20) + 1000);
	add_period(20, 5 * NS_PER_MS);
	add_period(30, 0);
	EXPECT_SLICES("wait 5000.000 7000.000;wait 15000.000 5001.000;");
}

TEST_HARNESS_MAIN
