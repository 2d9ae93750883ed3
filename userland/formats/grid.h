/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text in aligned columns. Start with "struct grid grid = { 0 }". */
#ifndef FORMATS_GRID_H
#define FORMATS_GRID_H

#include <stdbool.h>
#include <stdio.h>

#define GRID_MAX_COLUMNS 32

struct grid {
	struct grid_cell *cells;
	size_t nr_cells;
	size_t capacity;
	size_t nr_columns; /* set by the first grid_end_row() */
	int widths[GRID_MAX_COLUMNS];
};

/* Add the row's next cell: a copy of @text, aligned right. */
void grid_add_figure(struct grid *grid, const char *text);
/* Add @name, which the grid frees, aligned left. */
void grid_add_name(struct grid *grid, char *name);
/* The same with a copy of @text. */
void grid_add_text(struct grid *grid, const char *text);
void grid_end_row(struct grid *grid);

/* Print a row, escaped, with no newline. */
void grid_print_row(const struct grid *grid, FILE *out, size_t row);
/* Print the first row as a line, in bold on a terminal. */
void grid_print_titles(const struct grid *grid, FILE *out);
/* Say that -n left out @nr_hidden rows, unless that is none. */
void grid_print_hidden(FILE *out, size_t nr_hidden);
/* Print the titles and every row, then call grid_print_hidden(). */
void grid_print(const struct grid *grid, FILE *out, size_t nr_hidden);
void grid_clear(struct grid *grid);

#endif
