// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/diff.h"

#include <math.h>
#include <stdlib.h>

#include "formats/table_cells.h"
#include "formats/grid.h"
#include "formats/headline.h"
#include "formats/report_json.h"
#include "formats/site_json.h"
#include "util/alloc.h"
#include "util/escape.h"

#define DIFF_VERSION 1
#define STACK_INDENT 8

static uint64_t rounded(double value)
{
	return value < (double)INT64_MAX ? llround(value) : INT64_MAX;
}

struct unit_text rate_text(double ns)
{
	return format_duration(rounded(ns));
}

struct unit_text growth_text(double before, double after)
{
	double percent = growth_percent(before, after);
	struct unit_text result = { "new" };

	if (before && !after)
		return (struct unit_text){ "gone" };
	/* While any is left, it has not fallen by 100%. */
	if (isfinite(percent))
		snprintf(result.text, sizeof(result.text), "%+.*f%%",
			 fabs(percent) < 9.95 || percent <= -99.5, fmax(percent, -99.9));
	return result;
}

static struct unit_text count_rate_text(double rate)
{
	struct unit_text result;

	if (rate >= 9.95)
		return format_count(rounded(rate));
	snprintf(result.text, sizeof(result.text), "%.2g", rate);
	return result;
}

static double wait_rate(const struct comparison *comparison, const struct comparison_row *row,
			enum side side)
{
	return comparison_rate(comparison, side, row->stats[side].wait_ns);
}

static struct unit_text change_text(const struct comparison_row *row)
{
	struct unit_text result;

	snprintf(result.text, sizeof(result.text), "%c%.30s", row->growth_ns < 0 ? '-' : '+',
		 rate_text(fabs(row->growth_ns)).text);
	return result;
}

static void add_figures(struct grid *grid, const struct comparison *comparison,
			const struct comparison_row *row)
{
	double before = wait_rate(comparison, row, BEFORE);
	double after = wait_rate(comparison, row, AFTER);
	struct unit_text counts[NR_SIDES];
	char text[80];

	grid_add_figure(grid, change_text(row).text);
	grid_add_figure(grid, growth_text(before, after).text);
	grid_add_figure(grid, before ? rate_text(before).text : "-");
	grid_add_figure(grid, after ? rate_text(after).text : "-");
	for (enum side side = BEFORE; side < NR_SIDES; side++)
		counts[side] =
			count_rate_text(comparison_rate(comparison, side, row->stats[side].count));
	snprintf(text, sizeof(text), "%s -> %s", counts[BEFORE].text, counts[AFTER].text);
	grid_add_figure(grid, text);
}

/* Add @row's row to @grid, or the titles if it is NULL. */
static void add_row(struct grid *grid, const struct comparison *comparison,
		    const struct comparison_row *row)
{
	static const char *const titles[] = { "WAIT/S", "CHANGE", "BEFORE", "AFTER", "COUNT/S" };
	const struct query *query = &comparison->query;

	if (row)
		add_figures(grid, comparison, row);
	for (size_t i = 0; !row && i < ARRAY_SIZE(titles); i++)
		grid_add_figure(grid, titles[i]);
	grid_add_text(grid, row ? lock_type_name(row->type) : "TYPE");
	for (size_t i = 0; i < query->nr_keys; i++) {
		enum key key = query->keys[i];

		if (!key_has_column(key))
			continue;
		if (row && key_has(key, KEY_STABLE_FIELDS))
			grid_add_name(grid,
				      site_cell(comparison->capture, key, row->site, row->cpu));
		else
			grid_add_text(grid, row ? row->labels[i] : key_table[key].title);
	}
	grid_end_row(grid);
}

/* The rows whose growth has this @sign. */
static void print_section(FILE *out, const struct comparison *comparison, int sign)
{
	const struct comparison_row **shown = xcalloc(comparison->nr_rows, sizeof(void *));
	size_t count = 0, hidden = 0, limit = comparison->query.limit ?: SIZE_MAX;
	struct grid grid = { 0 };

	add_row(&grid, comparison, NULL);
	for (size_t i = 0; i < comparison->nr_rows; i++) {
		const struct comparison_row *row = comparison->rows[i];

		if (row->growth_ns * sign <= 0)
			continue;
		if (count == limit) {
			hidden++;
			continue;
		}
		shown[count++] = row;
		add_row(&grid, comparison, row);
	}
	fprintf(out, count ? "\n%s:\n" : "\n%s: nothing.\n", sign > 0 ? "Worse" : "Better");
	for (size_t line = 0; count && line <= count; line++) {
		grid_print_row(&grid, out, line);
		fputc('\n', out);
		if (line)
			write_key_stacks(out, comparison->capture, &comparison->query,
					 shown[line - 1]->site, STACK_INDENT);
	}
	grid_print_hidden(out, hidden);
	grid_clear(&grid);
	free(shown);
}

static void print_largest(FILE *out, const struct comparison *comparison,
			  const struct comparison_row *row)
{
	const struct query *query = &comparison->query;

	fprintf(out, "The largest change is %s a second (%s): %s", change_text(row).text,
		growth_text(wait_rate(comparison, row, BEFORE), wait_rate(comparison, row, AFTER))
			.text,
		lock_type_name(row->type));
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (!key_has_column(query->keys[i]))
			continue;
		fprintf(out, ", %s ", key_name(query->keys[i]));
		escape_print(out, row->labels[i], 0);
	}
	fputs(".\n", out);
}

