// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/wall_time.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "util/alloc.h"
#include "util/message.h"
#include "util/spaces.h"
#include "util/timestamp.h"

#define SECOND ((int64_t)NS_PER_SECOND)
#define DAY_SECONDS 86400L
#define HOUR (3600 * SECOND)
#define YEAR (366 * DAY_SECONDS * SECOND)
/* Times are capped in the year 2116, which leaves room to add and subtract. */
#define MAX_NS (1LL << 62)

#define DIGITS "0123456789"
/* As seconds, a shorter number is an offset of up to three years. */
#define MIN_EPOCH_DIGITS 9

/* What is being read. */
struct typed {
	const char *option;
	const char *text; /* with no spaces around it */
	const struct wall_time_span *span;
};

/* When clocks showed a certain date and time. The two differ if the clocks went back over it. */
struct reading {
	int64_t first_ns;
	int64_t second_ns;
	bool skipped; /* the clocks went forward over it, so both are only near it */
};

static bool matches(const char *text, const char *pattern)
{
	return !fnmatch(pattern, text, FNM_CASEFOLD);
}

/* 0 inside the part of the span that is left. */
static int64_t distance(const struct wall_time_span *span, int64_t ns)
{
	int64_t from = MAX(span->start_ns, span->after_ns), to = MAX(span->end_ns, from);

	return ns < from ? from - ns : ns > to ? ns - to : 0;
}

static long local_offset(time_t moment)
{
	struct tm local = { 0 };

	localtime_r(&moment, &local);
	return local.tm_gmtoff;
}

static int64_t to_ns(time_t seconds, const struct timestamp *stamp)
{
	return MIN(MAX(seconds, 0), MAX_NS / SECOND) * SECOND + stamp->fraction_ns;
}

/*
 * @shown is what timegm() makes of the date and time. mktime() would hide that a local time
 * came twice or never, so the offsets of the days before and after are both tried.
 */
static struct reading read_clocks(time_t shown, const struct timestamp *stamp)
{
	bool has_zone = stamp->parts & STAMP_ZONE;
	long before = has_zone ? stamp->tm.tm_gmtoff : local_offset(shown - DAY_SECONDS);
	long after = has_zone ? before : local_offset(shown + DAY_SECONDS);
	bool before_holds = has_zone || local_offset(shown - before) == before;
	bool after_holds = has_zone || local_offset(shown - after) == after;

	return (struct reading){
		.first_ns = to_ns(shown - (before_holds || !after_holds ? before : after), stamp),
		.second_ns = to_ns(shown - (after_holds || !before_holds ? after : before), stamp),
		.skipped = !before_holds && !after_holds,
	};
}

static int64_t nearer(const struct wall_time_span *span, const struct reading *reading)
{
	return distance(span, reading->second_ns) < distance(span, reading->first_ns) ?
		       reading->second_ns :
		       reading->first_ns;
}

/*
 * Supply the day or the year that @stamp lacks: the first that puts it inside the span, or else
 * the nearest. Returns false if there is no such day.
 */
static bool find_reading(const struct timestamp *stamp, const struct wall_time_span *span,
			 struct reading *best)
{
	time_t from = MAX(span->start_ns, span->after_ns) / SECOND;
	int64_t least = INT64_MAX;
	struct tm base;

	gmtime_r(&from, &base);
	/* Two days are enough in any zone. */
	for (int shift = -2; shift <= 2; shift++) {
		struct tm tm = stamp->tm;
		struct reading reading;

		if (!(stamp->parts & STAMP_DAY)) {
			tm.tm_year = base.tm_year;
			tm.tm_mon = base.tm_mon;
			tm.tm_mday = base.tm_mday + shift;
		} else if (!(stamp->parts & STAMP_YEAR)) {
			tm.tm_year = base.tm_year + shift;
		}
		/* A leap second must not move the month on. */
		tm.tm_sec = 0;
		reading = read_clocks(timegm(&tm) + stamp->tm.tm_sec, stamp);
		if ((stamp->parts & STAMP_DAY) && tm.tm_mon != stamp->tm.tm_mon)
			continue;
		if (distance(span, nearer(span, &reading)) < least) {
			least = distance(span, nearer(span, &reading));
			*best = reading;
		}
	}
	return least != INT64_MAX;
}

