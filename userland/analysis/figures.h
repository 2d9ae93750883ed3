/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The numbers that are shown for a group of waits. Each is one row of figure_table[]. */
#ifndef ANALYSIS_FIGURES_H
#define ANALYSIS_FIGURES_H

#include "capture/stream.h"

/* In the order of a table's columns. The first is what a table is sorted by unless asked. */
enum figure {
	FIGURE_WAIT,
	FIGURE_SHARE,
	FIGURE_COUNT,
	FIGURE_P50,
	FIGURE_P99,
	FIGURE_MAX,
	FIGURE_MEAN,
	FIGURE_SPIN,
	FIGURE_BLOCKED,
	FIGURE_MIN,
	FIGURE_FAILED,
	NR_FIGURES,
};

enum figure_unit {
	FIGURE_UNIT_COUNT,
	FIGURE_UNIT_NS,
	FIGURE_UNIT_PERCENT, /* of the same value for all waits */
};

/* The places that show figures. Each has its own choice, in its own order. */
enum figure_list {
	FIGURES_SORT, /* what --sort takes; a table adds the column that it is sorted by */
	FIGURES_COLUMNS, /* the columns that a table always has, most needed first */
	FIGURES_ROW, /* a row in JSON and CSV */
	FIGURES_SUMS, /* those of a row that are known for dropped waits and the totals too */
	FIGURES_SPREAD, /* a timer or an interval in JSON */
	FIGURES_DIFF, /* one side of a comparison in JSON */
	FIGURES_HTML, /* a row of the HTML page's data */
	NR_FIGURE_LISTS,
};

struct figure_info {
	const char *name; /* as typed after --sort */
	const char *json_name; /* also in CSV */
	const char *title; /* NULL if it is never shown to people */
	enum figure_unit unit;
	uint64_t (*value)(const struct stats *stats);
	uint8_t places[NR_FIGURE_LISTS]; /* in each list, from 1; 0 if it is not there */
};

extern const struct figure_info figure_table[NR_FIGURES];

/* The figure at @index of @list, from 0; or NR_FIGURES after the last. */
enum figure figure_at(enum figure_list list, unsigned int index);

#define for_each_figure(figure, list)                                       \
	for (enum figure figure = figure_at(list, 0); figure != NR_FIGURES; \
	     figure = figure_at(list, figure_table[figure].places[list]))

static inline bool figure_is_in(enum figure figure, enum figure_list list)
{
	return figure_table[figure].places[list];
}

static inline uint64_t figure_value(enum figure figure, const struct stats *stats)
{
	return figure_table[figure].value(stats);
}

/* Is it about the lengths of finished waits, so that it means nothing while there are none? */
static inline bool figure_is_length(enum figure figure)
{
	return figure == FIGURE_MEAN || figure_is_in(figure, FIGURES_SPREAD);
}

static inline const char *figure_title(enum figure figure)
{
	return figure_table[figure].title;
}

#endif
