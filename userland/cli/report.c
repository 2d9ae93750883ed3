// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/export_mode.h"
#include "cli/input.h"
#include "cli/show.h"
#include "formats/table_cells.h"
#include "util/escape.h"
#include "util/message.h"
#include "util/wall_time.h"
#include "util/output_file.h"

static bool histograms, facts;

static void print_fact(FILE *out, const char *name, const char *text)
{
	fprintf(out, "%-10s", name);
	escape_print(out, *text ? text : LABEL_UNKNOWN, 0);
	fputc('\n', out);
}

static void print_machine(FILE *out, const struct capture *capture, const struct capture_node *node)
{
	print_fact(out, "kernel", capture_string(capture, node->kernel_release));
	print_fact(out, "cpu", capture_string(capture, node->cpu_model));
	print_fact(out, "cpus", format_count(node->nr_cpus).text);
	print_fact(out, "hook", hook_name(node->hook));
	print_fact(out, "command", capture_string(capture, node->command));
}

static void print_worker(FILE *out, const struct capture *capture, const struct capture_node *node)
{
	print_fact(out, "type", capture_string(capture, node->worker_type));
	print_fact(out, "tag", capture_string(capture, node->tag));
	print_fact(out, "worker", quantity_text(UNIT_COUNT, node->worker).text);
}

static void print_facts(FILE *out, const struct summary *summary)
{
	const struct capture *capture = summary->capture;

	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *span = &summary->nodes[i];
		const struct capture_node *node = capture_node(capture, span->node);

		print_fact(out, "node", capture_string(capture, node->name));
		if (node->is_worker)
			print_worker(out, capture, node);
		else
			print_machine(out, capture, node);
		print_fact(out, "from", format_wall_time(span->start_wall_ns).text);
		print_fact(out, "to", format_wall_time(span->end_wall_ns).text);
		fputc('\n', out);
	}
}

static int print_report(const struct options *options, const struct summary *summary)
{
	struct output output;

	if (output_open(&output, options->output, export_mode(options, show_mode(options)),
			options->output_flags))
		return -EIO;
	if (facts)
		print_facts(output.file, summary);
	show_summary(output.file, summary, options, histograms);
	return output_close(&output) ? -EIO : 0;
}

static bool check_usage(const struct options *options)
{
	if (histograms && options->given & OPTION_CSV)
		message("--csv has no place for --histogram; use --json");
	else if (facts && options->given & (OPTION_JSON | OPTION_CSV))
		message("--info goes with the table; --json alone has the machines under \"nodes\"");
	else
		return input_is_not_output(options);
	return false;
}

static int run_report(struct options *options)
{
	struct input input = input_from_options(options);
	struct capture *capture;
	struct summary *summary;
	struct query shown;
	int error;

	if (!check_usage(options))
		return EXIT_USAGE;
	capture = capture_new();
	summary = summary_new(capture);
	shown = show_keys(options, summary);
	input.shown = &shown;
	error = input_summarize(&input, capture, summary, &options->query);
	if (!error)
		error = print_report(options, summary);
	summary_free(summary);
	capture_free(capture);
	return input_exit_status(error);
}

static const struct command_option report_options[] = {
	FLAG_OPTION("histogram", "draw the lengths of each row's waits", &histograms),
	FLAG_OPTION("info", "start with where, when and how it was recorded", &facts),
	{ NULL },
};

static const struct command report_command = {
	.name = "report",
	.group = COMMAND_CAPTURE,
	.summary = "print the ranked table from captures",
	.operands = "FILE...",
	.help = "It needs no module or privileges. Several files merge on the wall clock, and\n"
		"- is standard input. A time is 03:02, '2026-01-02 03:02', +90s after the start\n"
		"or -90s before the end.\n"
		"\n"
		"Examples:\n"
		"  kontend report night.kontend --since 03:02 --until 03:04\n"
		"  kontend report night.kontend --lock mmap_lock --by holder --histogram\n"
		"  kontend report app.kontend --by interval,lock\n"
		"  kontend report web-*.kontend --by node,lock\n",
	.shared = OPTIONS_QUERY | OPTIONS_FILTERS | OPTIONS_TIME_RANGE | OPTION_INFER_HOLDERS |
		  OPTION_OUTPUT | OPTION_JSON | OPTION_CSV | OPTION_HOLDS | OPTION_FULL,
	.options = report_options,
	.run = run_report,
};
REGISTER_COMMAND(report_command);
