// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/escape.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "util/alloc.h"

#define ELLIPSIS "..."

/* One character of a name, or one byte that has to be escaped. */
struct character {
	size_t length;
	size_t columns;
	bool escaped;
};

size_t utf8_decode(const char *text, uint32_t *code)
{
	utf8proc_ssize_t length;

	/* Nearly every name is ASCII, and exports decode millions of them. */
	*code = (unsigned char)*text;
	if (*code < 0x80)
		return 1;
	length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, (utf8proc_int32_t *)code);
	return length < 0 ? 0 : length;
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
	case 0xfff9 ... 0xfffb: /* interlinear annotations */
	case 0xfffe ... 0xffff: /* noncharacters */
		return true;
	default:
		return false;
	}
}

static struct character next_character(const char *text)
{
	uint32_t code;
	size_t length = utf8_decode(text, &code);

	if (length && !escape_is_control(code))
		return (struct character){ length, code < 0x80 ? 1 : utf8proc_charwidth(code),
					   false };
	return (struct character){ 1, ESCAPE_GROWTH, true };
}

/* Write at @end as much of @text as fits in @columns. Returns the new end, unterminated. */
static char *append(char *end, const char *text, size_t columns)
{
	while (*text) {
		struct character character = next_character(text);

		if (character.columns > columns)
			break;
		if (character.escaped)
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		else
			end = mempcpy(end, text, character.length);
		columns -= character.columns;
		text += character.length;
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
		struct character character = next_character(text);

		columns += character.columns;
		text += character.length;
	}
	return columns;
}

char *escape_fit(const char *text, size_t columns)
{
	if (escape_width(text) <= columns || columns <= strlen(ELLIPSIS))
		return escape(text, columns, "");
	return escape(text, columns - strlen(ELLIPSIS), ELLIPSIS);
}

char *escape_fit_ends(const char *text, size_t columns)
{
	size_t width = escape_width(text), kept;
	const char *rest = text;
	char *tail, *result;

	if (width <= columns || columns <= strlen(ELLIPSIS))
		return escape(text, columns, "");
	kept = columns - strlen(ELLIPSIS);
	while (width > kept - kept / 2) {
		struct character character = next_character(rest);

		width -= character.columns;
		rest += character.length;
	}
	tail = xcalloc(strlen(ELLIPSIS) + strlen(rest) + 1, ESCAPE_GROWTH);
	escape_terminal_to(stpcpy(tail, ELLIPSIS), rest);
	result = escape(text, kept - width, tail);
	free(tail);
	return result;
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
