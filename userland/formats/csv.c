// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/key_fields.h"
#include "util/escape.h"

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

void csv_write_text(FILE *out, const char *text)
{
	char *escaped = escape_terminal(text);
	/* Spreadsheets run a cell that starts like a formula, even after spaces or in quotes. */
	char first = escaped[strspn(escaped, " ")];
	bool formula = first && strchr("=+-@", first);
	bool quoted = formula || strpbrk(escaped, "\",; ");

	fputs(quoted ? "\"" : "", out);
	fputs(formula ? "'" : "", out);
	for (const char *next = escaped; *next; next++) {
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
	struct details details = key_details(names->capture, key, names->site);
	char *label = key_label(names->capture, key, names->site, names->cpu);

	write_name(names, key_name(key), label);
	for (size_t i = 0; i < details.count; i++)
		write_name(names, details.fields[i].name, details.fields[i].text);
	free(label);
}

static void write_names(const struct names *names, const struct query *query)
{
	struct query full = with_implied_keys(query);

	for (size_t i = 0; i < full.nr_keys; i++)
		write_key(names, full.keys[i]);
}

static void write_number(FILE *out, uint64_t number)
{
	fprintf(out, "%" PRIu64 ",", number);
}

static void write_sums(FILE *out, uint64_t count, uint64_t wait_ns, uint64_t spin_ns)
{
	write_number(out, count);
	write_number(out, wait_ns);
	write_number(out, spin_ns);
	write_number(out, wait_ns - spin_ns);
}

static void write_group(FILE *out, const struct group *group)
{
	const struct stats *stats = &group->stats;

	write_sums(out, stats->count, stats->wait_ns, stats->spin_ns);
	write_number(out, stats->min_ns);
	write_number(out, stats->max_ns);
	write_number(out, stats_percentile(stats, 50));
	write_number(out, stats_percentile(stats, 99));
	write_number(out, stats->failed);
	if (group->instances)
		fprintf(out, "%u", group->instances);
	fputs(",finished,\n", out);
}

/* One line for waits that have no row. */
static void write_rest(const struct names *names, const struct query *query, const char *status,
		       struct summary_slot rest)
{
	if (!rest.count)
		return;
	write_names(names, query);
	write_sums(names->out, rest.count, rest.wait_ns, rest.spin_ns);
	fprintf(names->out, ",,,,,,%s,\n", status);
}

void csv_write(FILE *out, const struct ranking *ranking)
{
	const struct summary *summary = ranking->summary;
	struct names names = { .out = out, .capture = ranking->capture, .from = NAMES_TITLES };

	write_names(&names, &ranking->query);
	fputs("count,wait_ns,spin_ns,blocked_ns,min_ns,max_ns,p50_ns,p99_ns,failed,instances,status,elapsed_ns\n",
	      out);

	names.from = NAMES_SITE;
	for (size_t i = 0; i < ranking->nr_groups; i++) {
		names.site = ranking->groups[i].site;
		names.cpu = ranking->groups[i].cpu;
		write_names(&names, &ranking->query);
		write_group(out, &ranking->groups[i]);
	}
	/* Their sums are zero, so that each column still adds up to the totals. */
	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];

		names.site = waiter->site;
		names.cpu = waiter->cpu;
		write_names(&names, &ranking->query);
		fputs("0,0,0,0,,,,,,,unfinished,", out);
		if (waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
			fprintf(out, "%" PRIu64, waiter->elapsed_ns);
		fputc('\n', out);
	}
	names.from = NAMES_EMPTY;
	write_rest(&names, &ranking->query, "omitted", ranking_omitted(ranking));
	write_rest(&names, &ranking->query, "dropped", summary->dropped);
}
