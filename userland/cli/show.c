// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/show.h"

#include "formats/csv.h"
#include "formats/report_json.h"
#include "formats/table.h"

#define DEFAULT_TABLE_ROWS 20

void show_summary(FILE *out, const struct summary *summary, const struct options *options,
		  bool histograms)
{
	struct query query = options->query;
	struct ranking *ranking;

	if (!(options->given & (OPTION_ROWS | OPTION_JSON | OPTION_CSV)))
		query.limit = DEFAULT_TABLE_ROWS;
	ranking = ranking_new(summary, &query);
	if (options->given & OPTION_JSON)
		report_json_write(out, ranking, histograms);
	else if (options->given & OPTION_CSV)
		csv_write(out, ranking);
	else
		table_write(out, ranking, histograms);
	ranking_free(ranking);
}
