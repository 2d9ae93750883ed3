// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/export_mode.h"
#include "cli/input.h"
#include "formats/event_lines.h"
#include "source/session.h"
#include "stages/call_depth.h"
#include "stages/event_types.h"
#include "stages/tail.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/output_file.h"
#include "util/units.h"

/*
 * Picks the events that the options ask for: they pass from @sink through the filter stage to
 * @filtered. Losses are only counted.
 */
struct selection {
	struct capture_sink sink;
	struct capture_sink *stage;
	struct capture_sink filtered;
	struct capture_sink *chosen;
	const struct capture *capture;
	struct filter filter;
	struct call_depths depths;
	uint64_t seen;
	uint64_t matches;
	uint64_t lost;
	uint64_t last_loss_ns;
};

static uint64_t last; /* 0 for all */
static struct event_types types;
static unsigned int line_flags = EVENT_LINES_DUMP;

static bool parse_last(const char *value)
{
	int64_t count = read_digits(value, strlen(value), INT64_MAX);

	last = MAX(count, 0);
	if (!last)
		message("--last: '%s' is no number of events; give 1 or more", value);
	return last;
}

static bool parse_types(const char *value)
{
	return event_types_add(&types, value);
}

static bool parse_stacks(const char *value)
{
	line_flags |= EVENT_LINES_STACKS;
	return true;
}

static struct selection *selection_of(struct capture_sink *sink)
{
	return container_of(sink, struct selection, sink);
}

static int select_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct selection *selection = selection_of(sink);

	selection->seen++;
	if (wait->wait_ns < selection->filter.min_wait_ns)
		return 0;
	return sink_wait(selection->stage, wait);
}

static int select_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct selection *selection = selection_of(sink);
	struct capture_annotation placed = *annotation;

	/* It is no event, and must not push the last ones out unasked. */
	if ((annotation->flags & ANNOTATION_READ_BACK) && event_types_are_all(&types))
		return 0;
	selection->seen++;
	placed.depth = call_depth(&selection->depths, selection->capture, annotation);
	return sink_annotation(selection->stage, &placed);
}

static int choose_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct selection *selection = container_of(sink, struct selection, filtered);

	if (!event_types_have_wait(&types, selection->capture, wait))
		return 0;
	selection->matches++;
	return sink_wait(selection->chosen, wait);
}

static int choose_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct selection *selection = container_of(sink, struct selection, filtered);

	if (!event_types_have_annotation(&types, selection->capture, annotation))
		return 0;
	selection->matches++;
	return sink_annotation(selection->chosen, annotation);
}

static int count_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct selection *selection = selection_of(sink);

	selection->lost += loss->count;
	selection->last_loss_ns = MAX(selection->last_loss_ns, loss->time_ns);
	return 0;
}

static int read_events(const struct request *request, struct capture *capture,
		       struct selection *selection)
{
	struct session *session;
	int err = session_open(&session, capture, request);

	if (err)
		return err;
	err = session_read(session, &selection->sink);
	if (!err && request->origin == FROM_RESIDENT && !selection->matches &&
	    !session_has_waits(session))
		message("note: the resident recorder keeps only instrumented modules' events; for lock waits too, enable it with --ring-size");
	session_close(session);
	return err;
}

/* What was lost before @start_ns would not have been shown anyway. */
static void explain_gaps(const struct selection *selection, uint64_t start_ns)
{
	if (!selection->seen)
		message("there are no events");
	else if (!selection->matches)
		message("none of the %s events matches; leave out the filters to see them",
			format_count(selection->seen).text);
	event_types_explain(&types);
	if (selection->lost && selection->last_loss_ns > start_ns)
		message("note: %s events are missing before or among these, as rings were full or damaged; larger rings keep more",
			format_count(selection->lost).text);
}

