// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/holds.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/holds.h"
#include "formats/csv.h"
#include "formats/grid.h"
#include "formats/site_json.h"
#include "formats/table_cells.h"
#include "util/alloc.h"

#define LOWER_BOUND ">"
#define STACK_INDENT 8

/* A hold's type is that of a wait behind it, whose mode says nothing of the holder's. */
static char *label_of(const struct ranking *holds, const struct group *group, enum key key)
{
	if (key != KEY_TYPE)
		return key_label(holds->capture, key, group->site, 0);
	return xasprintf("%.*s", (int)lock_family_length(group->type), lock_type_name(group->type));
}

static bool has_column(enum figure figure, const struct query *query)
{
	return figure == FIGURE_WAIT || figure == FIGURE_COUNT || figure == FIGURE_P99 ||
	       figure == FIGURE_MAX || figure == query->sort;
}

static void add_titles(struct grid *grid, const struct query *query)
{
	for (enum figure figure = 0; figure < NR_FIGURES; figure++) {
		if (has_column(figure, query))
			grid_add_figure(grid,
					figure == FIGURE_WAIT ? "HELD" : figure_title(figure));
	}
	grid_add_figure(grid, "EXACT");
	grid_add_text(grid, key_table[KEY_TYPE].title);
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (key_has_column(query->keys[i]))
			grid_add_text(grid, key_table[query->keys[i]].title);
	}
	grid_end_row(grid);
}

static void add_figure(struct grid *grid, const struct stats *stats, enum figure figure)
{
	bool is_bound = stats->lower_bounds && figure != FIGURE_COUNT;
	char *text = xasprintf("%s%s", is_bound ? LOWER_BOUND : "",
			       figure_text(NULL, stats, figure).text);

	grid_add_figure(grid, text);
	free(text);
}

static void add_group(struct grid *grid, const struct ranking *holds, const struct group *group)
{
	const struct stats *stats = &group->stats;

	for (enum figure figure = 0; figure < NR_FIGURES; figure++) {
		if (has_column(figure, &holds->query))
			add_figure(grid, stats, figure);
	}
	grid_add_figure(grid, format_count(stats->count - stats->lower_bounds).text);
	grid_add_name(grid, label_of(holds, group, KEY_TYPE));
	for (size_t i = 0; i < holds->query.nr_keys; i++) {
		if (key_has_column(holds->query.keys[i]))
			grid_add_name(grid, group_cell(holds, group, holds->query.keys[i]));
	}
	grid_end_row(grid);
}

static void print_groups(FILE *out, const struct ranking *holds)
{
	struct grid grid = { 0 };
	bool has_bounds = false;

	add_titles(&grid, &holds->query);
	for (size_t i = 0; i < holds->nr_groups; i++)
		add_group(&grid, holds, &holds->groups[i]);
	fputs("\nHolds that others waited behind:\n\n", out);
	grid_print_titles(&grid, out);
	for (size_t i = 0; i < holds->nr_groups; i++) {
		if (i && query_has_stacks(&holds->query))
			fputc('\n', out);
		grid_print_row(&grid, out, i + 1);
		fputc('\n', out);
		write_key_stacks(out, holds->capture, &holds->query, holds->groups[i].site,
				 STACK_INDENT);
		has_bounds |= holds->groups[i].stats.lower_bounds > 0;
	}
	grid_print_hidden(out, holds->nr_all_groups - holds->nr_groups);
	grid_clear(&grid);
	if (has_bounds)
		fputs("\n" LOWER_BOUND
		      ": a lower bound. A hold that is not EXACT counts only from a waiter's arrival.\n",
		      out);
}

void holds_write_text(FILE *out, const struct ranking *holds)
{
	struct summary_slot dropped = holds_dropped(holds->summary);

	if (holds->nr_groups)
		print_groups(out, holds);
	if (dropped.count)
		fprintf(out,
			"\n%s hold%s (%s) of any locks dropped; a larger --table-size keeps more.\n",
			format_count(dropped.count).text, plural(dropped.count),
			format_duration(dropped.wait_ns).text);
	else if (!holds->nr_groups)
		fputs("\nNo hold was timed. One is timed only as it ends, if a waiter was seen behind it.\n",
		      out);
}

