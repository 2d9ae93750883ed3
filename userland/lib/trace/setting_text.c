// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/setting_text.h"

#include <string.h>

/* Pasted text may hold no-break spaces and typographic quotes. Each list ends with NULL. */
static const char *const spaces[] = { " ", "\t", "\r", "\n", "\u00a0", "\u2009", "\u202f", NULL };
static const char *const quotes[] = { "\"", "'", "\u201c", "\u201d", "\u2018", "\u2019", NULL };

/* Take one of @marks off the start or the end of @text. Returns false if there is none. */
static bool strip(struct text *text, const char *const *marks, bool at_end)
{
	for (; *marks; marks++) {
		size_t length = strlen(*marks);

		if (length > text->length ||
		    memcmp(text->start + (at_end ? text->length - length : 0), *marks, length) != 0)
			continue;
		text->start += at_end ? 0 : length;
		text->length -= length;
		return true;
	}
	return false;
}

struct text kontend_text_trim(const char *value)
{
	struct text text, inner = { value, strlen(value) };

	do {
		while (strip(&inner, spaces, false) || strip(&inner, spaces, true))
			;
		text = inner;
	} while (strip(&inner, quotes, false) && strip(&inner, quotes, true));
	return text;
}

static int lower(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool kontend_text_is(struct text text, const char *words)
{
	for (; *words; words = strchr(words, ' ') + 1) {
		size_t same = 0;

		while (same < text.length && words[same] != ' ' &&
		       lower(text.start[same]) == words[same])
			same++;
		if (same == text.length && words[same] == ' ')
			return true;
	}
	return false;
}

/* Append the digits that @text starts with to @number. Returns how many there are. */
static size_t take_digits(struct text *text, double *number)
{
	size_t count = 0;

	for (; text->length && *text->start >= '0' && *text->start <= '9'; count++) {
		*number = *number * 10 + (*text->start++ - '0');
		text->length--;
	}
	return count;
}

/* The power of 1024 that @unit stands for, or -1. */
static int unit_power(struct text unit)
{
	static const char *const units[] = { "b byte bytes ", "k kb ki kib ", "m mb mi mib ",
					     "g gb gi gib ", "t tb ti tib " };

	for (size_t power = 0; power < sizeof(units) / sizeof(*units); power++)
		if (kontend_text_is(unit, units[power]))
			return (int)power;
	return unit.length ? -1 : 0;
}

/* Returns how many of @number's digits are decimals, or -1 if its commas leave that in doubt. */
static int take_number(struct text *text, double *number)
{
	static const char *const comma[] = { ",", NULL }, *const point[] = { ".", NULL };
	size_t whole = take_digits(text, number), digits;
	bool may_be_grouped = *number && whole <= 3;

	if (strip(text, point, false))
		return (int)take_digits(text, number);
	if (!strip(text, comma, false))
		return 0;
	digits = take_digits(text, number);
	if (digits != 3 || !may_be_grouped)
		return (int)digits;
	/* "1,024K" may have a decimal comma, but "1,048,576" cannot. */
	if (!strip(text, comma, false))
		return -1;
	while (take_digits(text, number) == 3)
		if (!strip(text, comma, false))
			return 0;
	return -1;
}

uint64_t kontend_text_size(struct text text)
{
	double number = 0;
	int decimals = take_number(&text, &number), power;

	while (strip(&text, spaces, false))
		;
	power = unit_power(text);
	if (power < 0 || decimals < 0 || (decimals && !power))
		return 0;
	for (; power; power--)
		number *= 1024;
	for (; decimals; decimals--)
		number /= 10;
	return number < (double)INT64_MAX ? (uint64_t)number : INT64_MAX;
}
