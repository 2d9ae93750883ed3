// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/message.h"
#include "util/spaces.h"

#define DIGITS "0123456789"
#define DURATION_UNITS "the units are ns, us, ms, s, m, h and d"

struct unit {
	const char *names; /* each followed by a space */
	uint64_t scale;
};

static const struct unit duration_units[] = {
	{ "ns nsec nsecs nanos nanosecond nanoseconds ", 1 },
	/* The micro sign and the Greek letter look alike. */
	{ "us \u00b5s \u03bcs usec usecs micros microsecond microseconds ", NS_PER_US },
	{ "ms msec msecs millis millisecond milliseconds ", NS_PER_MS },
	{ "s sec secs second seconds ", NS_PER_SECOND },
	{ "m min mins minute minutes ", 60 * NS_PER_SECOND },
	{ "h hr hrs hour hours ", 3600 * NS_PER_SECOND },
	{ "d day days ", 86400 * NS_PER_SECOND },
	{ 0 }
};

static const struct unit size_units[] = {
	{ "b byte bytes ", 1 },
	{ "k kb ki kib kbyte kbytes kilobyte kilobytes kibibyte kibibytes ", 1ULL << 10 },
	{ "m mb mi mib mbyte mbytes megabyte megabytes mebibyte mebibytes ", 1ULL << 20 },
	{ "g gb gi gib gbyte gbytes gigabyte gigabytes gibibyte gibibytes ", 1ULL << 30 },
	{ "t tb ti tib tbyte tbytes terabyte terabytes tebibyte tebibytes ", 1ULL << 40 },
	{ 0 }
};

/* How many commas in the number at @text stand where those between thousands would. */
static size_t count_groups(const char *text)
{
	size_t first = strspn(text, DIGITS), groups = 0;

	if (!first || first > 3 || *text == '0')
		return 0;
	for (text += first; *text == ',' && strspn(text + 1, DIGITS) == 3; text += 4)
		groups++;
	return groups;
}

/* "1,500" is 1500 to some and 1.5 to others. "1,500,000" and "1,500.5" are clear to both. */
static bool has_doubtful_comma(const char *number)
{
	return count_groups(number) == 1 && strchr(number, ',')[4] != '.';
}

/* Returns -EINVAL, after a message, if any number in @text has a doubtful comma. */
static int check_commas(const char *option, const char *text)
{
	for (const char *at = text; *(at += strcspn(at, DIGITS)); at += strspn(at, DIGITS ".,")) {
		int whole = strspn(at, DIGITS);

		if (!has_doubtful_comma(at))
			continue;
		message("%s: the comma in '%s' could mark thousands or decimals; write %.*s%.3s or %.*s.%.3s",
			option, text, whole, at, at + whole + 1, whole, at, at + whole + 1);
		return -EINVAL;
	}
	return 0;
}

/*
 * Unlike strtod(), this takes no sign, exponent, hexadecimal or "inf". It takes a decimal comma
 * in any locale.
 */
static bool take_number(const char **text, long double *number)
{
	long double digits = 0, divisor = 1;
	const char *at = skip_spaces(*text);
	size_t groups = count_groups(at);
	bool point = false, any = false, grouped = groups;

	for (;; at++) {
		if (isdigit((unsigned char)*at)) {
			digits = digits * 10 + (*at - '0');
			divisor *= point ? 10 : 1;
			any = true;
		} else if (*at == ',' && groups) {
			groups--;
		} else if (!point && (*at == '.' || (*at == ',' && any && !grouped &&
						     isdigit((unsigned char)at[1])))) {
			point = true;
		} else {
			break;
		}
	}
	*number = digits / divisor;
	*text = skip_spaces(at);
	return any && isfinite(*number);
}

/* The scale of the unit at @text, or 0. */
static uint64_t take_unit(const char **text, const struct unit *units)
{
	for (const struct unit *unit = units; unit->names; unit++) {
		for (const char *name = unit->names; *name; name = strchr(name, ' ') + 1) {
			size_t length = strcspn(name, " ");

			if (!strncasecmp(*text, name, length) &&
			    !isalpha((unsigned char)(*text)[length])) {
				*text = skip_spaces(*text + length);
				return unit->scale;
			}
		}
	}
	return 0;
}

