// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/grid.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

/* A longer name is never cut, but pushes only its own row out of line. */
#define MAX_ALIGNED_WIDTH 64

struct grid_cell {
	char *text;
	bool right;
};

static void add_cell(struct grid *grid, char *text, bool right)
{
	size_t column = grid->nr_columns ? grid->nr_cells % grid->nr_columns : grid->nr_cells;
	size_t width = escape_width(text);

	if (width <= MAX_ALIGNED_WIDTH && (int)width > grid->widths[column])
		grid->widths[column] = width;
	grid->cells = xgrow(grid->cells, &grid->capacity, grid->nr_cells + 1, sizeof(*grid->cells));
	grid->cells[grid->nr_cells++] = (struct grid_cell){ text, right };
}

void grid_add_figure(struct grid *grid, const char *text)
{
	add_cell(grid, xasprintf("%s", text), true);
}

void grid_add_name(struct grid *grid, char *name)
{
	add_cell(grid, name, false);
}

void grid_add_text(struct grid *grid, const char *text)
{
	grid_add_name(grid, xasprintf("%s", text));
}

void grid_end_row(struct grid *grid)
{
	if (!grid->nr_columns)
		grid->nr_columns = grid->nr_cells;
}

void grid_print_row(const struct grid *grid, FILE *out, size_t row)
{
	const struct grid_cell *cells = &grid->cells[row * grid->nr_columns];
	size_t nr_columns = grid->nr_columns;

	while (nr_columns > 1 && !*cells[nr_columns - 1].text)
		nr_columns--;
	for (size_t column = 0; column < nr_columns; column++) {
		const struct grid_cell *cell = &cells[column];
		int width = grid->widths[column];

		if (!cell->right)
			width = column + 1 < nr_columns ? -width : 0;
		fputs(column ? "  " : " ", out);
		escape_print(out, cell->text, width);
	}
}

static bool wants_bold(FILE *out)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(fileno(out)) && !(no_color && *no_color) && term && strcmp(term, "dumb") != 0;
}

void grid_print_titles(const struct grid *grid, FILE *out)
{
	bool bold = wants_bold(out);

	fputs(bold ? "\033[1m" : "", out);
	grid_print_row(grid, out, 0);
	fputs(bold ? "\033[m\n" : "\n", out);
}

void grid_print_hidden(FILE *out, size_t nr_hidden)
{
	if (nr_hidden)
		fprintf(out, "%s more; '-n all' shows every row.\n", format_count(nr_hidden).text);
}

void grid_print(const struct grid *grid, FILE *out, size_t nr_hidden)
{
	grid_print_titles(grid, out);
	for (size_t row = 1; row < grid->nr_cells / grid->nr_columns; row++) {
		grid_print_row(grid, out, row);
		fputc('\n', out);
	}
	grid_print_hidden(out, nr_hidden);
}

void grid_clear(struct grid *grid)
{
	for (size_t i = 0; i < grid->nr_cells; i++)
		free(grid->cells[i].text);
	free(grid->cells);
	*grid = (struct grid){ 0 };
}
