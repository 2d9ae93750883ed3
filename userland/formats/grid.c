// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/grid.h"

#include <stdlib.h>

#include "util/alloc.h"
#include "util/escape.h"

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

void grid_end_row(struct grid *grid)
{
	if (!grid->nr_columns)
		grid->nr_columns = grid->nr_cells;
}

void grid_print_row(const struct grid *grid, FILE *out, size_t row)
{
	for (size_t column = 0; column < grid->nr_columns; column++) {
		const struct grid_cell *cell = &grid->cells[row * grid->nr_columns + column];
		int width = grid->widths[column];

		if (!cell->right)
			width = column + 1 < grid->nr_columns ? -width : 0;
		fputs(column ? "  " : " ", out);
		escape_print(out, cell->text, width);
	}
}

void grid_clear(struct grid *grid)
{
	for (size_t i = 0; i < grid->nr_cells; i++)
		free(grid->cells[i].text);
	free(grid->cells);
	*grid = (struct grid){ 0 };
}
