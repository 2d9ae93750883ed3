// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/stall.h"
#include "cli/command.h"
#include "cli/export_mode.h"
#include "cli/input.h"
#include "cli/show.h"
#include "formats/chrome.h"
#include "formats/contention.h"
#include "formats/csv.h"
#include "formats/folded.h"
#include "formats/html/html.h"
#include "formats/pprof.h"
#include "formats/report_json.h"
#include "util/alloc.h"
#include "util/list.h"
#include "util/message.h"
#include "util/output_file.h"
#include "util/units.h"

#define KEY_BIT(name) (1U << KEY_##name)

struct format {
	const char *name;
	const char *suffixes[3]; /* of the file names that imply it; the help shows the first */
	const char *help;
	unsigned int help_line; /* from 0. Formats may share a line, and its first one's help. */
	uint32_t shown_keys; /* a bit for each key that no merging may touch, beside those of --by */
	uint32_t query_options; /* those of OPTIONS_QUERY that mean something to it */
	unsigned int output_flags;
	bool has_addresses;
	bool can_mark_kernel;
	bool shows_stall;
	bool can_show_holders;
	/* Adapt the query, whose keys are the user's if @by. May be NULL. */
	void (*prepare)(struct query *query, bool by);
	/* NULL for the timeline, which is made from the events. */
	void (*write)(FILE *out, const struct ranking *ranking);
};

static const struct format *chosen;
static bool mark_kernel, holders;
static char *partial_file;
static struct stall_finder *stall_finder;

static void prepare_pprof(struct query *query, bool by)
{
	if (!by)
		*query = PPROF_QUERY;
	else if (!query_has_key(query, KEY_HOLDER_STACK))
		query_add_key(query, KEY_STACK);
}

static void prepare_folded(struct query *query, bool by)
{
	if (!by)
		*query = (struct query){ .keys = { KEY_STACK }, .nr_keys = 1 };
}

static void write_contention(FILE *out, const struct ranking *ranking)
{
	contention_write(out, ranking->summary);
}

static void write_folded(FILE *out, const struct ranking *ranking)
{
	folded_write(out, ranking, mark_kernel);
	show_notes(ranking->summary);
}

static void write_csv(FILE *out, const struct ranking *ranking)
{
	csv_write(out, ranking);
	show_notes(ranking->summary);
}

static void write_json(FILE *out, const struct ranking *ranking)
{
	report_json_write(out, ranking, false);
}

static void write_html(FILE *out, const struct ranking *ranking)
{
	html_write(out, ranking, stall_finder_finish(stall_finder, ranking->summary));
}

/* The first suffix to match wins, so chrome's come before json's. */
static const struct format formats[] = {
	{
		.name = "pprof",
		.suffixes = { ".pb.gz", ".pprof", ".pprof.gz" },
		.help = "for 'go tool pprof'; --by chooses the labels",
		.help_line = 1,
		.query_options = OPTION_BY,
		.shown_keys = KEY_BIT(STACK) | KEY_BIT(CGROUP),
		.output_flags = OUTPUT_BINARY,
		.can_show_holders = true,
		.prepare = prepare_pprof,
		.write = pprof_write,
	},
	{
		.name = "contention",
		.suffixes = { ".contention" },
		.help = "pprof's text form, with raw kernel addresses",
		.help_line = 4,
		.shown_keys = KEY_BIT(STACK),
		.has_addresses = true,
		.write = write_contention,
	},
	{
		.name = "folded",
		.suffixes = { ".folded" },
		.help = "for flamegraph.pl; --by chooses the frames",
		.help_line = 2,
		.query_options = OPTION_BY,
		.shown_keys = KEY_BIT(STACK),
		.can_mark_kernel = true,
		.can_show_holders = true,
		.prepare = prepare_folded,
		.write = write_folded,
	},
	{
		.name = "chrome",
		.suffixes = { ".trace.json", ".chrome.json" },
		.help = "a timeline of waits, intervals and counters",
		.help_line = 3,
	},
	{
		.name = "json",
		.suffixes = { ".json" },
		.help = "the report's rows",
		.help_line = 5,
		.query_options = OPTIONS_QUERY,
		.write = write_json,
	},
	{
		.name = "csv",
		.suffixes = { ".csv" },
		.help_line = 5,
		.query_options = OPTIONS_QUERY,
		.write = write_csv,
	},
	{
		.name = "html",
		.suffixes = { ".html", ".htm" },
		.help = "one page with the table, flame graph and charts",
		.help_line = 0,
		.query_options = OPTIONS_QUERY,
		.shown_keys = KEY_BIT(STACK) | KEY_BIT(HOLDER_STACK),
		.shows_stall = true,
		.write = write_html,
	},
};

