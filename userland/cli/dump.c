// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "cli/command.h"
#include "cli/export_mode.h"
#include "cli/input.h"
#include "formats/event_lines.h"
#include "source/session.h"
#include "stages/call_depth.h"
#include "stages/tail.h"
#include "util/alloc.h"
#include "util/list.h"
#include "util/message.h"
#include "util/output_file.h"
#include "util/units.h"

#define WAIT_TYPE "wait"

/* Picks the events that the options ask for. Losses are only counted. */
struct selection {
	struct capture_sink sink;
	struct capture_sink *chosen;
	const struct capture *capture;
	struct call_depths depths;
	uint64_t seen;
	uint64_t matches;
	uint64_t lost;
	uint64_t last_loss_ns;
};

static uint64_t last; /* 0 for all */
static struct intern types; /* empty for all */
static unsigned int line_flags = EVENT_LINES_DUMP;
static const struct filter *filter;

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
	const char *list = value, *item;
	size_t length;

	while (next_list_item(&list, &item, &length)) {
		if (!length) {
			message("--type: '%s' has an empty name; give a list such as message,call",
				value);
			return false;
		}
		intern_add(&types, item, length);
	}
	/* A program's own type may have a comma in its name. */
	intern_add(&types, value, strlen(value));
	return true;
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

static bool is_wanted(const char *type)
{
	return !types.count || intern_find(&types, type, strlen(type));
}

/* Count an event, which goes by the names @type and @kind. Is it to be shown? */
static bool picks(struct selection *selection, uint32_t task, const char *type, const char *kind)
{
	uint32_t tid = capture_task(selection->capture, task)->tid;
	bool has_tid = !filter->nr_tids;

	selection->seen++;
	for (uint32_t i = 0; i < filter->nr_tids; i++)
		has_tid |= filter->tids[i] == tid;
	if (!has_tid || !(is_wanted(type) || is_wanted(kind)))
		return false;
	selection->matches++;
	return true;
}

static int select_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct selection *selection = selection_of(sink);
	const struct capture_site *site = capture_site(selection->capture, wait->site);

	return picks(selection, site->waiter, lock_type_name(site->type), WAIT_TYPE) ?
		       sink_wait(selection->chosen, wait) :
		       0;
}

static int select_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct selection *selection = selection_of(sink);
	struct capture_annotation placed = *annotation;

	/* It is no event, and must not push the last ones out unasked. */
	if ((annotation->flags & ANNOTATION_READ_BACK) && !types.count)
		return 0;
	placed.depth = call_depth(&selection->depths, selection->capture, annotation);
	return picks(selection, annotation->task,
		     annotation_type_name(selection->capture, annotation),
		     annotation_kind_name(annotation->kind)) ?
		       sink_annotation(selection->chosen, &placed) :
		       0;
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
		message("none of the %s events matches; leave out --type and --tid to see them",
			format_count(selection->seen).text);
	if (selection->lost && selection->last_loss_ns > start_ns)
		message("note: %s events are missing before or among these, as rings were full or damaged; larger rings keep more",
			format_count(selection->lost).text);
}

static int print_events(const struct request *request, struct capture *capture, FILE *out)
{
	struct capture_sink *lines = event_lines_new(capture, out, line_flags);
	struct selection selection = {
		.sink = { .wait = select_wait, .annotation = select_annotation, .loss = count_loss },
		.capture = capture,
	};
	struct tail tail;
	int err;

	tail_init(&tail, last ?: 1);
	selection.chosen = last ? &tail.sink : lines;
	err = read_events(request, capture, &selection);
	if (!err)
		err = tail_emit(&tail, lines) ?: sink_period_end(lines);
	if (!err)
		explain_gaps(&selection, tail_start_ns(&tail));
	tail_destroy(&tail);
	call_depths_clear(&selection.depths);
	event_lines_free(lines);
	return err;
}

static int run_dump(struct options *options)
{
	struct request request = { .origin = FROM_RESIDENT, .wants = WANT_EVENTS };
	struct capture *capture;
	struct output output;
	int err;

	if (!input_choose_origin(options, &request))
		return EXIT_USAGE;
	filter = &options->filter;
	if (options->given & OPTION_JSON)
		line_flags |= EVENT_LINES_JSON;
	if (output_open(&output, options->output, export_mode(options, 0666),
			options->output_flags))
		return EXIT_FAILURE;
	capture = capture_new();
	err = print_events(&request, capture, output.file);
	capture_free(capture);
	if (err && !ferror(output.file)) {
		output_discard(&output);
		return EXIT_FAILURE;
	}
	/* A stream that failed earlier is explained from errno, which has changed since. */
	errno = -err;
	return output_close(&output) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option dump_options[] = {
	PARSED_OPTION("last", "N", "only the last N events that match", parse_last),
	PARSED_OPTION(
		"type", "TYPE,...",
		"only message, entry, call, return, interval,\ncounter, wait, or a type that the code names",
		parse_types),
	PARSED_OPTION("stacks", NULL, "print each wait's stack", parse_stacks),
	{ NULL },
};

static const struct command dump_command = {
	.name = "dump",
	.group = COMMAND_MONITOR,
	.summary = "print the last events that a flight recorder holds",
	.operands = FILE_OR_PID_OPERANDS,
	.help = "Prints time, thread, sequence number, type and body, oldest first, and indented\n"
		"by each thread's depth in calls. FILE is a capture, or the file that KONTEND_RING\n"
		"named. With neither FILE nor -p, it reads the resident recorder.\n"
		"\n"
		"Examples:\n"
		"  kontend dump --last 20 --type message -p 4182\n"
		"  kontend dump --tid 4190 /var/tmp/server.ring\n",
	.shared = OPTION_PID | OPTION_TID | OPTION_JSON | OPTION_OUTPUT,
	.options = dump_options,
	.run = run_dump,
};
REGISTER_COMMAND(dump_command);
