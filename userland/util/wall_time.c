// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/wall_time.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "util/message.h"

#define SECOND ((int64_t)NS_PER_SECOND)
/* Times are capped in the year 2116, which leaves room to add and subtract. */
#define MAX_NS (1LL << 62)

struct typed_time {
	struct tm tm;
	int64_t fraction_ns;
	bool has_date;
	bool has_zone;
	long zone_seconds; /* east of UTC */
};

static bool take(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static bool take_digits(const char **text, int min_digits, int max_digits, int max, int *value)
{
	int digits = 0;

	for (*value = 0; digits < max_digits && isdigit((unsigned char)**text); digits++)
		*value = *value * 10 + *(*text)++ - '0';
	return digits >= min_digits && *value <= max;
}

static void skip_spaces(const char **text)
{
	*text += strspn(*text, " \t\r\n");
}

static bool take_date(const char **text, struct tm *tm)
{
	struct tm check;

	if (!take_digits(text, 4, 4, 2100, &tm->tm_year) || tm->tm_year < 1970 ||
	    !take(text, "-") || !take_digits(text, 1, 2, 12, &tm->tm_mon) || !take(text, "-") ||
	    !take_digits(text, 1, 2, 31, &tm->tm_mday))
		return false;
	tm->tm_year -= 1900;
	tm->tm_mon--;
	check = *tm;
	timegm(&check);
	return check.tm_mon == tm->tm_mon;
}

static bool take_clock(const char **text, struct typed_time *time)
{
	struct tm *tm = &time->tm;

	if (!take_digits(text, 1, 2, 23, &tm->tm_hour) || !take(text, ":") ||
	    !take_digits(text, 2, 2, 59, &tm->tm_min))
		return false;
	if (!take(text, ":"))
		return true;
	if (!take_digits(text, 2, 2, 60, &tm->tm_sec))
		return false;
	if (take(text, ".") || take(text, ",")) {
		for (int64_t scale = SECOND / 10; isdigit((unsigned char)**text); scale /= 10)
			time->fraction_ns += (*(*text)++ - '0') * scale;
	}
	return true;
}

static bool take_zone(const char **text, struct typed_time *time)
{
	int sign = **text == '-' ? -1 : 1, hours, minutes = 0;

	time->has_zone = true;
	if (take(text, "Z") || take(text, "UTC") || take(text, "GMT"))
		return true;
	/* The local zone's own name, as format_wall_time() prints it. */
	tzset();
	for (int summer = 0; summer < 2; summer++) {
		if (isalpha((unsigned char)tzname[summer][0]) && take(text, tzname[summer])) {
			time->has_zone = false;
			time->tm.tm_isdst = summer;
			return true;
		}
	}
	if (!(take(text, "+") || take(text, "-")) || !take_digits(text, 2, 2, 14, &hours))
		return false;
	if ((take(text, ":") || isdigit((unsigned char)**text)) &&
	    !take_digits(text, 2, 2, 59, &minutes))
		return false;
	time->zone_seconds = sign * (hours * 3600L + minutes * 60L);
	return true;
}

static bool parse_typed_time(const char *text, struct typed_time *time)
{
	*time = (struct typed_time){ .tm.tm_isdst = -1 };
	time->has_date = text[strspn(text, "0123456789")] == '-';
	if (time->has_date) {
		if (!take_date(&text, &time->tm))
			return false;
		skip_spaces(&text);
		if (!*text)
			return true;
		take(&text, "T");
	}
	if (!take_clock(&text, time))
		return false;
	skip_spaces(&text);
	if (*text && !take_zone(&text, time))
		return false;
	skip_spaces(&text);
	return !*text;
}

static int64_t to_ns(struct typed_time time)
{
	int64_t seconds = time.has_zone ? timegm(&time.tm) - time.zone_seconds : mktime(&time.tm);

	return seconds * SECOND + time.fraction_ns;
}

/* The first such time of day inside the span, or else the one nearest to it. */
static int64_t nearest_time_of_day(struct typed_time time, const struct wall_time_span *span)
{
	int64_t from = span->after_ns > span->start_ns ? span->after_ns : span->start_ns;
	int64_t to = span->end_ns > from ? span->end_ns : from;
	int64_t before = 0, after;
	time_t seconds = from / SECOND;
	struct tm day;

	/* Two days back is early enough in any zone. */
	gmtime_r(&seconds, &day);
	time.tm.tm_year = day.tm_year;
	time.tm.tm_mon = day.tm_mon;
	for (time.tm.tm_mday = day.tm_mday - 2; (after = to_ns(time)) < from; time.tm.tm_mday++)
		before = after;
	return after - to < from - before ? after : before;
}

static int parse_offset(const char *option, const char *text, const struct wall_time_span *span,
			int64_t *ns)
{
	bool prefixed = strchr("@+-", *text);
	uint64_t offset;

	if (parse_duration(option, text + prefixed, &offset))
		return -EINVAL;
	if (*text == '-' && !span->end_ns) {
		message("%s: the end of a pipe is not known in advance; count from the start, or save the capture first",
			option);
		return -EINVAL;
	}
	if (offset > MAX_NS)
		offset = MAX_NS;
	if (*text == '-')
		*ns = span->end_ns - offset;
	else
		*ns = (*text == '@' ? 0 : span->start_ns) + offset;
	return 0;
}

int parse_wall_time(const char *option, const char *text, const struct wall_time_span *span,
		    int64_t *ns)
{
	struct typed_time time;

	skip_spaces(&text);
	if (parse_typed_time(text, &time)) {
		*ns = time.has_date ? to_ns(time) : nearest_time_of_day(time, span);
	} else if (*text && strchr("@+-.0123456789", *text) && !strpbrk(text + 1, ":-/")) {
		if (parse_offset(option, text, span, ns))
			return -EINVAL;
	} else {
		message("%s: '%s' is not a time; write it like 03:02, 15:02:10.5, '2026-01-02 03:02' or 2026-01-02T03:02Z, or as 90s after the start or -90s before the end",
			option, text);
		return -EINVAL;
	}
	*ns = *ns < 1 ? 1 : *ns > MAX_NS ? MAX_NS : *ns;
	return 0;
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