static int print_events(const struct request *request, const struct filter *filter,
			struct capture *capture, FILE *out)
{
	struct capture_sink *lines = event_lines_new(capture, out, line_flags);
	struct selection selection = {
		.sink = { .wait = select_wait, .annotation = select_annotation, .loss = count_loss },
		.filtered = { .wait = choose_wait, .annotation = choose_annotation },
		.capture = capture,
		.filter = *filter,
	};
	struct tail tail;
	int err;

	/* Here the pids have chosen whose memory is read, and --tid chooses among their threads. */
	if (request->origin == FROM_PROCESSES)
		selection.filter.nr_pids = 0;
	selection.stage = filter_sink_new(capture, &selection.filter, &selection.filtered);
	filter_sink_tally(selection.stage, filter->tally);
	tail_init(&tail, last ?: 1);
	selection.chosen = last ? &tail.sink : lines;
	err = read_events(request, capture, &selection);
	if (!err)
		err = tail_emit(&tail, lines) ?: sink_period_end(lines);
	if (!err)
		explain_gaps(&selection, tail_start_ns(&tail));
	tail_destroy(&tail);
	filter_sink_free(selection.stage);
	call_depths_clear(&selection.depths);
	event_lines_free(lines);
	return err;
}

static bool choose_origin(const struct options *options, struct request *request)
{
	struct options origin = *options;

	if (!options->nr_operands && (options->given & OPTIONS_TIME_RANGE)) {
		message("--since and --until are for captures; name a file from 'kontend record', or use --last");
		return false;
	}
	request->since = options->since;
	request->until = options->until;
	/* Beside a file, -p is only a filter. */
	if (options->nr_operands)
		origin.filter.nr_pids = 0;
	return input_choose_origin(&origin, request);
}

static int run_dump(struct options *options)
{
	struct request request = { .origin = FROM_RESIDENT, .wants = WANT_EVENTS };
	struct capture *capture;
	struct output output;
	int err;

	if (!choose_origin(options, &request))
		return EXIT_USAGE;
	if (options->given & OPTION_JSON)
		line_flags |= EVENT_LINES_JSON;
	if (output_open(&output, options->output, export_mode(options, 0666),
			options->output_flags))
		return EXIT_FAILURE;
	capture = capture_new();
	err = print_events(&request, &options->filter, capture, output.file);
	capture_free(capture);
	if (err && !ferror(output.file)) {
		output_discard(&output);
		return request.origin == FROM_FILES ? input_exit_status(err) : EXIT_FAILURE;
	}
	/* A stream that failed earlier is explained from errno, which has changed since. */
	errno = -err;
	return output_close(&output) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option dump_options[] = {
	PARSED_OPTION("last", "N", "only the last N events that match", parse_last),
	PARSED_OPTION(
		"type", "TYPE,...",
		"only message, entry, call, return, interval,\ncounter, wait, a type of lock, or a type that\nthe code names",
		parse_types),
	PARSED_OPTION("stacks", NULL, "print each wait's stack", parse_stacks),
	{ NULL },
};

static const struct command dump_command = {
	.name = "dump",
	.group = COMMAND_MONITOR,
	.summary = "print the last events that a flight recorder holds",
	.operands = "[FILE]",
	.help = "Prints time, thread, sequence number, type and body, oldest first, and indented\n"
		"by each thread's depth in calls. FILE is a capture, or the file that KONTEND_RING\n"
		"named. Without FILE it reads the running processes of -p, or else the resident\n"
		"recorder. Filters on locks and on their waits leave the other events alone.\n"
		"\n"
		"Examples:\n"
		"  kontend dump --last 20 --type message -p 4182\n"
		"  kontend dump --tid 4190 /var/tmp/server.ring\n",
	.shared = (OPTIONS_FILTERS & ~OPTION_TYPE) | OPTIONS_TIME_RANGE | OPTION_JSON |
		  OPTION_OUTPUT,
	.options = dump_options,
	.run = run_dump,
};
REGISTER_COMMAND(dump_command);