static bool parse_format(const char *value)
{
	const char *names[ARRAY_SIZE(formats)];
	int index;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;
	index = parse_choice("--format", value, strlen(value), names, ARRAY_SIZE(names));
	if (index >= 0)
		chosen = &formats[index];
	return index >= 0;
}

static char *format_choices(const struct command *command)
{
	char *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		list_add_once(&list, formats[i].name);
	return list;
}

static void ask_for_format(void)
{
	size_t last = ARRAY_SIZE(formats) - 1;
	char *list = NULL;

	for (size_t i = 0; i < last; i++)
		list_add_once(&list, formats[i].name);
	message("choose a format with --format: %s or %s", list, formats[last].name);
	free(list);
}

static char *describe_formats(void)
{
	char *text = xasprintf("Formats, and the file names that imply them:\n");

	for (unsigned int line = 0; line < ARRAY_SIZE(formats); line++) {
		char *names = NULL, *suffixes = NULL;
		const char *help = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			if (formats[i].help_line != line)
				continue;
			list_add_once(&names, formats[i].name);
			list_add_once(&suffixes, formats[i].suffixes[0]);
			help = help ?: formats[i].help;
		}
		if (help)
			xappendf(&text, "  %-12s%-13s%s\n", names, suffixes, help);
		free(names);
		free(suffixes);
	}
	return text;
}

static bool has_suffix(const char *path, const char *suffix)
{
	return suffix && strlen(path) >= strlen(suffix) &&
	       !strcasecmp(path + strlen(path) - strlen(suffix), suffix);
}

static const struct format *guess_format(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_SIZE(formats); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(formats[i].suffixes); j++) {
			if (has_suffix(path, formats[i].suffixes[j]))
				return &formats[i];
		}
	}
	return NULL;
}

static bool check_usage(const struct options *options, const struct format *format)
{
	uint32_t unused = format ? options->given & OPTIONS_QUERY & ~format->query_options : 0;

	if (!options->nr_operands)
		message("name a capture to export; 'kontend record -o FILE' makes one");
	else if (!format)
		ask_for_format();
	else if (unused)
		message("%s does not apply to --format %s; leave it out, or narrow the export with filters",
			unused & OPTION_BY   ? "--by" :
			unused & OPTION_SORT ? "--sort" :
					       "-n",
			format->name);
	else if (mark_kernel && !format->can_mark_kernel)
		message("--mark-kernel applies only to --format folded; leave it out");
	else if (holders && !format->can_show_holders)
		message("--holders applies only to --format pprof and folded; leave it out, or use --by holder-stack");
	else
		return input_is_not_output(options);
	return false;
}

static void remove_partial_file(int number)
{
	unlink(partial_file);
	raise(number);
}

/* Remove the temporary file if a signal ends the export. */
static void guard_partial_file(const struct output *output)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = remove_partial_file, .sa_flags = SA_RESETHAND },
			 old;

	if (!output->temporary)
		return;
	partial_file = xasprintf("%s", output->temporary);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

