// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/show.h"

#include "analysis/holds.h"
#include "formats/csv.h"
#include "formats/headline.h"
#include "formats/holds.h"
#include "formats/report_json.h"
#include "formats/table.h"
#include "util/message.h"

#define DEFAULT_TABLE_ROWS 20

struct query show_query(const struct options *options, const struct summary *summary)
{
	struct query query = options->query;

	if (!(options->given & OPTION_BY) && summary_is_of_sleeps(summary))
		query_rank_sleeps(&query);
	if (!(options->given & OPTION_BY) && summary_has_several_names(summary))
		query_add_key(&query, KEY_NODE);
	return query;
}

struct query show_keys(const struct options *options, const struct summary *summary)
{
	struct query all = options->query;
	struct query holds = holds_query(summary, &all, !(options->given & OPTION_BY));

	for (size_t i = 0; i < holds.nr_keys && (options->given & OPTION_HOLDS); i++)
		query_add_key(&all, holds.keys[i]);
	return all;
}

mode_t show_mode(const struct options *options)
{
	return query_has(&options->query, KEY_SHOWS_ADDRESS) ? 0600 : 0666;
}

void show_notes(const struct summary *summary)
{
	const char *note;

	for (unsigned int i = 0; (note = headline_note(summary, i)); i++)
		message("%s", note);
}

void show_summary(FILE *out, const struct summary *summary, const struct options *options,
		  bool histograms)
{
	struct query query = show_query(options, summary);
	struct ranking *ranking;

	if (!(options->given & (OPTION_ROWS | OPTION_JSON | OPTION_CSV)))
		query.limit = DEFAULT_TABLE_ROWS;
	ranking = ranking_new(summary, &query);
	if (options->given & OPTION_HOLDS) {
		query = holds_query(summary, &query, !(options->given & OPTION_BY));
		ranking->holds = ranking_of_holds(summary, &query);
	}
	if (options->given & OPTION_JSON)
		report_json_write(out, ranking, histograms);
	else if ((options->given & OPTION_CSV) && ranking->holds)
		holds_write_csv(out, ranking->holds);
	else if (options->given & OPTION_CSV)
		csv_write(out, ranking);
	else
		table_write(out, ranking, histograms);
	if (options->given & OPTION_CSV)
		show_notes(summary);
	else if (ranking->holds && !(options->given & OPTION_JSON))
		holds_write_text(out, ranking->holds);
	ranking_free(ranking->holds);
	ranking_free(ranking);
}
