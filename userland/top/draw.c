// SPDX-License-Identifier: GPL-2.0-or-later
/* Top's screen: the headline, the table or a page, and a line for keys and prompts. */
#include <stdlib.h>
#include <wchar.h>

#include "formats/table_cells.h"
#include "formats/headline.h"
#include "formats/thread_times.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/memstream.h"
#include "util/units.h"
#include "top/terminal.h"
#include "top/state.h"

#define GAP 2
#define NARROWEST_NAME 6
/* Figures are hidden until each name has this many columns, or all that it needs. */
#define COMFORTABLE_NAME 18

struct column {
	bool is_name;
	int what; /* an enum key, or else an enum figure */
	int width; /* 0 if it is hidden */
};

struct layout {
	struct column columns[NR_FIGURES + NR_KEYS];
	size_t nr_columns;
};

static void put_line(int line, enum style style, const char *text)
{
	terminal_put(line, 0, -terminal_width(), style, text);
}

/* The bytes of @text that go on one line: up to a newline, or a space if it is too long. */
static size_t wrap_length(const char *text)
{
	size_t length = 0, last_space = 0;
	int width = 0;

	while (text[length] && text[length] != '\n') {
		uint32_t code = '?';
		size_t bytes = utf8_decode(text + length, &code) ?: 1;

		if (code == ' ' && width > terminal_width() / 2)
			last_space = length;
		width += wcwidth(code) == 2 ? 2 : 1;
		if (width > terminal_width() && length)
			return last_space ?: length;
		length += bytes;
	}
	return length;
}

/*
 * Draw the escaped @text from @line on, which may be above @top_line, and return the line
 * after it. In a page, lines that are not indented are headings.
 */
static int put_wrapped(int line, int top_line, enum style style, const char *text)
{
	bool is_page = style == STYLE_PLAIN, new_paragraph = true;

	for (; *text; line++) {
		size_t length = wrap_length(text);

		if (is_page && new_paragraph)
			style = *text == ' ' ? STYLE_PLAIN : STYLE_STRONG;
		if (line >= top_line && line < terminal_height() - 1) {
			char *part = xasprintf("%.*s", (int)length, text);

			put_line(line, style, part);
			free(part);
		}
		text += length;
		new_paragraph = *text == '\n';
		text += *text == '\n' || *text == ' ';
	}
	return line;
}

static int put_paragraph(int line, enum style style, const char *text)
{
	char *escaped = escape_terminal(text);

	line = put_wrapped(line, 0, style, escaped);
	free(escaped);
	return line;
}

static int draw_headline(const struct top *top)
{
	const struct summary *summary = top->summary;
	bool lost = summary->dropped.count || summary->missed;
	char *text = headline_text(summary);
	int line = put_paragraph(0, lost ? STYLE_ALARM : STYLE_STRONG,
				 top->feed && !summary->nr_nodes ? "Measuring..." : text);

	free(text);
	if (!top->feed && summary->nr_nodes) {
		text = headline_range(summary);
		line = put_paragraph(line, STYLE_PLAIN, text);
		free(text);
	}
	text = thread_times_text(summary);
	if (text)
		line = put_paragraph(line, STYLE_PLAIN, text);
	free(text);
	for (unsigned int i = 0; headline_note(summary, i); i++)
		line = put_paragraph(line, STYLE_ALARM, headline_note(summary, i));
	/* Notes come and go, so leave room for one. Otherwise the table would jump. */
	if (top->feed && line < 2)
		line = 2;
	if (summary->nr_unfinished) {
		const struct capture_waiter *longest = summary->unfinished;
		char *wait = unfinished_text(summary->capture, longest);

		text = xasprintf("%s unfinished, longest %s: %s",
				 format_count(summary->nr_unfinished).text,
				 elapsed_text(longest).text, wait);
		put_line(line, longest->elapsed_ns >= NS_PER_SECOND ? STYLE_ALARM : STYLE_PLAIN,
			 text);
		free(text);
		free(wait);
	}
	return line + 1;
}

static void draw_settings(const struct top *top, int line)
{
	size_t length;
	char *text;
	FILE *out = xopen_memstream(&text, &length);

	if (top->feed)
		fprintf(out, "%s%s, ", top->paused ? "PAUSED, " : "",
			top->cumulative ? "all intervals" : "last interval");
	if (top->nr_listed < top->ranking->nr_all_groups)
		fprintf(out, "%s of ", format_count(top->nr_listed).text);
	fprintf(out, "%s row%s by ", format_count(top->ranking->nr_all_groups).text,
		plural(top->ranking->nr_all_groups));
	for (size_t i = 0; i < top->query.nr_keys; i++)
		fprintf(out, "%s,", key_name(top->query.keys[i]));
	fprintf(out, " sorted by %s", figure_table[top->query.sort].name);
	if (*top->filter)
		fprintf(out, ", filter: %s", top->filter);
	xclose_memstream(out);
	put_line(line, top->paused ? STYLE_ALARM : STYLE_PLAIN, text);
	free(text);
}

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

	/* Most figures fit in 7 columns, which keeps them in place from second to second. */
	*column = (struct column){ is_name, what, 0 };
	if (!is_name && figure_table[what].unit != FIGURE_UNIT_PERCENT)
		column->width = 7;
	for (int row = -1; row < 0 || group_on(top, row); row++) {
		char *text = cell_text(top, column, group_on(top, row));
		int width = escape_width(text);

		if (width > column->width)
			column->width = width < terminal_width() ? width : terminal_width();
		free(text);
	}
}