static int place_stamp(const struct typed *typed, const struct timestamp *stamp, int64_t *ns)
{
	const struct wall_time_span *span = typed->span;
	const char *option = typed->option, *text = typed->text;
	struct reading reading = { 0 };

	if (!(stamp->parts & STAMP_DAY) && matches(text, "*:[0-9][0-9]-[0-9][0-9]:*")) {
		message("%s: '%s' could be a range, or a time and its zone; give --since and --until one time each, or put a space before the zone",
			option, text);
	} else if (!find_reading(stamp, span, &reading)) {
		message("%s: '%s' names a day that its month lacks; check the date", option, text);
	} else if (reading.skipped && (stamp->parts & STAMP_CLOCK)) {
		message("%s: the clocks went forward over '%s'; write '%s' or '%s'", option, text,
			format_wall_time(reading.second_ns).text,
			format_wall_time(reading.first_ns).text);
	} else if (reading.first_ns < reading.second_ns &&
		   (span->end_ns ? !distance(span, reading.first_ns) &&
					   !distance(span, reading.second_ns) :
				   reading.first_ns >= MAX(span->start_ns, span->after_ns))) {
		message("%s: '%s' came twice, as the clocks went back; write '%s' or '%s'", option,
			text, format_wall_time(reading.first_ns).text,
			format_wall_time(reading.second_ns).text);
	} else {
		/* A day whose midnight was skipped began when the clocks went forward. */
		*ns = reading.skipped ? reading.first_ns : nearer(span, &reading);
		return 0;
	}
	return -EINVAL;
}

/* Read @length bytes of the text, from @start on, as a duration with @unit after it. */
static int parse_part(const struct typed *typed, const char *start, size_t length, const char *unit,
		      int64_t *ns)
{
	uint64_t value = 0;
	char *part;
	int err;

	trim_spaces(&start, &length);
	part = xasprintf("%.*s%s", (int)length, start, unit);
	err = parse_duration(typed->option, part, &value);
	free(part);
	*ns = MIN(value, MAX_NS);
	return err;
}

/* The digits before the point, if @text is a number with no unit; or else 0. */
static size_t bare_digits(const char *text)
{
	size_t digits = strspn(text, DIGITS);
	const char *rest = text + digits;

	if (*rest == '.' || *rest == ',')
		rest += 1 + strspn(rest + 1, DIGITS);
	return *rest ? 0 : digits;
}

/* Since 1973, no two units have given numbers of the same length. */
static int parse_epoch(const struct typed *typed, const char *number, int64_t *ns)
{
	size_t digits = bare_digits(number);
	const char *unit = digits > 17 ? "ns" : digits > 14 ? "us" : digits > 11 ? "ms" : "";

	if (parse_part(typed, number, strlen(number), unit, ns))
		return -EINVAL;
	if (*typed->text == '@' || distance(typed->span, *ns) < YEAR)
		return 0;
	message("%s: as a time since 1970, '%s' is %s, which is far from the capture; write @%s for that, or else a date like '2026-01-02 03:02'",
		typed->option, number, format_wall_time(*ns).text, number);
	return -EINVAL;
}

/* "10m ago" and Grafana's "now-10m". */
static int parse_age(const struct typed *typed, const char *start, size_t length, int64_t *ns)
{
	if (!fnmatch("now*[0-9]M", typed->text, 0) || !fnmatch("*[0-9]M ago", typed->text, 0)) {
		message("%s: the M in '%s' could be months or minutes; write days as d, or minutes as m",
			typed->option, typed->text);
		return -EINVAL;
	}
	if (parse_part(typed, start, length, "", ns))
		return -EINVAL;
	*ns = read_clock_ns(CLOCK_REALTIME) - *ns;
	return 0;
}

/*
 * Could the bare number be a time of day with no colon, such as 03.02 or 1530? It is taken for
 * one if it starts with a needless 0, or if that time is in or close to the span.
 */
static bool resembles_clock(const struct typed *typed, char clock[static sizeof("00:00:00")])
{
	const char *text = typed->text;
	size_t length = strlen(text), digits = bare_digits(text);
	bool has_point = digits < length;
	int hour_digits = has_point ? digits : 2 - length % 2;
	struct timestamp stamp;
	struct reading reading = { 0 };
	int64_t ns;

	if (!digits || (has_point ? digits > 2 || length != digits + 3 :
				    length < 3 || length == 5 || length > 6))
		return false;
	snprintf(clock, sizeof("00:00:00"), "%.*s:%.2s%s%.2s", hour_digits, text,
		 text + hour_digits + has_point, length == 6 ? ":" : "",
		 length == 6 ? text + 4 : "");
	if (timestamp_read(clock, 0, &stamp) || !find_reading(&stamp, typed->span, &reading))
		return false;
	if (*text == '0' && digits > 1)
		return true;
	ns = nearer(typed->span, &reading);
	/* Few people write 3:00 as 300, and many mean five minutes by it. */
	if (length == 3)
		return ns > typed->span->start_ns && ns < typed->span->end_ns;
	return !typed->span->end_ns || distance(typed->span, ns) < HOUR;
}

