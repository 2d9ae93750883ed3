// SPDX-License-Identifier: GPL-2.0-or-later
/* Top's table, and how its columns share the window. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "formats/headline.h"
#include "formats/table_cells.h"
#include "top/state.h"
#include "top/text.h"
#include "util/alloc.h"
#include "util/escape.h"

#define GAP 2
#define NARROWEST_NAME 6
/* Most figures fit in this, which keeps them in place from second to second. */
#define STEADY_FIGURE 7
/*
 * Figures give way to this much of a name. Light rows come and go, so they claim less. A row is heavy
 * with one part in HEAVY_PARTS of the waiting.
 */
#define LIGHT_NAME 20
#define HEAVY_NAME 48
#define HEAVY_PARTS 20

struct column {
	bool is_name;
	int what; /* an enum key, or else an enum figure */
	int width; /* 0 if it is hidden */
	int claim; /* the part of that which other figures give way to */
};

struct layout {
	struct column columns[NR_FIGURES + NR_KEYS];
	size_t nr_columns;
};

/* With a NULL @group, the column's title. */
static char *cell_text(const struct top *top, const struct column *column,
		       const struct group *group)
{
	if (!group)
		return xasprintf("%s", column->is_name ? key_table[column->what].title :
							 figure_title(column->what));
	if (column->is_name)
		return group_cell(top->ranking, group, column->what);
	return xasprintf("%s", figure_text(top->summary, &group->stats, column->what).text);
}

/* Where room is short, "runqueues (2)" stands for "runqueues (2 locks)". */
static char *brief_text(const struct top *top, const struct column *column,
			const struct group *group)
{
	char *text = cell_text(top, column, group);
	size_t length = strlen(text), ending = strlen(LOCKS_ENDING);

	if (group && column->is_name && key_has(column->what, KEY_COUNTS_LOCKS) &&
	    group->instances > 1 && length > ending &&
	    !strcmp(text + length - ending, LOCKS_ENDING))
		memcpy(text + length - ending, ")", sizeof(")"));
	return text;
}

/* Frees @text. */
static int width_of(char *text)
{
	size_t width = escape_width(text);

	free(text);
	return MIN(width, (size_t)terminal_width());
}

/* The group on the table's @row'th line, if there is one. */
static const struct group *group_on(const struct top *top, int row)
{
	size_t index = top->first_listed + row;

	if (row < 0 || row >= top->body_lines || index >= top->nr_listed)
		return NULL;
	return &top->ranking->groups[top->listed[index]];
}

static void add_column(const struct top *top, struct layout *layout, bool is_name, int what)
{
	struct column *column = &layout->columns[layout->nr_columns++];

	*column = (struct column){ .is_name = is_name, .what = what };
	if (top->feed && !is_name && figure_table[what].unit != FIGURE_UNIT_PERCENT)
		column->width = STEADY_FIGURE;
	for (int row = -1; row < 0 || group_on(top, row); row++) {
		const struct group *group = group_on(top, row);
		bool is_heavy = group &&
				group->stats.wait_ns >= top->summary->totals.wait_ns / HEAVY_PARTS;
		int width = width_of(cell_text(top, column, group));
		int brief = width_of(brief_text(top, column, group));

		column->width = MAX(column->width, width);
		column->claim = MAX(column->claim, MIN(brief, is_heavy ? HEAVY_NAME : LIGHT_NAME));
	}
	if (!is_name)
		column->claim = column->width;
}

static bool fits(const struct layout *layout, bool only_claims)
{
	int total = -GAP;

	for (size_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];

		if (column->width)
			total += GAP + (only_claims ? column->claim : column->width);
	}
	return total <= terminal_width();
}

