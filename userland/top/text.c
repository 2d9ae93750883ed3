// SPDX-License-Identifier: GPL-2.0-or-later
#include "top/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "util/alloc.h"
#include "util/escape.h"

#define LEAST_HANGING 4

void text_put_line(int line, enum style style, const char *text)
{
	terminal_put(line, 0, -terminal_width(), style, text);
}

/*
 * The bytes of @text that go in @columns: up to a newline, or else a late comma, or else a space. A
 * number stays with its unit.
 */
static size_t wrap_length(const char *text, int columns)
{
	size_t length = 0, space = 0, comma = 0;
	int width = 0;

	while (text[length] && text[length] != '\n') {
		uint32_t code = '?';
		size_t bytes = utf8_decode(text + length, &code) ?: 1;

		if (code == ' ' && length && width > columns / 2 &&
		    (!space || !isdigit((unsigned char)text[length - 1])))
			space = length;
		if (code == ' ' && length && width > columns * 3 / 4 && text[length - 1] == ',')
			comma = length;
		width += wcwidth(code) == 2 ? 2 : 1;
		if (width > columns && length)
			return comma ?: space ?: length;
		length += bytes;
	}
	return length;
}

/* In a page, the rest of a line that was too long is indented. */
static int put_wrapped(int line, int top_line, enum style style, bool is_page, const char *text)
{
	int indent = 0;

	for (; *text; line++) {
		size_t length = wrap_length(text, terminal_width() - indent);

		if (is_page && !indent)
			style = *text == ' ' ? STYLE_PLAIN : STYLE_STRONG;
		if (line >= top_line && line < terminal_height() - 1) {
			char *part = xasprintf("%*s%.*s", indent, "", (int)length, text);

			text_put_line(line, style, part);
			free(part);
		}
		if (is_page && !indent)
			indent = MAX((int)strspn(text, " ") + 2, LEAST_HANGING);
		text += length;
		if (*text == '\n')
			indent = 0;
		text += *text == '\n' || *text == ' ';
	}
	return line;
}

int text_put_paragraph(int line, enum style style, const char *text)
{
	char *escaped = escape_terminal(text);

	line = put_wrapped(line, 0, style, false, escaped);
	free(escaped);
	return line;
}

int text_put_page(int line, int top_line, const char *text)
{
	return put_wrapped(line, top_line, STYLE_PLAIN, true, text);
}

int text_count_lines(const char *text)
{
	return text_put_page(0, terminal_height(), text);
}
