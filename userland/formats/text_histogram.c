// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/text_histogram.h"

#include "util/units.h"

#define BUCKETS_PER_LINE 4
#define NR_LINES (KONTEND_NR_BUCKETS / BUCKETS_PER_LINE)
#define BAR_WIDTH 30

static struct unit_text line_floor(unsigned int line)
{
	return format_duration(kontend_bucket_floor(line * BUCKETS_PER_LINE));
}

void text_histogram_write(FILE *out, const struct histogram *histogram, int indent)
{
	static const char bar[BAR_WIDTH + 1] = "##############################";
	uint64_t counts[NR_LINES] = { 0 }, total = 0, tallest = 0;
	unsigned int first = NR_LINES, last = 0;

	for (unsigned int line = 0; line < NR_LINES; line++) {
		for (unsigned int i = 0; i < BUCKETS_PER_LINE; i++)
			counts[line] += histogram_count(histogram, line * BUCKETS_PER_LINE + i);
		if (!counts[line])
			continue;
		if (first == NR_LINES)
			first = line;
		if (counts[line] > tallest)
			tallest = counts[line];
		last = line;
		total += counts[line];
	}
	for (unsigned int line = first; line <= last; line++) {
		/* A line with any waits gets a bar of at least one character. */
		int length = (int)((double)counts[line] / tallest * BAR_WIDTH) ?: !!counts[line];

		fprintf(out, "%*s%7s - %-7s |%-*.*s| %11s %5s\n", indent, "", line_floor(line).text,
			line + 1 < NR_LINES ? line_floor(line + 1).text : "", BAR_WIDTH, length,
			bar, format_count(counts[line]).text,
			format_percent(counts[line], total).text);
	}
}