static void print_headline(FILE *out, const struct comparison *comparison)
{
	double before = comparison_total(comparison, BEFORE);
	double after = comparison_total(comparison, AFTER);

	for (size_t i = 0; i < comparison->nr_obstacles; i++)
		fprintf(out, "Not comparable: %s.\n", comparison->obstacles[i]);
	if (before == after)
		fprintf(out, "Waiting stayed at %s a second.\n", rate_text(after).text);
	else
		fprintf(out, "Waiting %s from %s to %s a second (%s).\n",
			after > before ? "rose" : "fell", rate_text(before).text,
			rate_text(after).text, growth_text(before, after).text);
	if (comparison->nr_rows && comparison->rows[0]->growth_ns)
		print_largest(out, comparison, comparison->rows[0]);
	if (comparison->older_types_only)
		fputs("The capture before is from a release that saw fewer types of lock, so those are left out after.\n",
		      out);
	if (comparison_scale(comparison, BEFORE) != 1)
		fprintf(out, "The rates before are scaled from %u CPU%s to %u.\n",
			comparison->nr_cpus[BEFORE], plural(comparison->nr_cpus[BEFORE]),
			comparison->nr_cpus[AFTER]);
	fputc('\n', out);
}

/* A busy lock has many unfinished waits at any moment, so only the longest is shown. */
static void print_side(FILE *out, const char *title, const struct summary *summary)
{
	size_t count = 1 + !!summary->nr_unfinished;

	for (unsigned int i = 0; headline_note(summary, i); i++)
		count++;
	for (size_t i = 0; i < count; i++) {
		char *text = summary_remark(summary, i);

		fprintf(out, "%-8s", i ? "" : title);
		escape_print(out, text, 0);
		if (i + 1 == count && summary->nr_unfinished > 1)
			fprintf(out, ", and %s more",
				format_count(summary->nr_unfinished - 1).text);
		fputc('\n', out);
		free(text);
	}
}

void diff_write_table(FILE *out, const struct comparison *comparison)
{
	int sign = comparison->nr_rows && comparison->rows[0]->growth_ns < 0 ? -1 : 1;

	print_headline(out, comparison);
	print_side(out, "Before:", comparison->summaries[BEFORE]);
	print_side(out, "After:", comparison->summaries[AFTER]);
	print_section(out, comparison, sign);
	print_section(out, comparison, -sign);
}

static void write_growth(struct json *json, double before, double after)
{
	json_double(json, "change_ns_per_second", after - before);
	json_double(json, "change_percent", growth_percent(before, after));
}

static void write_rates(struct json *json, const struct summary *summary, const struct stats *stats)
{
	json_double(json, "count_per_second", per_second(summary, stats->count));
	json_double(json, "wait_ns_per_second", per_second(summary, stats->wait_ns));
}

static void write_keys(struct json *json, const struct comparison *comparison,
		       const struct comparison_row *row)
{
	const struct query *query = &comparison->query;

	json_string(json, "type", lock_type_name(row->type));
	for (size_t i = 0; i < query->nr_keys; i++) {
		const struct capture *capture = comparison->capture;
		enum key key = query->keys[i];
		struct key_value value = key_value(capture, key, row->site, row->cpu);

		if (!key_has(key, KEY_ALWAYS_SHOWN))
			site_json_label(json, capture, key, value, row->labels[i]);
		if (key_has(key, KEY_STABLE_FIELDS))
			site_json_fields(json, capture, key, value);
	}
}

static void write_row(struct json *json, const struct comparison *comparison,
		      const struct comparison_row *row)
{
	json_newline(json);
	json_object_begin(json, NULL);
	write_keys(json, comparison, row);
	write_growth(json, wait_rate(comparison, row, BEFORE), wait_rate(comparison, row, AFTER));
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const struct stats *stats = &row->stats[side];

		json_object_begin(json, side_name(side));
		write_rates(json, comparison->summaries[side], stats);
		figures_json(json, FIGURES_DIFF, stats);
		json_object_end(json);
	}
	json_object_end(json);
}

void diff_write_json(FILE *out, const struct comparison *comparison)
{
	size_t limit = comparison->query.limit ?: SIZE_MAX;
	struct json json = { .out = out };

	json_object_begin(&json, NULL);
	json_uint(&json, "version", DIFF_VERSION);
	write_growth(&json, comparison_total(comparison, BEFORE),
		     comparison_total(comparison, AFTER));
	json_double(&json, "before_scale", comparison_scale(comparison, BEFORE));
	json_bool(&json, "older_types_only", comparison->older_types_only);
	json_array_begin(&json, "obstacles");
	for (size_t i = 0; i < comparison->nr_obstacles; i++)
		json_string(&json, NULL, comparison->obstacles[i]);
	json_array_end(&json);
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const struct summary *summary = comparison->summaries[side];

		json_newline(&json);
		json_object_begin(&json, side_name(side));
		report_json_totals(&json, summary);
		write_rates(&json, summary, &summary->totals);
		json_uint(&json, "unfinished_count", summary->nr_unfinished);
		json_uint(&json, "unfinished_wait_ns", unfinished_wait_ns(summary));
		json_object_end(&json);
	}
	json_newline(&json);
	json_array_begin(&json, "rows");
	for (size_t i = 0; i < comparison->nr_rows && i < limit; i++)
		write_row(&json, comparison, comparison->rows[i]);
	json_array_end(&json);
	json_object_end(&json);
}
