// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/show.h"
#include "util/escape.h"
#include "util/message.h"
#include "util/moment.h"

static bool histograms, facts;

static bool parse_histogram(const char *value)
{
	histograms = true;
	return true;
}

static bool parse_info(const char *value)
{
	facts = true;
	return true;
}

static void print_fact(const char *name, const char *text)
{
	printf("%-10s", name);
	escape_print(stdout, *text ? text : LABEL_UNKNOWN, 0);
	putchar('\n');
}

static void print_facts(const struct summary *summary)
{
	const struct capture *capture = summary->capture;

	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *span = &summary->nodes[i];
		const struct capture_node *node = capture_node(capture, span->node);

		print_fact("node", capture_string(capture, node->name));
		print_fact("kernel", capture_string(capture, node->kernel_release));
		print_fact("cpu", capture_string(capture, node->cpu_model));
		print_fact("cpus", format_count(node->nr_cpus).text);
		print_fact("hook", hook_name(node->hook));
		print_fact("command", capture_string(capture, node->command));
		print_fact("from", format_moment(span->start_wall_ns).text);
		print_fact("to", format_moment(span->end_wall_ns).text);
		putchar('\n');
	}
}

static void print_report(struct options *options, const struct summary *summary)
{
	if (!(options->given & OPTION_BY) && summary_has_several_names(summary))
		options->query.keys[options->query.nr_keys++] = KEY_NODE;
	if (facts)
		print_facts(summary);
	show_summary(stdout, summary, options, histograms);
}

static bool check_usage(const struct options *options)
{
	if (histograms && options->given & OPTION_CSV)
		message("--csv has no place for --histogram; use --json");
	else if (facts && options->given & (OPTION_JSON | OPTION_CSV))
		message("--info goes with the table; --json alone has the machines under \"nodes\"");
	else
		return true;
	return false;
}

static int run_report(struct options *options)
{
	struct input input = input_from_options(options);
	struct capture *capture;
	struct summary *summary;
	int error;

	if (!check_usage(options))
		return EXIT_USAGE;
	capture = capture_new();
	summary = summary_new(capture);
	error = input_read(&input, capture, &summary->sink);
	if (!error)
		print_report(options, summary);
	summary_free(summary);
	capture_free(capture);
	return input_exit_status(error);
}

static const struct command_option report_options[] = {
	{ "histogram", 0, NULL, "draw the lengths of each row's waits", parse_histogram },
	{ "info", 0, NULL, "start with where, when and how it was recorded", parse_info },
	{ NULL },
};

static const struct command report_command = {
	.name = "report",
	.group = COMMAND_CAPTURE,
	.summary = "print the ranked table from captures",
	.operands = "FILE...",
	.help = "It needs no module or privileges. Several files merge on the wall clock, and\n"
		"- is standard input. A time is 03:02, '2026-01-02 03:02', 90s after the start\n"
		"or -90s before the end.\n"
		"\n"
		"Examples:\n"
		"  kontend report night.kontend --since 03:02 --until 03:04\n"
		"  kontend report night.kontend --lock mmap_lock --by holder --histogram\n"
		"  kontend report web-*.kontend --by node,lock\n",
	.shared = OPTIONS_QUERY | OPTIONS_FILTERS | OPTIONS_TIME_RANGE | OPTION_INFER_HOLDERS |
		  OPTION_JSON | OPTION_CSV,
	.options = report_options,
	.run = run_report,
};
REGISTER_COMMAND(report_command);
