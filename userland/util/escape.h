/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names are any bytes; these functions make them text. What they cannot let through
 * becomes \xNN, byte by byte, so different names stay different. Backslashes are
 * kept, so escaping twice changes nothing. The caller frees the results.
 */
#ifndef UTIL_ESCAPE_H
#define UTIL_ESCAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Escaping makes a text at most this many times longer. */
#define ESCAPE_GROWTH 4

/* Decode the character at @text. Returns its length, or 0 if it is not valid UTF-8. */
size_t utf8_decode(const char *text, uint32_t *code);
/* Is it a control, a line break, a change of direction or otherwise invisible? */
bool escape_is_control(uint32_t code);

/* Valid UTF-8 on one line, with nothing that a terminal would obey. */
char *escape_terminal(const char *text);
/* The same into @buffer, which is ESCAPE_GROWTH times the size of @text. */
void escape_terminal_to(char *buffer, const char *text);

/* The columns that @text takes on a terminal, once escaped. */
size_t escape_width(const char *text);
/* As escape_terminal(), but cut to @columns, and then ending in "...". */
char *escape_fit(const char *text, size_t columns);
/* The same, but with the "..." in the middle. */
char *escape_fit_ends(const char *text, size_t columns);
/* Print @text escaped and, like "%*s", padded: on the right if @columns is negative. */
void escape_print(FILE *out, const char *text, int columns);

#endif
