// SPDX-License-Identifier: GPL-2.0-only
/* Points in time, as people type them and other programs print them. */
#include <stdlib.h>

#include "kselftest_harness.h"
#include "util/wall_time.h"

#define SECOND ((int64_t)NS_PER_SECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
/* Friday 2026-01-02 03:00:00 UTC */
#define START (1767322800 * SECOND)
#define STALL (START + 130 * SECOND)
/* When Europe's clocks go forward and back in 2026: 01:00 UTC on 29 March and 25 October. */
#define FORWARD (1774746000 * SECOND)
#define BACK (1792890000 * SECOND)
/* 2026-01-01 00:00:00 UTC */
#define NEW_YEAR (1767225600 * SECOND)
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

/* A text and its time; or else a part of the message that refuses it. */
struct example {
	const char *text;
	int64_t ns;
	const char *refusal;
};

static void check(struct __test_metadata *_metadata, const char *zone, struct wall_time_span span,
		  const struct example *example)
{
	FILE *real_stderr = stderr;

	setenv("TZ", zone, 1);
	for (; example->text; example++) {
		char said[512] = "";
		int64_t ns = 0;
		bool right;
		int err;

		stderr = fmemopen(said, sizeof(said), "w");
		err = parse_wall_time("--since", example->text, &span, &ns);
		fclose(stderr);
		stderr = real_stderr;
		right = example->refusal ? err && strstr(said, example->refusal) :
					   !err && ns == example->ns;
		EXPECT_TRUE(right)
		TH_LOG("'%s' gave %lld %s", example->text, (long long)ns, said);
	}
}

static const struct wall_time_span night = { START, START + 8 * HOUR };

TEST(what_other_programs_print)
{
	static const struct example examples[] = {
		/* syslog and journalctl */
		{ "Jan  2 04:02:10", STALL },
		{ "Jan 02 04:02:10.000123", STALL + 123000 },
		{ "2026-01-02T04:02:10+0100", STALL },
		{ "2026-01-02T04:02:10.000123+01:00", STALL + 123000 },
		{ "Fri 2026-01-02 04:02:10 CET", STALL },
		{ "Fri 2026-01-02 03:02:10.000123 UTC", STALL + 123000 },
		{ "1767322930.000123", STALL + 123000 },
		{ "1767322930000123", STALL + 123000 },
		{ "[ 1130.000123]", .refusal = "counts from a boot" },
		{ "[ 1130.000123 <    0.000021 >]", .refusal = "counts from a boot" },
		/* date, in several English locales, and dmesg */
		{ "Fri Jan  2 04:02:10 CET 2026", STALL },
		{ "Thu Jan  1 10:02:10 PM EST 2026", STALL },
		{ "Fri 02 Jan 2026 12:02:10 AM -03", STALL },
		{ "Fri  2 Jan 12:02:10 JST 2026", STALL },
		{ "Fri, 02 Jan 2026 08:32:10 +0530", STALL },
		{ "2026-01-02T03+00:00", START },
		{ "2026-01-02T03:02:10,500000000+00:00", STALL + SECOND / 2 },
		{ "2026-01-02 04:02:10+01:00", STALL },
		{ "1767322930", STALL },
		{ "[Fri Jan  2 04:02:10 2026]", STALL },
		{ "Fri Jan  2 08:32:10 IST 2026", .refusal = "several meanings" },
		/* Grafana, web servers and Go */
		{ "2026-01-02T03:02:10.250Z", STALL + SECOND / 4 },
		{ "1767322930250", STALL + SECOND / 4 },
		{ "@1767322930250", STALL + SECOND / 4 },
		{ "[02/Jan/2026:03:02:10 +0000]", STALL },
		{ "2026/01/02 04:02:10", STALL },
		{ "2026-01-02 04:02:10 +0100 CET", STALL },
		/* kontend */
		{ "1767322930000000001", STALL + 1 },
		{ "20260102-040210.250", STALL + SECOND / 4 },
		{ "/var/a-20250101-000000/db-1-20260102-040210.250.kontend", STALL + SECOND / 4 },
		{ "night.kontend", .refusal = "is not a time" },
		{ NULL },
	};

	check(_metadata, BERLIN, night, examples);
}

TEST(what_people_type)
{
	static const struct example examples[] = {
		{ " 2 JANUARY 4:02:10\n", STALL },
		{ "2026-01-02t03:02:10z", STALL },
		{ "02.01.2026 04:02:10", STALL },
		{ "4:02:10\u202fam", STALL },
		{ "5am", START + HOUR },
		{ "20260102040210", STALL },
		{ "20260102T030210Z", STALL },
		{ "+1,5 min", START + 90 * SECOND },
		{ "04:75", .refusal = "is not a time" },
		{ "Fri 04:02", .refusal = "is not a time" },
		{ "04:02 05:02", .refusal = "is not a time" },
		{ "04:00-05:00", .refusal = "could be a range" },
		{ "Feb 30 04:02", .refusal = "its month lacks" },
		{ "01/02/2026 04:02", .refusal = "the day or the month first" },
		{ "2026010204", .refusal = "far from the capture" },
		{ "now-1M", .refusal = "months or minutes" },
		{ NULL },
	};

	check(_metadata, BERLIN, night, examples);
}