/* Terms such as "1h" and "30m", in ever smaller units. */
static bool take_terms(const char *text, long double *ns)
{
	uint64_t previous = UINT64_MAX;

	*ns = 0;
	do {
		long double number;
		uint64_t scale;

		if (!take_number(&text, &number))
			return false;
		scale = take_unit(&text, duration_units);
		if (!scale || scale >= previous)
			return false;
		*ns += number * scale;
		previous = scale;
	} while (*text);
	return true;
}

static bool is_bare_number(const char *text, long double *number)
{
	return take_number(&text, number) && !*text;
}

static int round_to_integer(const char *option, const char *text, long double number,
			    uint64_t *result)
{
	if (number > INT64_MAX) {
		message("%s: '%s' is too large", option, text);
		return -EINVAL;
	}
	*result = llroundl(number);
	if (number && !*result) {
		message("%s: '%s' is too small to tell from 0", option, text);
		return -EINVAL;
	}
	return 0;
}

int parse_duration(const char *option, const char *text, uint64_t *ns)
{
	long double number;

	if (check_commas(option, text))
		return -EINVAL;
	if (is_bare_number(text, &number))
		return round_to_integer(option, text, number * NS_PER_SECOND, ns);
	if (take_terms(text, &number))
		return round_to_integer(option, text, number, ns);
	message("%s: '%s' is not a duration; write it like 10 (seconds), 1.5s, 250us or 1h30m (%s)",
		option, text, DURATION_UNITS);
	return -EINVAL;
}

int parse_wait(const char *option, const char *text, uint64_t *ns)
{
	long double number;
	bool bare = is_bare_number(text, &number);

	if (check_commas(option, text))
		return -EINVAL;
	if (bare ? !number : take_terms(text, &number))
		return round_to_integer(option, text, number, ns);
	message("%s: '%s' %s; write it like 500ns, 250us, 10ms or 1.5s (%s)", option, text,
		bare ? "needs a unit" : "is not a duration", DURATION_UNITS);
	return -EINVAL;
}

uint64_t duration_first_unit(const char *text)
{
	long double number;

	return take_number(&text, &number) ? take_unit(&text, duration_units) : 0;
}

int parse_size(const char *option, const char *text, uint64_t *bytes)
{
	long double number;
	const char *rest = text;

	if (check_commas(option, text))
		return -EINVAL;
	if (take_number(&rest, &number)) {
		uint64_t scale = *rest ? take_unit(&rest, size_units) : 1;

		if (scale && !*rest && (scale > 1 || number == floorl(number)))
			return round_to_integer(option, text, number * scale, bytes);
	}
	message("%s: '%s' is not a size; write it like 4096 (bytes), 64K, 4M, 4MiB or 1.5G", option,
		text);
	return -EINVAL;
}

int parse_percent(const char *option, const char *text, double *percent)
{
	long double number;
	const char *rest = text;

	if (check_commas(option, text))
		return -EINVAL;
	if (take_number(&rest, &number) && !*skip_spaces(rest + (*rest == '%'))) {
		*percent = number;
		return 0;
	}
	message("%s: '%s' is not a percentage; write it like 10%% or 2.5%%", option, text);
	return -EINVAL;
}

int64_t read_digits(const char *text, size_t length, int64_t max)
{
	int64_t value;

	trim_spaces(&text, &length);
	if (!length || strspn(text, DIGITS) != length)
		return -1;
	/* A number too large for this comes back as INT64_MAX. */
	value = strtoll(text, NULL, 10);
	return value <= max ? value : -1;
}

struct unit_text format_duration(uint64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	struct unit_text result;
	double value = ns;
	size_t unit = 0;
	int decimals;

	for (; value >= 999.5 && unit < ARRAY_SIZE(names) - 1; unit++)
		value /= 1000;
	decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, names[unit]);
	return result;
}

struct unit_text format_count(uint64_t count)
{
	struct unit_text result;
	char digits[24], *out = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	*out = '\0';
	return result;
}

struct unit_text format_size(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct unit_text result;
	double value = bytes;
	size_t unit = 0;

	for (; value >= 1023.5 && unit < ARRAY_SIZE(names) - 1; unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s",
		 value < 99.95 && value != floor(value), value, names[unit]);
	return result;
}

struct unit_text format_percent(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * part / whole : 0;
	struct unit_text result = { "<0.1%" };

	if (!percent || percent >= 0.1)
		snprintf(result.text, sizeof(result.text), "%.*f%%", percent && percent < 9.95,
			 percent);
	return result;
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
