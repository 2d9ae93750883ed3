// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/export_mode.h"
#include "cli/input.h"
#include "formats/diff.h"
#include "util/message.h"
#include "util/output_file.h"

#define EXIT_WORSE 3
#define DEFAULT_ROWS 10

/* The growth that --fail-above allows. A limit that was not given is 0. */
static struct {
	bool given;
	double percent;
	uint64_t ns_per_second;
} allowed;

static bool parse_fail_above(const char *value)
{
	allowed.given = true;
	for (const char *at = value; *at; at++) {
		if (isalpha((unsigned char)*at) && !strchr(value, '%'))
			return !parse_wait("--fail-above", value, &allowed.ns_per_second);
	}
	return !parse_percent("--fail-above", value, &allowed.percent);
}

/*
 * The waiting per second that --fail-above judges. It includes unfinished waits, or a deadlock
 * would look like an improvement. Under a filter it leaves out dropped waits, which belong
 * to no row and would hide the growth of what was asked for.
 */
static double gated_rate(const struct summary *summary, bool filtered)
{
	return per_second(summary, summary->totals.wait_ns + unfinished_wait_ns(summary) -
					   (filtered ? summary->dropped.wait_ns : 0));
}

static void warn_of_filters(struct summary *const summaries[NR_SIDES], double before, double after)
{
	if (summaries[BEFORE]->dropped.count || summaries[AFTER]->dropped.count)
		message("note: --fail-above leaves out the dropped waits, which filters cannot tell apart; record with a larger --table-size");
	if (!before && !after)
		message("note: no wait in either capture passes the filters; check their spelling");
}

static int check_growth(struct summary *const summaries[NR_SIDES], bool filtered)
{
	double before = gated_rate(summaries[BEFORE], filtered);
	double after = gated_rate(summaries[AFTER], filtered);
	bool unfinished = summaries[BEFORE]->nr_unfinished || summaries[AFTER]->nr_unfinished;

	if (allowed.given && filtered)
		warn_of_filters(summaries, before, after);
	if (!allowed.given || growth_percent(before, after) <= allowed.percent ||
	    after - before <= allowed.ns_per_second)
		return EXIT_SUCCESS;
	message("waiting%s rose from %s to %s a second (%s), which is more than --fail-above allows",
		unfinished ? ", with unfinished waits," : "", rate_text(before).text,
		rate_text(after).text, growth_text(before, after).text);
	return EXIT_WORSE;
}

static bool check_usage(const struct options *options)
{
	if (options->nr_operands != 2)
		message("name two captures: kontend diff BEFORE AFTER");
	else if (!strcmp(options->operands[BEFORE], "-") && !strcmp(options->operands[AFTER], "-"))
		message("only one capture can come from standard input; name a file for the other");
	else
		return input_is_not_output(options);
	return false;
}

static int read_side(const struct options *options, enum side side, struct capture *capture,
		     struct summary *summary)
{
	struct input input = input_from_options(options);
	int error;

	input.paths += side;
	input.nr_paths = 1;
	error = input_summarize(&input, capture, summary, &options->query);
	if (error || summary->duration_ns)
		return error;
	message("%s holds no measured time, so it has no rates to compare; record for longer",
		input.paths[0]);
	return -ENODATA;
}

static int print_diff(const struct options *options, struct summary *const summaries[NR_SIDES])
{
	struct query query = options->query;
	struct comparison *comparison;
	struct output output;

	if (output_open(&output, options->output, export_mode(options, 0666),
			options->output_flags))
		return -EIO;
	if (!(options->given & (OPTION_ROWS | OPTION_JSON)))
		query.limit = DEFAULT_ROWS;
	comparison = comparison_new(summaries[BEFORE], summaries[AFTER], &query);
	if (options->given & OPTION_JSON)
		diff_write_json(output.file, comparison);
	else
		diff_write_table(output.file, comparison);
	comparison_free(comparison);
	return output_close(&output) ? -EIO : 0;
}

static int run_diff(struct options *options)
{
	struct summary *summaries[NR_SIDES];
	struct capture *capture;
	int status, error;

	if (!check_usage(options))
		return EXIT_USAGE;
	capture = capture_new();
	summaries[BEFORE] = summary_new(capture);
	summaries[AFTER] = summary_new(capture);
	error = read_side(options, BEFORE, capture, summaries[BEFORE]);
	if (!error)
		error = read_side(options, AFTER, capture, summaries[AFTER]);
	if (!error)
		error = print_diff(options, summaries);
	status = error ? input_exit_status(error) :
			 check_growth(summaries, options->given & OPTIONS_FILTERS);
	summary_free(summaries[BEFORE]);
	summary_free(summaries[AFTER]);
	capture_free(capture);
	return status;
}

static const struct command_option diff_options[] = {
	PARSED_OPTION("fail-above", "LIMIT", "exit with 3 if waiting grew more: 10%, or 5ms",
		      parse_fail_above),
	{ NULL },
};

static const struct command diff_command = {
	.name = "diff",
	.group = COMMAND_CAPTURE,
	.summary = "show what got better and worse between two captures",
	.operands = "BEFORE AFTER",
	.help = "Figures are per second, and rows are matched by name, so the captures may differ\n"
		"in length and come from different boots.\n"
		"\n"
		"--fail-above limits the growth of all waiting that passes the filters, in percent\n"
		"or in time waited a second. With one limit of each kind, both must be exceeded.\n"
		"\n"
		"Examples:\n"
		"  kontend diff old.kontend new.kontend\n"
		"  kontend diff old.kontend new.kontend --fail-above 10% --fail-above 1ms\n",
	.shared = OPTION_BY | OPTION_ROWS | OPTIONS_FILTERS | OPTIONS_TIME_RANGE |
		  OPTION_INFER_HOLDERS | OPTION_OUTPUT | OPTION_JSON,
	.refused_keys = KEY_SHOWS_ADDRESS,
	.options = diff_options,
	.run = run_diff,
};
REGISTER_COMMAND(diff_command);