TEST(an_offset_that_could_mean_something_else_is_refused)
{
	static const struct example examples[] = {
		{ "03.02", .refusal = "write 03:02 or +03.02s" },
		{ "3,02", .refusal = "write 3:02 or" },
		{ "0302", .refusal = "write 03:02 or +0302s" },
		{ "302", .refusal = "write 3:02 or" },
		{ "1030", .refusal = "write 10:30 or" },
		{ "030210", .refusal = "write 03:02:10 or" },
		{ "0030", .refusal = "write 00:30 or" },
		{ "5m",
		  .refusal = "'+5m' for after the start, '-5m' for before the end, or '5m ago'" },
		{ "1h 30s", .refusal = "either end" },
		{ "90", START + 90 * SECOND },
		{ "300", START + 5 * MINUTE },
		{ "1800", START + 30 * MINUTE },
		{ "0.25", START + SECOND / 4 },
		{ "90s", START + 90 * SECOND },
		{ "5ms", START + 5000000 },
		{ "+0302", START + 302 * SECOND },
		{ "+5m", START + 5 * MINUTE },
		{ "-5m", START + 8 * HOUR - 5 * MINUTE },
		{ NULL },
	};

	check(_metadata, "UTC0", night, examples);
}

TEST(an_age_counts_back_from_now)
{
	static const struct example examples[] = {
		{ "10m ago", 10 * MINUTE },
		{ "1,5 Hours AGO", 90 * MINUTE },
		{ "now-5m", 5 * MINUTE },
		{ "NOW - 2d", 48 * HOUR },
		{ "now", 0 },
		{ NULL },
	};

	for (const struct example *example = examples; example->text; example++) {
		int64_t before = read_clock_ns(CLOCK_REALTIME), ns, after;

		ASSERT_EQ(0, parse_wall_time("--since", example->text, &night, &ns));
		after = read_clock_ns(CLOCK_REALTIME);
		EXPECT_LE(before, ns + example->ns);
		EXPECT_GE(after, ns + example->ns);
	}
}

TEST(yesterday_ended_at_the_last_midnight)
{
	int64_t before = time(NULL) / 86400, ns, after;

	setenv("TZ", "UTC0", 1);
	ASSERT_EQ(0, parse_wall_time("--since", "yesterday 03:00", &night, &ns));
	after = time(NULL) / 86400;
	EXPECT_TRUE(ns + 21 * HOUR == before * 24 * HOUR || ns + 21 * HOUR == after * 24 * HOUR);
}

TEST(the_year_and_the_day_are_those_of_the_capture)
{
	static const struct example examples[] = {
		{ "Dec 31 23:30:00", NEW_YEAR - 30 * MINUTE },
		{ "Jan  1 00:30:00", NEW_YEAR + 30 * MINUTE },
		{ "Dec 30 23:00:00", NEW_YEAR - 25 * HOUR },
		{ "00:00", NEW_YEAR },
		{ "12:10 AM", NEW_YEAR + 10 * MINUTE },
		{ "23:59:60", NEW_YEAR },
		{ "2025-12-31 23:59:60", NEW_YEAR },
		{ NULL },
	};

	check(_metadata, "UTC0", (struct wall_time_span){ NEW_YEAR - HOUR, NEW_YEAR + HOUR },
	      examples);
}

TEST(the_local_zone_keeps_its_own_name)
{
	static const struct example examples[] = { { "08:32:10 ist", STALL }, { NULL } };

	check(_metadata, "IST-5:30", night, examples);
}

TEST(the_clocks_change)
{
	static const struct example forward[] = {
		{ "01:30", FORWARD - 30 * MINUTE },
		{ "03:30", FORWARD + 30 * MINUTE },
		{ "02:30", .refusal = "the clocks went forward" },
		{ NULL },
	};
	static const struct example back[] = {
		{ "02:30", .refusal = "'2026-10-25 02:30:00 CEST' or '2026-10-25 02:30:00 CET'" },
		{ "Oct 25 02:30:00", .refusal = "came twice" },
		{ "2026-10-25 02:30:00 CEST", BACK - 30 * MINUTE },
		{ "02:30 CET", BACK + 30 * MINUTE },
		{ "03:00", BACK + HOUR },
		{ NULL },
	};
	static const struct example first[] = { { "02:30", BACK - 30 * MINUTE }, { NULL } };
	static const struct example second[] = { { "02:30", BACK + 30 * MINUTE }, { NULL } };

	check(_metadata, BERLIN, (struct wall_time_span){ FORWARD - HOUR, FORWARD + HOUR },
	      forward);
	check(_metadata, BERLIN, (struct wall_time_span){ BACK - HOUR, BACK + HOUR }, back);
	check(_metadata, BERLIN, (struct wall_time_span){ BACK - HOUR, BACK }, first);
	check(_metadata, BERLIN, (struct wall_time_span){ BACK, BACK + HOUR }, second);
}

TEST_HARNESS_MAIN