/* The table's width if no name were wider than @widest_name. */
static int layout_width(const struct layout *layout, int widest_name)
{
	int total = -GAP;

	for (size_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];

		if (column->is_name && column->width > widest_name)
			total += GAP + widest_name;
		else if (column->width)
			total += GAP + column->width;
	}
	return total;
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

static void lay_out(const struct top *top, struct layout *layout)
{
	int widest_name = terminal_width();

	for (enum figure figure = 0; figure < NR_FIGURES; figure++)
		if (figure_has_column(figure, &top->query))
			add_column(top, layout, false, figure);
	add_column(top, layout, true, KEY_TYPE);
	for (size_t i = 0; i < top->query.nr_keys; i++)
		if (!key_has(top->query.keys[i], KEY_ALWAYS_SHOWN))
			add_column(top, layout, true, top->query.keys[i]);

	while (layout_width(layout, COMFORTABLE_NAME) > terminal_width())
		if (!hide_a_figure(top, layout))
			break;
	while (widest_name > NARROWEST_NAME && layout_width(layout, widest_name) > terminal_width())
		widest_name--;
	for (size_t i = 0; i < layout->nr_columns; i++)
		if (layout->columns[i].is_name && layout->columns[i].width > widest_name)
			layout->columns[i].width = widest_name;
}

static void draw_row(const struct top *top, const struct layout *layout, int line,
		     const struct group *group, enum style style)
{
	int x = 0;

	put_line(line, style, "");
	for (size_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];
		bool sorted = !column->is_name && column->what == (int)top->query.sort;
		char *text;

		if (!column->width)
			continue;
		text = cell_text(top, column, group);
		terminal_put(line, x, column->is_name ? -column->width : column->width,
			     !group && sorted ? STYLE_SORTED : style, text);
		free(text);
		x += column->width + GAP;
	}
}

static void draw_table(struct top *top, int line)
{
	struct layout layout = { 0 };
	size_t room;

	top->body_lines = room = terminal_height() - 2 > line ? terminal_height() - 2 - line : 1;
	if (top->first_listed + room > top->nr_listed)
		top->first_listed = top->nr_listed > room ? top->nr_listed - room : 0;
	if (top->cursor < top->first_listed)
		top->first_listed = top->cursor;
	if (top->cursor >= top->first_listed + room)
		top->first_listed = top->cursor - room + 1;

	lay_out(top, &layout);
	draw_row(top, &layout, line++, NULL, STYLE_TITLES);
	for (int row = 0; group_on(top, row); row++)
		draw_row(top, &layout, line + row, group_on(top, row),
			 top->first_listed + row == top->cursor ? STYLE_SELECTED : STYLE_PLAIN);
	if (!top->nr_listed && top->summary->nr_nodes)
		put_line(line, STYLE_PLAIN,
			 *top->filter ? "No row matches the filter; Esc clears it." :
					"No waits were seen.");
}

/* Returns whether there is more below. */
static bool draw_page(struct top *top, int line)
{
	size_t length = put_wrapped(0, terminal_height(), STYLE_PLAIN, top->text), room;

	top->body_lines = room = terminal_height() - 1 > line ? terminal_height() - 1 - line : 1;
	if (top->first_line + room > length)
		top->first_line = length > room ? length - room : 0;
	put_wrapped(line - top->first_line, line, STYLE_PLAIN, top->text);
	return top->first_line + room < length;
}

/* Returns the column after the prompt, where the cursor goes. */
static int draw_prompt(const struct top *top)
{
	char *text = xasprintf("%s: %s",
			       top->prompt == PROMPT_FILTER ? "Filter" :
							      "Group by (such as lock,process)",
			       top->input);
	int width = escape_width(text);

	put_line(terminal_height() - 1, STYLE_STRONG, text);
	free(text);
	return width;
}

static const char *key_hints(const struct top *top, bool more)
{
	if (top->page != PAGE_TABLE)
		return more ? "Esc back  ? help  q quit  Down more" : "Esc back  ? help  q quit";
	if (top->feed)
		return "Enter open  s sort  g group  / filter  p pause  c sum  w waiting  ? help  q quit";
	return "Enter open  s sort  g group  / filter  w waiting  ? help  q quit";
}

void top_draw(struct top *top)
{
	bool more = false;
	int line;

	terminal_clear();
	line = draw_headline(top);
	draw_settings(top, line++);
	if (top->page == PAGE_TABLE)
		draw_table(top, line);
	else
		more = draw_page(top, line + 1);

	if (top->notice) {
		line = terminal_height() - 1 -
		       put_wrapped(0, terminal_height(), STYLE_ALARM, top->notice);
		put_wrapped(line, 0, STYLE_ALARM, top->notice);
	}
	if (!top->prompt)
		put_line(terminal_height() - 1, STYLE_TITLES, key_hints(top, more));
	terminal_show(top->prompt ? draw_prompt(top) : -1);
}