static int export_timeline(struct input *input, struct capture *capture, FILE *out)
{
	struct capture_sink *sink =
		chrome_new(capture, out, input->keeps_all ? 0 : CHROME_USUAL_MAX_BYTES);
	int err = input_read(input, capture, sink);

	if (!err) {
		chrome_finish(sink);
		chrome_explain(sink);
	}
	if (!err && !input->has_events)
		message("the capture holds no events, so the timeline has only sums; record without --no-events to see each wait");
	chrome_free(sink);
	return err;
}

static struct query shown_keys(const struct format *format, const struct options *options)
{
	struct query shown = options->query;

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (format->shown_keys & 1U << key)
			query_add_key(&shown, key);
	}
	if (holders)
		query_add_key(&shown, KEY_HOLDER_STACK);
	return shown;
}

static int export_ranking(struct input *input, struct capture *capture, FILE *out,
			  const struct format *format, const struct options *options)
{
	struct summary *summary = summary_new(capture);
	const struct query shown = shown_keys(format, options);
	int err;

	input->shown = &shown;
	input->shows_code_addresses = format->has_addresses;
	err = input_summarize(input, capture, summary, &options->query);
	input->shown = NULL;
	if (!err) {
		struct query query = show_query(options, summary);
		struct ranking *ranking;

		if (format->prepare)
			format->prepare(&query, options->given & OPTION_BY);
		if (holders)
			query_turn_to_holders(&query);
		ranking = ranking_new(summary, &query);
		format->write(out, ranking);
		ranking_free(ranking);
	}
	summary_free(summary);
	return err;
}

static int run_export(struct options *options)
{
	const struct format *format = chosen ?: guess_format(options->output);
	struct input input = input_from_options(options);
	struct capture *capture;
	struct output output;
	int err;

	if (!check_usage(options, format))
		return EXIT_USAGE;
	if (output_open(&output, options->output,
			export_mode(options, format->has_addresses ? 0600 : show_mode(options)),
			options->output_flags | format->output_flags | OUTPUT_ATOMIC |
				OUTPUT_UMASK))
		return EXIT_FAILURE;
	guard_partial_file(&output);

	capture = capture_new();
	if (format->shows_stall) {
		stall_finder = stall_finder_new(capture);
		input.stage = stall_finder_sink(stall_finder);
	}
	if (format->write)
		err = export_ranking(&input, capture, output.file, format, options);
	else
		err = export_timeline(&input, capture, output.file);
	/* If a write failed, output_close() prints the message. */
	if (err && !ferror(output.file))
		output_discard(&output);
	else
		err = output_close(&output) ? -EIO : 0;
	stall_finder_free(stall_finder);
	stall_finder = NULL;
	capture_free(capture);
	return input_exit_status(err);
}

static const struct command_option export_options[] = {
	{ .name = "format",
	  .letter = 'f',
	  .argument = "NAME",
	  .help = "what to write; by default, what -o's name implies",
	  .choices = format_choices,
	  .parse = parse_format },
	FLAG_OPTION("holders", "show the holders' stacks (pprof and folded only)", &holders),
	FLAG_OPTION("mark-kernel", "end the kernel's frames in _[k] (folded only)", &mark_kernel),
	{ NULL },
};

static const struct command export_command = {
	.name = "export",
	.group = COMMAND_CAPTURE,
	.summary = "convert captures for a browser, pprof and other tools",
	.operands = "FILE...",
	.help_head = describe_formats,
	.help = "\n"
		"Examples:\n"
		"  kontend export night.kontend -o night.html\n"
		"  kontend export night.kontend --format folded --by stack,lock | flamegraph.pl\n"
		"  kontend export night.kontend --holders -o holders.pb.gz\n",
	.shared = OPTIONS_QUERY | OPTIONS_FILTERS | OPTIONS_TIME_RANGE | OPTION_INFER_HOLDERS |
		  OPTION_OUTPUT | OPTION_FULL,
	.options = export_options,
	.run = run_export,
};
REGISTER_COMMAND(export_command);
