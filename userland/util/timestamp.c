// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/timestamp.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "util/alloc.h"
#include "util/list.h"
#include "util/spaces.h"

#define DATE (STAMP_YEAR | STAMP_DAY)
#define FIRST_YEAR 1970
#define LAST_YEAR 2100
#define MAX_OFFSET_SECONDS (14 * 3600L)
#define QUARTER_YEAR_SECONDS (91 * 86400L)
#define CAPTURE_SUFFIX ".kontend"

/* A timestamp is a row of pieces, in any order, of which no two give the same part. */
struct piece {
	const char *format; /* for strptime() */
	unsigned int parts;
	/* strptime() takes numbers of any width. Where that would misread, a pattern fixes it. */
	const char *shape;
};

static const struct piece pieces[] = {
	{ "%Y-%m-%dT%H", DATE | STAMP_CLOCK, "*T??" },
	{ "%Y-%m-%d", DATE, "*" },
	{ "%Y/%m/%d", DATE, "*" },
	{ "%d.%m.%Y", DATE, "*" },
	{ "%d/%b/%Y:", DATE, "*" },
	{ "%d-%b-%Y", DATE, "*" },
	{ "%Y%m%d-%H%M%S", DATE | STAMP_CLOCK, "????????\\-??????" },
	{ "%Y%m%dT%H%M%S", DATE | STAMP_CLOCK, "????????T??????" },
	{ "%Y%m%d%H%M%S", DATE | STAMP_CLOCK, "??????????????" },
	{ "%Y%m%d%H%M", DATE | STAMP_CLOCK, "????????????" },
	{ "%Y%m%d", DATE, "????????" },
	{ "%b %d", STAMP_DAY, "*" },
	{ "%d %b", STAMP_DAY, "*" },
	{ "%a", STAMP_WEEKDAY, "*" },
	{ "%H:%M:%S", STAMP_CLOCK, "*:??:??" },
	{ "%H:%M", STAMP_CLOCK, "*:??" },
	{ "%I %p", STAMP_CLOCK | STAMP_HALF_DAY, "*" },
	{ "%Y", STAMP_YEAR, "????" },
	{ "%z", STAMP_OFFSET, "*" },
};

/* Minutes east of UTC. CST and IST are left out, since each names several populous zones. */
static const struct {
	const char *name;
	int minutes;
} zones[] = {
	{ "UTC", 0 },	  { "UT", 0 },	    { "GMT", 0 },    { "WET", 0 },    { "WEST", 60 },
	{ "BST", 60 },	  { "CET", 60 },    { "CEST", 120 }, { "EET", 120 },  { "EEST", 180 },
	{ "MSK", 180 },	  { "WAT", 60 },    { "CAT", 120 },  { "SAST", 120 }, { "EAT", 180 },
	{ "IDT", 180 },	  { "PKT", 300 },   { "WIB", 420 },  { "HKT", 480 },  { "SGT", 480 },
	{ "JST", 540 },	  { "KST", 540 },   { "AWST", 480 }, { "ACST", 570 }, { "ACDT", 630 },
	{ "AEST", 600 },  { "AEDT", 660 },  { "NZST", 720 }, { "NZDT", 780 }, { "HST", -600 },
	{ "AKST", -540 }, { "AKDT", -480 }, { "PST", -480 }, { "PDT", -420 }, { "MST", -420 },
	{ "MDT", -360 },  { "CDT", -300 },  { "EST", -300 }, { "EDT", -240 },
};

/* Does a number, a time of day or a word go on at @end? */
static bool goes_on(const char *end)
{
	unsigned char last = end[-1], next = *end;

	return isdigit(last) ? isdigit(next) || next == ':' : isalpha(last) && isalpha(next);
}

static bool has_shape(const char *text, const char *end, const char *shape)
{
	char *part = xasprintf("%.*s", (int)(end - text), text);
	bool matches = !fnmatch(shape, part, 0);

	free(part);
	return matches;
}

static const char *take_fraction(const char *text, struct timestamp *stamp)
{
	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	text++;
	for (int64_t scale = NS_PER_SECOND / 10; isdigit((unsigned char)*text); scale /= 10)
		stamp->fraction_ns += (*text++ - '0') * scale;
	return text;
}

/* The take_*() functions below return what follows, or NULL and leave @stamp alone. */

static const char *take_piece(const char *text, const struct piece *piece, struct timestamp *stamp)
{
	struct tm tm = stamp->tm;
	const char *end = stamp->parts & piece->parts ? NULL : strptime(text, piece->format, &tm);
	int year = tm.tm_year + 1900;

	if (!end || goes_on(end) || !has_shape(text, end, piece->shape))
		return NULL;
	if ((piece->parts & STAMP_YEAR) && (year < FIRST_YEAR || year > LAST_YEAR))
		return NULL;
	if (piece->parts & STAMP_OFFSET) {
		/* An offset follows the time of day, or "GMT". */
		if (!(stamp->parts & STAMP_CLOCK) || stamp->tm.tm_gmtoff ||
		    labs(tm.tm_gmtoff) > MAX_OFFSET_SECONDS)
			return NULL;
	}
	stamp->tm = tm;
	stamp->parts |= piece->parts;
	return strstr(piece->format, "%S") ? take_fraction(end, stamp) : end;
}

