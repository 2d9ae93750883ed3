// SPDX-License-Identifier: GPL-2.0-or-later
/* Puts the page together from its files and its data. */
#include "formats/html/html.h"

#include <stdlib.h>

#include "formats/html/html_data.h"
#include "formats/table.h"
#include "util/memstream.h"

#define PLAIN_ROWS 50

/* The page's files, as strings. Paths are relative to userland/. The scripts are joined into one. */
__asm__(".pushsection .rodata\n"
	"html_style: .incbin \"formats/html/page.css\"\n"
	".byte 0\n"
	"html_body: .incbin \"formats/html/page.html\"\n"
	".byte 0\n"
	"html_script: .incbin \"formats/html/common.js\"\n"
	".incbin \"formats/html/listing.js\"\n"
	".incbin \"formats/html/charts.js\"\n"
	".incbin \"formats/html/plots.js\"\n"
	".incbin \"formats/html/flame.js\"\n"
	".incbin \"formats/html/graph.js\"\n"
	".incbin \"formats/html/stall.js\"\n"
	".incbin \"formats/html/page.js\"\n"
	".byte 0\n"
	".globl html_style, html_body, html_script\n"
	".popsection");

/* The policy lets the page load nothing and send nothing. */
static const char html_head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>Lock contention</title>\n";

/* Mail readers and bug trackers often show an attachment without running its script. */
static void write_plain_table(FILE *out, const struct ranking *ranking)
{
	struct ranking first = *ranking;
	size_t length;
	char *text;
	FILE *table = xopen_memstream(&text, &length);

	if (first.nr_groups > PLAIN_ROWS)
		first.nr_groups = PLAIN_ROWS;
	first.query.limit = PLAIN_ROWS;
	table_write(table, &first, false);
	xclose_memstream(table);

	fputs("<pre id=\"plain\">", out);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '<' || text[i] == '>' || text[i] == '&')
			fprintf(out, "&#%d;", text[i]);
		else
			fputc(text[i], out);
	}
	fputs("</pre>\n", out);
	free(text);
}

void html_write(FILE *out, const struct ranking *ranking, const struct stall *stall)
{
	fprintf(out, "%s<style>\n%s</style>\n</head>\n<body>\n%s", html_head, html_style,
		html_body);
	write_plain_table(out, ranking);
	fputs("<script type=\"application/json\" id=\"report\">", out);
	html_data_write(out, ranking, stall);
	fprintf(out, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", html_script);
}