/* The holder's state and its other fields are about waits. */
static void write_json_key(struct json *json, const struct ranking *holds,
			   const struct group *group, enum key key)
{
	struct key_value value = key_value(holds->capture, key, group->site, 0);
	char *label = label_of(holds, group, key);

	site_json_label(json, holds->capture, key, value, label);
	if (key_has(key, KEY_STABLE_FIELDS))
		site_json_fields(json, holds->capture, key, value);
	free(label);
}

static void write_json_sums(struct json *json, struct summary_slot sums)
{
	json_uint(json, "count", sums.count);
	json_uint(json, "held_ns", sums.wait_ns);
}

void holds_json(struct json *json, const struct ranking *holds)
{
	struct query full = query_with_implied_keys(&holds->query);

	json_newline(json);
	json_array_begin(json, "holds");
	for (size_t i = 0; i < holds->nr_groups; i++) {
		const struct stats *stats = &holds->groups[i].stats;

		json_newline(json);
		json_object_begin(json, NULL);
		for (size_t j = 0; j < full.nr_keys; j++)
			write_json_key(json, holds, &holds->groups[i], full.keys[j]);
		write_json_sums(json, (struct summary_slot){ stats->count, stats->wait_ns, 0 });
		stats_json_spread(json, stats);
		json_uint(json, "lower_bounds", stats->lower_bounds);
		json_object_end(json);
	}
	json_array_end(json);
	json_newline(json);
	json_object_begin(json, "omitted_holds");
	write_json_sums(json, ranking_omitted(holds));
	json_object_end(json);
	json_object_begin(json, "dropped_holds");
	write_json_sums(json, holds_dropped(holds->summary));
	json_object_end(json);
}

static void write_csv_group(FILE *out, const struct ranking *holds, const struct query *full,
			    const struct group *group)
{
	for (size_t i = 0; i < full->nr_keys; i++) {
		char *label = label_of(holds, group, full->keys[i]);

		csv_write_text(out, label);
		fputc(',', out);
		free(label);
	}
	fprintf(out, "%" PRIu64 ",%" PRIu64 ",", group->stats.count, group->stats.wait_ns);
	for_each_figure(figure, FIGURES_SPREAD)
		fprintf(out, "%" PRIu64 ",", figure_value(figure, &group->stats));
	fprintf(out, "%" PRIu64 ",finished\n", group->stats.lower_bounds);
}

/* One line for holds that have no row. */
static void write_csv_rest(FILE *out, const struct query *full, const char *status,
			   struct summary_slot rest)
{
	if (!rest.count)
		return;
	for (size_t i = 0; i < full->nr_keys; i++)
		fputc(',', out);
	fprintf(out, "%" PRIu64 ",%" PRIu64 ",", rest.count, rest.wait_ns);
	for_each_figure(figure, FIGURES_SPREAD)
		fputc(',', out);
	fprintf(out, ",%s\n", status);
}

void holds_write_csv(FILE *out, const struct ranking *holds)
{
	struct query full = query_with_implied_keys(&holds->query);

	for (size_t i = 0; i < full.nr_keys; i++)
		fprintf(out, "%s,", key_table[full.keys[i]].json_name);
	fputs("count,held_ns,", out);
	for_each_figure(figure, FIGURES_SPREAD)
		fprintf(out, "%s,", figure_table[figure].json_name);
	fputs("lower_bounds,status\n", out);
	for (size_t i = 0; i < holds->nr_groups; i++)
		write_csv_group(out, holds, &full, &holds->groups[i]);
	write_csv_rest(out, &full, "omitted", ranking_omitted(holds));
	write_csv_rest(out, &full, "dropped", holds_dropped(holds->summary));
}
