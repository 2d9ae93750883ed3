/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ranking as a web page. */
#ifndef FORMATS_HTML_HTML_H
#define FORMATS_HTML_HTML_H

#include <stdio.h>

struct ranking;
struct stall;

/* One self-contained page. @stall may be NULL. Write errors are left in @out. */
void html_write(FILE *out, const struct ranking *ranking, const struct stall *stall);

/* The page's own files, which html.c assembles in. */
extern const char html_style[], html_body[], html_script[];

#endif