static int parse_offset(const struct typed *typed, int64_t *ns)
{
	const char *option = typed->option, *text = typed->text;
	bool has_sign = *text == '+' || *text == '-';
	char clock[sizeof("00:00:00")];

	if (!has_sign && resembles_clock(typed, clock)) {
		message("%s: '%s' could be a time of day, or seconds after the start; write %s or +%ss",
			option, text, clock, text);
		return -EINVAL;
	}
	if (parse_part(typed, text + has_sign, strlen(text + has_sign), "", ns))
		return -EINVAL;
	/* To docker and kubectl, "--since 5m" means the last five minutes. */
	if (!has_sign && duration_first_unit(text) > NS_PER_SECOND) {
		message("%s: '%s' could count from either end; write '+%s' for after the start, '-%s' for before the end, or '%s ago'",
			option, text, text, text, text);
		return -EINVAL;
	}
	if (*text == '-' && !typed->span->end_ns) {
		message("%s: the end of a pipe is not known in advance; count from the start, or save the capture first",
			option);
		return -EINVAL;
	}
	*ns = *text == '-' ? typed->span->end_ns - *ns : typed->span->start_ns + *ns;
	return 0;
}

static void explain_refusal(const struct typed *typed, bool unknown_zone)
{
	const char *option = typed->option, *text = typed->text;

	if (unknown_zone)
		message("%s: the zone in '%s' is unknown, or has several meanings; write its offset, such as +05:30, or leave it out and set TZ",
			option, text);
	else if (matches(text, "\\[*[0-9].[0-9]*]") && !strchr(text, ':'))
		message("%s: '%s' counts from a boot, on a clock that may not be the capture's; take the time from 'journalctl -o short-iso-precise'",
			option, text);
	else if (matches(text, "[0-9]/[0-9]*") || matches(text, "[0-9][0-9]/[0-9]*"))
		message("%s: '%s' could have the day or the month first; write the date like 2026-01-02",
			option, text);
	else
		message("%s: '%s' is not a time; write it like 03:02, 15:02:10.5, '2026-01-02 03:02' or 2026-01-02T03:02Z, or as +90s after the start, -90s before the end or '10m ago'",
			option, text);
}

static int parse_typed(const struct typed *typed, int64_t *ns)
{
	const char *text = typed->text;
	size_t length = strlen(text);
	struct timestamp stamp;
	int err = timestamp_read(text, typed->span->start_ns / SECOND, &stamp);

	if (!err)
		return place_stamp(typed, &stamp, ns);
	if (*text == '@' || bare_digits(text) >= MIN_EPOCH_DIGITS)
		return parse_epoch(typed, text + (*text == '@'), ns);
	if (matches(text, "now"))
		return parse_age(typed, "0", 1, ns);
	if (matches(text, "now*") && *skip_spaces(text + strlen("now")) == '-')
		return parse_age(typed, strchr(text, '-') + 1, strlen(strchr(text, '-') + 1), ns);
	if (matches(text, "*?ago"))
		return parse_age(typed, text, length - strlen("ago"), ns);
	if (err == -EINVAL && matches(text, "[-+.0-9]*") && !strpbrk(text + 1, ":-/"))
		return parse_offset(typed, ns);
	explain_refusal(typed, err == -ENOENT);
	return -EINVAL;
}

int parse_wall_time(const char *option, const char *text, const struct wall_time_span *span,
		    int64_t *ns)
{
	size_t length = strlen(text);
	char *trimmed;
	int err;

	trim_spaces(&text, &length);
	trimmed = xasprintf("%.*s", (int)length, text);
	err = parse_typed(&(struct typed){ option, trimmed, span }, ns);
	free(trimmed);
	if (!err)
		*ns = MIN(MAX(*ns, 1), MAX_NS);
	return err;
}

struct unit_text format_wall_time(int64_t ns)
{
	struct unit_text result = { "" };
	time_t seconds = ns / SECOND;
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(result.text, sizeof(result.text), "%F %T %Z", &tm);
	return result;
}
