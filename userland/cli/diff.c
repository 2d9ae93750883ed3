// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/export_mode.h"
#include "cli/input.h"
#include "formats/diff.h"
#include "stages/filter_tally.h"
#include "util/message.h"
#include "util/output_file.h"

#define EXIT_WORSE 3
#define DEFAULT_ROWS 10

/* What one capture gave. */
struct reading {
	struct summary *summary;
	bool cut_off;
	bool has_tasks; /* any of those that the filters ask for */
	uint64_t undecided_ns;
};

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

static bool is_allowed(double before, double after)
{
	return growth_percent(before, after) <= allowed.percent ||
	       after - before <= allowed.ns_per_second;
}

static int run_gate(const struct comparison *comparison, const struct reading *readings)
{
	double before = comparison_total(comparison, BEFORE);
	double after = comparison_total(comparison, AFTER);
	double undecided = comparison_rate(comparison, AFTER, readings[AFTER].undecided_ns);

	for (size_t i = 0; i < comparison->nr_obstacles; i++)
		message("--fail-above cannot judge: %s", comparison->obstacles[i]);
	if (comparison->nr_obstacles)
		return EXIT_FAILURE;
	if (!is_allowed(before, after)) {
		message("waiting rose from %s to %s a second (%s), which is more than --fail-above allows",
			rate_text(before).text, rate_text(after).text,
			growth_text(before, after).text);
		return EXIT_WORSE;
	}
	if (is_allowed(before, after + undecided))
		return EXIT_SUCCESS;
	message("--fail-above cannot judge: another %s a second may match the filters, and would pass the limit; record again with those filters, or with a larger --table-size",
		rate_text(undecided).text);
	return EXIT_FAILURE;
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
		     struct reading *readings)
{
	struct reading *reading = &readings[side];
	struct filter filter = options->filter;
	const struct tally_sums *sums = &options->filter.tally->sums, earlier = *sums;
	struct input input = input_from_options(options);
	int error;

	filter.older_types_only = side == AFTER &&
				  summary_predates_sleeps(readings[BEFORE].summary);
	input.filter = &filter;
	input.paths += side;
	input.nr_paths = 1;
	input.shown = &options->query;
	error = input_summarize(&input, capture, reading->summary, &options->query);
	summary_keep_ids(reading->summary, &capture->pinned);
	reading->cut_off = input.cut_off;
	reading->has_tasks = sums->task_matches != earlier.task_matches;
	reading->undecided_ns = sums->undecided_wait_ns - earlier.undecided_wait_ns;
	if (error || reading->summary->duration_ns)
		return error;
	message("%s holds no measured time, so it has no rates to compare; record for longer",
		input.paths[0]);
	return -ENODATA;
}

/* A lock that only one side has was fixed or is new, but a task may just have another id. */
static void find_obstacles(struct comparison *comparison, const struct options *options,
			   const struct reading *readings)
{
	bool missed = filter_tally_missed(options->filter.tally);
	bool by_task = options->given & (OPTION_PID | OPTION_TID | OPTION_CGROUP);

	if (missed)
		comparison_add_obstacle(
			comparison,
			"a filter matches nothing in either capture; correct it, or leave it out");
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		if (readings[side].cut_off)
			comparison_add_obstacle(
				comparison, "the capture %s is cut off; record or copy it again",
				side_name(side));
		if (by_task && !missed && !readings[side].has_tasks)
			comparison_add_obstacle(
				comparison,
				"the capture %s has no task that matches the filters; name those of both",
				side_name(side));
	}
}

static int print_diff(const struct options *options, const struct comparison *comparison)
{
	struct output output;

	if (output_open(&output, options->output, export_mode(options, 0666),
			options->output_flags))
		return -EIO;
	if (options->given & OPTION_JSON)
		diff_write_json(output.file, comparison);
	else
		diff_write_table(output.file, comparison);
	return output_close(&output) ? -EIO : 0;
}

static int compare(const struct options *options, const struct reading *readings)
{
	struct query query = options->query;
	struct comparison *comparison;
	int status;

	if (!(options->given & (OPTION_ROWS | OPTION_JSON)))
		query.limit = DEFAULT_ROWS;
	comparison = comparison_new(readings[BEFORE].summary, readings[AFTER].summary, &query,
				    &options->filter);
	find_obstacles(comparison, options, readings);
	status = input_exit_status(print_diff(options, comparison));
	if (!status && allowed.given) {
		filter_tally_explain(options->filter.tally);
		status = run_gate(comparison, readings);
	}
	comparison_free(comparison);
	return status;
}

static int run_diff(struct options *options)
{
	struct reading readings[NR_SIDES] = { 0 };
	struct capture *capture;
	int status, error = 0;

	if (!check_usage(options))
		return EXIT_USAGE;
	capture = capture_new();
	for (enum side side = BEFORE; side < NR_SIDES && !error; side++) {
		readings[side].summary = summary_new(capture);
		error = read_side(options, side, capture, readings);
	}
	status = error ? input_exit_status(error) : compare(options, readings);
	summary_free(readings[BEFORE].summary);
	summary_free(readings[AFTER].summary);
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
		"in length and come from different boots. If their numbers of CPUs differ, the\n"
		"rates of BEFORE are scaled to those of AFTER.\n"
		"\n"
		"--fail-above limits the growth of all waiting that passes the filters, in percent\n"
		"or in time waited a second. With one limit of each kind, both must be exceeded.\n"
		"It exits with 1 if it cannot judge: a capture is cut off or blind, or a filter\n"
		"matches nothing.\n"
		"\n"
		"Examples:\n"
		"  kontend diff old.kontend new.kontend\n"
		"  kontend diff old.kontend new.kontend --fail-above 10% --fail-above 1ms\n",
	.shared = OPTION_BY | OPTION_ROWS | OPTIONS_FILTERS | OPTIONS_TIME_RANGE |
		  OPTION_INFER_HOLDERS | OPTION_OUTPUT | OPTION_JSON | OPTION_FULL,
	.refused_keys = KEY_SHOWS_ADDRESS,
	.options = diff_options,
	.run = run_diff,
};
REGISTER_COMMAND(diff_command);