static bool set_half_day(const char *word, size_t length, struct timestamp *stamp)
{
	bool pm = is_word(word, length, "PM");

	if ((!pm && !is_word(word, length, "AM")) || stamp->tm.tm_hour > 12 ||
	    (stamp->parts & (STAMP_CLOCK | STAMP_HALF_DAY)) != STAMP_CLOCK)
		return false;
	stamp->tm.tm_hour = stamp->tm.tm_hour % 12 + (pm ? 12 : 0);
	stamp->parts |= STAMP_HALF_DAY;
	return true;
}

static bool set_day_by_name(const char *word, size_t length, struct timestamp *stamp)
{
	bool yesterday = is_word(word, length, "yesterday");
	time_t now = time(NULL);
	struct tm day;

	if ((!yesterday && !is_word(word, length, "today")) || (stamp->parts & DATE))
		return false;
	localtime_r(&now, &day);
	day.tm_mday -= yesterday;
	timegm(&day);
	stamp->tm.tm_year = day.tm_year;
	stamp->tm.tm_mon = day.tm_mon;
	stamp->tm.tm_mday = day.tm_mday;
	stamp->parts |= DATE;
	return true;
}

/* The C library knows only the local zone's names. */
static bool find_zone(const char *word, size_t length, time_t near, long *seconds)
{
	static const int quarters[] = { 0, -1, 1, -2, 2 };

	for (size_t i = 0; i < ARRAY_SIZE(quarters); i++) {
		time_t moment = near + quarters[i] * QUARTER_YEAR_SECONDS;
		struct tm local;

		if (localtime_r(&moment, &local) && is_word(word, length, local.tm_zone)) {
			*seconds = local.tm_gmtoff;
			return true;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
		if (is_word(word, length, zones[i].name)) {
			*seconds = zones[i].minutes * 60L;
			return true;
		}
	}
	return false;
}

/* A word that follows a time of day and means nothing else is taken for a zone's name. */
static const char *take_word(const char *text, time_t near, struct timestamp *stamp, int *err)
{
	size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/_");
	long seconds = 0;

	if (!isalpha((unsigned char)*text) || !length)
		return NULL;
	if (set_half_day(text, length, stamp) || set_day_by_name(text, length, stamp))
		return text + length;
	if (!(stamp->parts & (STAMP_CLOCK | STAMP_DAY)) || (stamp->parts & STAMP_ZONE_NAME))
		return NULL;
	if (!find_zone(text, length, near, &seconds))
		*err = -ENOENT;
	else if ((stamp->parts & STAMP_OFFSET) && seconds != stamp->tm.tm_gmtoff)
		return NULL;
	stamp->tm.tm_gmtoff = seconds;
	stamp->parts |= STAMP_ZONE_NAME;
	return text + length;
}

/* Logs put brackets or quotes around a timestamp, and ISO 8601 a T inside it. */
static const char *skip_separators(const char *text)
{
	for (;; text++) {
		text = skip_spaces(text);
		if (!*text || !(strchr(",_[]\"'", *text) ||
				(*text == 'T' && isdigit((unsigned char)text[1]))))
			return text;
	}
}

static int read_pieces(const char *text, time_t near, struct timestamp *stamp)
{
	int err = 0;

	while (*(text = skip_separators(text))) {
		const char *end = NULL;

		for (size_t i = 0; !end && i < ARRAY_SIZE(pieces); i++)
			end = take_piece(text, &pieces[i], stamp);
		text = end ?: take_word(text, near, stamp, &err);
		if (!text)
			return -EINVAL;
	}
	if (stamp->parts & STAMP_DAY)
		return err;
	return (stamp->parts & STAMP_CLOCK) && !(stamp->parts & (STAMP_YEAR | STAMP_WEEKDAY)) ?
		       err :
		       -EINVAL;
}

/* A triggered capture is named like "stall-20260102-030210.123.kontend". */
static bool read_file_name(const char *path, struct timestamp *stamp)
{
	static const struct piece piece = { "-%Y%m%d-%H%M%S", DATE | STAMP_CLOCK,
					    "?????????\\-??????" };
	const char *name = basename(path);

	for (size_t i = strlen(name); i--;) {
		if (name[i] == '-' && take_piece(name + i, &piece, stamp))
			return true;
	}
	return false;
}

int timestamp_read(const char *text, time_t near, struct timestamp *stamp)
{
	char *upper = xasprintf("%s", text);
	int err;

	tzset();
	for (char *next = upper; *next; next++)
		*next -= *next >= 'a' && *next <= 'z' ? 'a' - 'A' : 0;
	*stamp = (struct timestamp){ 0 };
	if (strcasestr(text, CAPTURE_SUFFIX))
		err = read_file_name(text, stamp) ? 0 : -EINVAL;
	else
		err = read_pieces(upper, near, stamp);
	free(upper);
	return err;
}
