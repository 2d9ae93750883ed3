// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/show.h"
#include "cli/signals.h"
#include "formats/contention.h"
#include "source/module/control.h"
#include "source/session.h"
#include "util/list.h"
#include "util/message.h"
#include "util/output_file.h"

#define CONTENTION_SUFFIX ".contention"

enum format {
	FORMAT_TABLE,
	FORMAT_CONTENTION,
	FORMAT_JSON,
	FORMAT_CSV,
	NR_FORMATS
};

static const char *const format_names[NR_FORMATS] = { "table", "contention", "json", "csv" };
static int format = -1;
static bool keep;

static bool parse_format(const char *value)
{
	format = parse_choice("--format", value, strlen(value), format_names, NR_FORMATS);
	return format >= 0;
}

static char *format_choices(const struct command *command)
{
	char *list = NULL;

	for (int i = 0; i < NR_FORMATS; i++)
		list_add_once(&list, format_names[i]);
	return list;
}

static enum format implied_format(const struct options *options)
{
	const char *suffix = options->output ? strrchr(options->output, '.') : NULL;

	if (options->given & (OPTION_JSON | OPTION_CSV))
		return options->given & OPTION_JSON ? FORMAT_JSON : FORMAT_CSV;
	if (suffix && !strcmp(suffix, CONTENTION_SUFFIX) && !(options->given & OPTIONS_QUERY))
		return FORMAT_CONTENTION;
	return FORMAT_TABLE;
}

/* Make the format and @options agree, or explain why they cannot. */
static bool choose_format(struct options *options)
{
	int implied = implied_format(options);

	if (format < 0)
		format = implied;
	if (format != implied && (options->given & (OPTION_JSON | OPTION_CSV))) {
		message("--format %s and --%s ask for different things; give one of them",
			format_names[format], format_names[implied]);
		return false;
	}
	if (format == FORMAT_CONTENTION && (options->given & OPTIONS_QUERY)) {
		message("the contention text has every stack; leave out --by, --sort and -n, or --format");
		return false;
	}
	if ((options->given & OPTION_HOLDS) && format == FORMAT_CONTENTION) {
		message("the contention text has no place for --holds; use --json, or the table");
		return false;
	}
	if ((options->given & OPTION_HOLDS) && format == FORMAT_CSV && !keep) {
		message("with --holds, CSV leaves out the waits that this would clear; add --keep, or use --json");
		return false;
	}
	if (format == FORMAT_JSON || format == FORMAT_CSV)
		options->given |= format == FORMAT_JSON ? OPTION_JSON : OPTION_CSV;
	/* Rows that are not shown cannot be asked for again. */
	options->given |= OPTION_ROWS;
	return true;
}

static bool open_output(struct output *output, const struct options *options)
{
	struct pollfd stream = { 0 };

	if (output_open(output, options->output,
			format == FORMAT_CONTENTION ? 0600 : show_mode(options),
			options->output_flags))
		return false;
	stream.fd = fileno(output->file);
	if ((fcntl(stream.fd, F_GETFL) & O_ACCMODE) != O_RDONLY && poll(&stream, 1, 0) <= 0)
		return true;
	message("%s is closed, so nothing was flushed; choose another place with -o", output->name);
	output_discard(output);
	return false;
}

static void print(FILE *out, const struct summary *summary, const struct options *options)
{
	if (format == FORMAT_CONTENTION)
		contention_write(out, summary);
	else
		show_summary(out, summary, options, false);
}

static int flush_to(struct output *output, struct session *session, struct capture *capture,
		    const struct options *options, const struct request *resident)
{
	struct summary *summary = summary_new(capture);
	int read_err, write_err;

	/* From here on this process holds the only copy. */
	signals_catch();
	signal(SIGXFSZ, SIG_IGN);
	read_err = session_read(session, &summary->sink);
	summary_note_filter(summary, &resident->filter);
	summary->has_merged_holders = resident->merges & MERGE_HOLDERS;
	print(output->file, summary, options);
	write_err = output_close(output);
	if (write_err && !keep) {
		message("the statistics have been cleared, so here they are instead:");
		print(stderr, summary, options);
	}
	summary_free(summary);
	return read_err ?: write_err;
}

static int run_flush(struct options *options)
{
	struct request request = {
		.origin = FROM_RESIDENT,
		.wants = WANT_STATS | WANT_WAITERS,
		.clear = !keep,
	};
	struct module_status status;
	struct capture *capture;
	struct session *session;
	struct output output;
	bool flushed;

	if (!choose_format(options))
		return EXIT_USAGE;
	if (module_read_status(&status))
		return EXIT_FAILURE;
	/* The waits that are open now have no part in a recording that has stopped. */
	if (status.info.resident_enables)
		request.wants |= WANT_PASSED_TIME;
	capture = capture_new();
	flushed = !session_open(&session, capture, &request) && open_output(&output, options) &&
		  !flush_to(&output, session, capture, options, &status.resident);
	session_close(session);
	capture_free(capture);
	return flushed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct command_option flush_options[] = {
	{ .name = "format", .argument = "NAME", .choices = format_choices, .parse = parse_format },
	FLAG_OPTION("keep", "print the statistics, but do not clear them", &keep),
	{ NULL },
};

static const struct command flush_command = {
	.name = "flush",
	.group = COMMAND_MONITOR,
	.summary = "print and clear the resident recorder's statistics",
	.help = "Prints a table as 'kontend stat' does, with every row unless -n is given. A wait\n"
		"that ends meanwhile is in this flush or the next.\n"
		"\n"
		"Examples:\n"
		"  kontend flush --by lock,holder\n"
		"  kontend flush --format contention > night.contention\n"
		"  kontend flush --json >> hourly.jsonl\n",
	.shared = OPTIONS_QUERY | OPTION_WRAPPER | OPTION_OUTPUT | OPTION_JSON | OPTION_CSV |
		  OPTION_HOLDS,
	.refused_keys = KEY_NEEDS_EVENTS,
	.options = flush_options,
	.run = run_flush,
};
REGISTER_COMMAND(flush_command);
