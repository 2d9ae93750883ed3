// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/show.h"
#include "cli/signals.h"
#include "formats/contention.h"
#include "source/session.h"
#include "util/message.h"
#include "util/output_file.h"

static bool keep;

static bool wants_rows(const struct options *options)
{
	return options->given & (OPTIONS_QUERY | OPTION_JSON | OPTION_CSV);
}

static bool open_output(struct output *output, const struct options *options)
{
	struct pollfd stream = { 0 };

	if (output_open(output, options->output, wants_rows(options) ? show_mode(options) : 0600,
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
	if (wants_rows(options))
		show_summary(out, summary, options, false);
	else
		contention_write(out, summary);
}

static int flush_to(struct output *output, struct session *session, struct capture *capture,
		    const struct options *options)
{
	struct summary *summary = summary_new(capture);
	int read_err, write_err;

	/* From here on this process holds the only copy. */
	signals_catch();
	signal(SIGXFSZ, SIG_IGN);
	read_err = session_read(session, &summary->sink);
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
	const struct request request = {
		.origin = FROM_RESIDENT,
		.wants = WANT_STATS | WANT_WAITERS,
		.clear = !keep,
	};
	struct capture *capture;
	struct session *session;
	struct output output;
	bool flushed;

	capture = capture_new();
	/* Rows that are not shown cannot be asked for again. */
	if (wants_rows(options))
		options->given |= OPTION_ROWS;
	flushed = !session_open(&session, capture, &request) && open_output(&output, options) &&
		  !flush_to(&output, session, capture, options);
	session_close(session);
	capture_free(capture);
	return flushed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct command_option flush_options[] = {
	FLAG_OPTION("keep", "print the statistics, but do not clear them", &keep),
	{ NULL },
};

static const struct command flush_command = {
	.name = "flush",
	.group = COMMAND_MONITOR,
	.summary = "print and clear the resident recorder's statistics",
	.help = "Prints pprof's contention text, or with --by, --sort or -n a table. A wait that\n"
		"ends meanwhile is in this flush or the next.\n"
		"\n"
		"Examples:\n"
		"  kontend flush --by lock,caller\n"
		"  kontend flush --json >> hourly.jsonl\n",
	.shared = OPTIONS_QUERY | OPTION_OUTPUT | OPTION_JSON | OPTION_CSV,
	.refused_keys = KEY_NEEDS_EVENTS,
	.options = flush_options,
	.run = run_flush,
};
REGISTER_COMMAND(flush_command);
