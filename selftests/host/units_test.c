// SPDX-License-Identifier: GPL-2.0-only
/* Durations, sizes and times, as people type and read them. */
#include <errno.h>
#include <stdlib.h>

#include "kselftest_harness.h"
#include "util/wall_time.h"

#define SECOND ((int64_t)NS_PER_SECOND)
#define HOUR (3600 * SECOND)
/* 2026-01-02 03:00:00 UTC */
#define START (1767322800 * SECOND)
#define REFUSED (-1)

struct example {
	const char *text;
	int64_t value;
};

static void check(struct __test_metadata *_metadata, const struct example *example,
		  int (*parse)(const char *option, const char *text, uint64_t *value))
{
	ASSERT_NE(NULL, freopen("/dev/null", "w", stderr));
	for (; example->text; example++) {
		uint64_t value = 0;
		int64_t result = parse("--option", example->text, &value) ? REFUSED : value;

		if (result != example->value)
			printf("# '%s' gave %lld\n", example->text, (long long)result);
		EXPECT_EQ(example->value, result);
	}
}

TEST(durations)
{
	static const struct example examples[] = {
		{ "10", 10 * SECOND },
		{ "1.5s", 1500000000 },
		{ ".1", 100000000 },
		{ "250 us", 250000 },
		{ "250\u00b5s", 250000 },
		{ "250\u00a0\u03bcs", 250000 },
		{ " 3MS\n", 3000000 },
		{ "2m", 120 * SECOND },
		{ "2 minutes", 120 * SECOND },
		{ "1h 30m", 5400 * SECOND },
		{ "0", 0 },
		{ "", REFUSED },
		{ "s", REFUSED },
		{ "-1s", REFUSED },
		{ "1,5s", 1500000000 },
		{ "0,250 s", 250000000 },
		{ "1234,500ms", 1234500000 },
		{ "1,500,000ns", 1500000 },
		{ "1,500.5us", 1500500 },
		{ "1,500s", REFUSED },
		{ "1m 1,500s", REFUSED },
		{ "1h,30m", REFUSED },
		{ "1,2,3", REFUSED },
		{ "1.2.3", REFUSED },
		{ "1m30", REFUSED },
		{ "1s1s", REFUSED },
		{ "1e3", REFUSED },
		{ "0x10", REFUSED },
		{ "inf", REFUSED },
		{ "2 months", REFUSED },
		{ "0.1ns", REFUSED },
		{ "99999999999999999999", REFUSED },
		{ NULL },
	};

	check(_metadata, examples, parse_duration);
}

TEST(a_wait_needs_its_unit)
{
	static const struct example examples[] = {
		{ "10us", 10000 },
		{ "0", 0 },
		{ "10", REFUSED },
		{ NULL },
	};

	check(_metadata, examples, parse_wait);
}

TEST(sizes)
{
	static const struct example examples[] = {
		{ "4096", 4096 },
		{ "64k", 65536 },
		{ "4M", 4 << 20 },
		{ "4MiB", 4 << 20 },
		{ "4 mb", 4 << 20 },
		{ "1.5G", 3 << 29 },
		{ "1,5 Gigabytes ", 3 << 29 },
		{ "4,096", REFUSED },
		{ "1.5", REFUSED },
		{ "M", REFUSED },
		{ "4X", REFUSED },
		{ "4M 2K", REFUSED },
		{ "-4M", REFUSED },
		{ "99999999T", REFUSED },
		{ NULL },
	};

	check(_metadata, examples, parse_size);
}

static struct wall_time_span span;

static int parse_in_span(const char *option, const char *text, uint64_t *ns)
{
	return parse_wall_time(option, text, &span, (int64_t *)ns);
}

/* The span is from 04:00 to 02:00 the next day, in a zone an hour east. */
TEST(times)
{
	static const struct example examples[] = {
		{ "04:02", START + 120 * SECOND },
		{ "4:02:03.5", START + 123500000000 },
		{ "01:00", START + 21 * HOUR },
		{ "03:30", START - HOUR / 2 },
		{ "02:30", START + 22 * HOUR + HOUR / 2 },
		{ "03:02Z", START + 120 * SECOND },
		{ "08:32 +05:30", START + 120 * SECOND },
		{ "22:02-0500", START + 120 * SECOND },
		{ "2026-01-02", START - 4 * HOUR },
		{ "2026-01-02 04:00:01 CET", START + SECOND },
		{ "2026-01-02T03:00:01Z", START + SECOND },
		{ "@1767322801.5", START + 1500000000 },
		{ "90", START + 90 * SECOND },
		{ "+1.5m", START + 90 * SECOND },
		{ "-2h", START + 20 * HOUR },
		{ "", REFUSED },
		{ "24:00", REFUSED },
		{ "3:2", REFUSED },
		{ "03:02 pm", START + 11 * HOUR + 120 * SECOND },
		{ "2026-02-30", REFUSED },
		{ "01/02/2026", REFUSED },
		{ "soon", REFUSED },
		{ NULL },
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	span = (struct wall_time_span){ .start_ns = START, .end_ns = START + 22 * HOUR };
	check(_metadata, examples, parse_in_span);
}

#define EXPECT_TEXT(expected, call)                  \
	do {                                         \
		struct unit_text result = call;      \
		EXPECT_STREQ(expected, result.text); \
	} while (0)

TEST(formatting)
{
	EXPECT_TEXT("0 ns", format_duration(0));
	EXPECT_TEXT("999 ns", format_duration(999));
	EXPECT_TEXT("38.0 us", format_duration(38000));
	EXPECT_TEXT("1.00 ms", format_duration(999600));
	EXPECT_TEXT("5.81 s", format_duration(5812000000));
	EXPECT_TEXT("7200 s", format_duration(2 * HOUR));
	EXPECT_TEXT("999", format_count(999));
	EXPECT_TEXT("18,446,744,073,709,551,615", format_count(UINT64_MAX));
	EXPECT_TEXT("4 MiB", format_size(4 << 20));
	EXPECT_TEXT("1.5 GiB", format_size(3 << 29));
	EXPECT_TEXT("72%", format_percent(72, 100));
	EXPECT_TEXT("2.4%", format_percent(24, 1000));
	EXPECT_TEXT("<0.1%", format_percent(1, 10000));
	EXPECT_TEXT("0%", format_percent(0, 0));
}

TEST_HARNESS_MAIN
