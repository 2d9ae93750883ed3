// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/escape.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "util/alloc.h"

#define ELLIPSIS "..."

/* One character of a name, or one byte that is none. */
struct piece {
	size_t length;
	size_t columns;
	bool escaped;
};

static locale_t utf8_locale;

size_t utf8_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool escape_is_control(uint32_t code)
{
	switch (code) {
	case 0x00 ... 0x1f: /* C0 */
	case 0x7f ... 0x9f: /* delete and C1 */
	case 0x061c: /* Arabic letter mark */
	case 0x200b: /* zero-width space */
	case 0x200e ... 0x200f: /* direction marks */
	case 0x2028 ... 0x202e: /* line and paragraph separators, embeddings, overrides */
	case 0x2060 ... 0x206f: /* invisible operators, isolates */
	case 0xfeff: /* byte order mark */
	case 0xfff9 ... 0xfffb: /* annotations */
	case 0xfffe ... 0xffff: /* no characters */
		return true;
	default:
		return false;
	}
}

static void open_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Output is UTF-8 whatever the user's locale, so wcwidth() is asked in one of our own. */
static size_t character_columns(uint32_t code)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	locale_t previous;
	int columns;

	if (code < 0x80)
		return 1;
	pthread_once(&once, open_utf8_locale);
	previous = uselocale(utf8_locale);
	columns = wcwidth(code);
	uselocale(previous);
	return columns < 0 ? 1 : columns;
}

static struct piece next_piece(const char *text)
{
	uint32_t code;
	size_t length = utf8_decode(text, &code);

	if (length && !escape_is_control(code))
		return (struct piece){ length, character_columns(code), false };
	return (struct piece){ 1, ESCAPE_GROWTH, true };
}

/* Write at @end as much of @text as fits in @columns. Returns the new end, unterminated. */
static char *append(char *end, const char *text, size_t columns)
{
	while (*text) {
		struct piece piece = next_piece(text);

		if (piece.columns > columns)
			break;
		if (piece.escaped)
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		else
			end = mempcpy(end, text, piece.length);
		columns -= piece.columns;
		text += piece.length;
	}
	return end;
}

static char *escape(const char *text, size_t columns, const char *suffix)
{
	char *result = xcalloc(strlen(text) + strlen(suffix) + 1, ESCAPE_GROWTH);

	stpcpy(append(result, text, columns), suffix);
	return result;
}

void escape_terminal_to(char *buffer, const char *text)
{
	*append(buffer, text, SIZE_MAX) = '\0';
}

char *escape_terminal(const char *text)
{
	return escape(text, SIZE_MAX, "");
}

size_t escape_width(const char *text)
{
	size_t columns = 0;

	while (*text) {
		struct piece piece = next_piece(text);

		columns += piece.columns;
		text += piece.length;
	}
	return columns;
}

char *escape_fit(const char *text, size_t columns)
{
	if (escape_width(text) <= columns || columns <= strlen(ELLIPSIS))
		return escape(text, columns, "");
	return escape(text, columns - strlen(ELLIPSIS), ELLIPSIS);
}

void escape_print(FILE *out, const char *text, int columns)
{
	char *escaped = escape_terminal(text);
	int padding = abs(columns) - (int)escape_width(escaped);

	if (padding > 0 && columns > 0)
		fprintf(out, "%*s", padding, "");
	fputs(escaped, out);
	if (padding > 0 && columns < 0)
		fprintf(out, "%*s", padding, "");
	free(escaped);
}
