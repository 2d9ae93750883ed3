/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Text on top's screen. Paragraphs and pages are wrapped, keep off the last line, and return the line
 * after them.
 */
#ifndef TOP_TEXT_H
#define TOP_TEXT_H

#include "top/terminal.h"

/* What does not fit is cut. */
void text_put_line(int line, enum style style, const char *text);
int text_put_paragraph(int line, enum style style, const char *text);
/*
 * @text is escaped lines, of which those that are not indented are headings. It starts at @line, but
 * shows only from @top_line on.
 */
int text_put_page(int line, int top_line, const char *text);
/* How many lines the escaped @text takes as a page. It takes no more as a paragraph. */
int text_count_lines(const char *text);

#endif
