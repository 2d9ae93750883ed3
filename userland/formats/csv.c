// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"
#include "util/spaces.h"

/* Where the names at the start of a line come from. */
struct names {
	FILE *out;
	const struct capture *capture;
	enum {
		NAMES_TITLES,
		NAMES_SITE,
		NAMES_EMPTY
	} from;
	uint32_t site;
	uint32_t cpu;
};

/* Spreadsheets run a cell that starts like a formula, even after spaces or in quotes. */
static bool starts_formula(const char *text)
{
	while (*(text = skip_spaces(text)) == '"')
		text++;
	return *text && strchr("=+-@", *text);
}

/*
 * A spreadsheet that splits lines at semicolons does not see the quotes around a field, so a cell
 * starts after each of them too. Tabs and newlines are escaped.
 */
void csv_write_text(FILE *out, const char *text)
{
	char *escaped = escape_terminal(text);
	bool quoted = starts_formula(escaped) || strpbrk(escaped, "\",; ");

	fputs(quoted ? "\"" : "", out);
	for (const char *next = escaped; *next; next++) {
		if ((next == escaped || next[-1] == ';') && starts_formula(next))
			fputc('\'', out);
		if (*next == '"')
			fputc('"', out);
		fputc(*next, out);
	}
	fputs(quoted ? "\"" : "", out);
	free(escaped);
}

static void write_name(const struct names *names, const char *title, const char *text)
{
	if (names->from != NAMES_EMPTY)
		csv_write_text(names->out, names->from == NAMES_TITLES ? title : text);
	fputc(',', names->out);
}

static void write_key(const struct names *names, enum key key)
{
	struct key_value value = key_value(names->capture, key, names->site, names->cpu);
	char *label = key_table[key].label(names->capture, value);

	write_name(names, key_table[key].json_name, label);
	for_each_key_field(field, key) {
		if (!field->is_not_in_csv)
			write_name(names, field->name, field->text(names->capture, value));
	}
	free(label);
}

static void write_names(const struct names *names, const struct query *query)
{
	struct query full = query_with_implied_keys(query);

	for (size_t i = 0; i < full.nr_keys; i++)
		write_key(names, full.keys[i]);
}

/* A field for each of a row's figures. Those that are not among the @known are empty. */
static void write_figures(FILE *out, const struct stats *stats, enum figure_list known)
{
	for_each_figure(figure, FIGURES_ROW) {
		if (figure_is_in(figure, known))
			fprintf(out, "%" PRIu64, figure_value(figure, stats));
		fputc(',', out);
	}
}

/* A wait has a length only where it ends, so a row in which none did has only its sums. */
static void write_group(FILE *out, const struct group *group)
{
	write_figures(out, &group->stats, group->stats.count ? FIGURES_ROW : FIGURES_SUMS);
	if (group->instances)
		fprintf(out, "%u", group->instances);
	fputs(group->stats.count ? ",finished,\n" : ",waiting,\n", out);
}

/* One line for waits that have no row. */
static void write_rest(const struct names *names, const struct query *query, const char *status,
		       struct summary_slot rest)
{
	struct stats stats = slot_stats(rest);

	if (stats_is_empty(&stats))
		return;
	write_names(names, query);
	write_figures(names->out, &stats, FIGURES_SUMS);
	fprintf(names->out, ",%s,\n", status);
}

void csv_write(FILE *out, const struct ranking *ranking)
{
	const struct summary *summary = ranking->summary;
	struct names names = { .out = out, .capture = ranking->capture, .from = NAMES_TITLES };

	write_names(&names, &ranking->query);
	for_each_figure(figure, FIGURES_ROW)
		fprintf(out, "%s,", figure_table[figure].json_name);
	fputs("instances,status,elapsed_ns\n", out);

	names.from = NAMES_SITE;
	for (size_t i = 0; i < ranking->nr_groups; i++) {
		names.site = ranking->groups[i].site;
		names.cpu = ranking->groups[i].cpu;
		write_names(&names, &ranking->query);
		write_group(out, &ranking->groups[i]);
	}
	/* Unfinished waits have sums of zero, so that each column adds up to the totals. */
	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];

		names.site = waiter->site;
		names.cpu = waiter->cpu;
		write_names(&names, &ranking->query);
		write_figures(out, &(struct stats){ 0 }, FIGURES_SUMS);
		fputs(",unfinished,", out);
		if (waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
			fprintf(out, "%" PRIu64, waiter->elapsed_ns);
		fputc('\n', out);
	}
	names.from = NAMES_EMPTY;
	write_rest(&names, &ranking->query, "omitted", ranking_omitted(ranking));
	write_rest(&names, &ranking->query, "dropped", summary->dropped);
}