/* Hide the least needed figure, but never the most needed one or the one that is sorted by. */
static bool hide_a_figure(const struct top *top, struct layout *layout)
{
	struct column *least_needed = NULL;
	unsigned int last_place = 1;

	for (size_t i = 0; i < layout->nr_columns; i++) {
		struct column *column = &layout->columns[i];

		if (column->is_name || !column->width || column->what == (int)top->query.sort)
			continue;
		if (figure_table[column->what].places[FIGURES_COLUMNS] > last_place) {
			last_place = figure_table[column->what].places[FIGURES_COLUMNS];
			least_needed = column;
		}
	}
	if (least_needed)
		least_needed->width = 0;
	return least_needed;
}

/* Take a column from the widest name that can spare one. */
static bool narrow_a_name(struct layout *layout, bool keeps_claims)
{
	struct column *widest = NULL;

	for (size_t i = 0; i < layout->nr_columns; i++) {
		struct column *column = &layout->columns[i];
		int least = keeps_claims ? column->claim : NARROWEST_NAME;

		if (column->is_name && column->width > least &&
		    (!widest || column->width > widest->width))
			widest = column;
	}
	if (widest)
		widest->width--;
	return widest;
}

static void lay_out(const struct top *top, struct layout *layout)
{
	for (enum figure figure = 0; figure < NR_FIGURES; figure++)
		if (figure_has_column(figure, &top->query))
			add_column(top, layout, false, figure);
	add_column(top, layout, true, KEY_TYPE);
	for (size_t i = 0; i < top->query.nr_keys; i++)
		if (!key_has(top->query.keys[i], KEY_ALWAYS_SHOWN))
			add_column(top, layout, true, top->query.keys[i]);

	while (!fits(layout, true) && hide_a_figure(top, layout))
		continue;
	while (!fits(layout, false) &&
	       (narrow_a_name(layout, true) || narrow_a_name(layout, false)))
		continue;
}

/* A path, a member or a thread tells most at its end, but a stack at its start. */
static char *fitted_cell(const struct top *top, const struct column *column,
			 const struct group *group)
{
	char *text = cell_text(top, column, group), *fitted;

	if (!group || !column->is_name || key_table[column->what].form == KEY_FORM_STACK ||
	    escape_width(text) <= (size_t)column->width)
		return text;
	free(text);
	text = brief_text(top, column, group);
	fitted = escape_fit_ends(text, column->width);
	free(text);
	return fitted;
}

static void draw_row(const struct top *top, const struct layout *layout, int line,
		     const struct group *group, enum style style)
{
	int x = 0;

	text_put_line(line, style, "");
	for (size_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];
		bool sorted = !column->is_name && column->what == (int)top->query.sort;
		char *text;

		if (!column->width)
			continue;
		text = fitted_cell(top, column, group);
		terminal_put(line, x, column->is_name ? -column->width : column->width,
			     !group && sorted ? STYLE_SORTED : style, text);
		free(text);
		x += column->width + GAP;
	}
}

static const char *why_no_rows(const struct top *top)
{
	if (top->ranking->nr_groups)
		return "No row matches the filter; Esc clears it.";
	return headline_verdict(top->summary) ?: "There are no rows of waits.";
}

int top_draw_table(struct top *top, int line, size_t room)
{
	struct layout layout = { 0 };

	top->body_lines = room;
	if (top->first_listed + room > top->nr_listed)
		top->first_listed = top->nr_listed > room ? top->nr_listed - room : 0;
	if (top->cursor < top->first_listed)
		top->first_listed = top->cursor;
	if (top->cursor >= top->first_listed + room)
		top->first_listed = top->cursor - room + 1;

	lay_out(top, &layout);
	draw_row(top, &layout, line++, NULL, STYLE_TITLES);
	for (int row = 0; group_on(top, row); row++)
		draw_row(top, &layout, line++, group_on(top, row),
			 top->first_listed + row == top->cursor ? STYLE_SELECTED : STYLE_PLAIN);
	if (!top->nr_listed && (top->summary->nr_nodes || !top->feed))
		line = text_put_paragraph(line, STYLE_PLAIN, why_no_rows(top));
	return line;
}
