// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "source/capture_files.h"
#include "util/alloc.h"
#include "util/message.h"

struct input input_from_options(const struct options *options)
{
	return (struct input){
		.paths = options->operands,
		.nr_paths = options->nr_operands,
		.filter = &options->filter,
		.since = options->since,
		.until = options->until,
		.infer_holders = options->given & OPTION_INFER_HOLDERS,
		.keeps_all = options->given & OPTION_FULL,
	};
}

bool input_is_not_output(const struct options *options)
{
	for (size_t i = 0; options->output && i < options->nr_operands; i++) {
		if (is_same_file(options->operands[i], options->output)) {
			message("%s is the capture being read; give -o another name",
				options->output);
			return false;
		}
	}
	return true;
}

int input_read(struct input *input, struct capture *capture, struct capture_sink *sink)
{
	const struct request request = {
		.origin = FROM_FILES,
		.wants = WANT_RECORDING | WANT_TIMERS | WANT_WAITERS | WANT_PASSED_TIME,
		.filter = *input->filter,
		.infer_holders = input->infer_holders,
		.paths = input->paths,
		.nr_paths = input->nr_paths,
		.since = input->since,
		.until = input->until,
		.cut_off = &input->cut_off,
	};
	struct session *session;
	int err = session_open(&session, capture, &request);

	if (err)
		return err;
	input->has_events |= session_has_waits(session);
	err = session_read(session, sink);
	input->overlaps = session_overlaps(session);
	session_close(session);
	return err;
}

static bool is_filter_option(const char *word)
{
	static const char *const options[] = { "-p",	   "-C",	"--pid",    "--tid",
					       "--cpus",   "--type",	"--cgroup", "--lock",
					       "--caller", "--min-wait" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (!strncmp(word, options[i], strlen(options[i])))
			return true;
	}
	return false;
}

/* Only its command line tells that a capture was recorded with filters. */
static bool was_filtered(const struct capture *capture, uint32_t node)
{
	const char *space =
		strchr(capture_string(capture, capture_node(capture, node)->command), ' ');

	for (; space && strncmp(space, " -- ", strlen(" -- ")) != 0;
	     space = strchr(space + 1, ' ')) {
		if (is_filter_option(space + 1))
			return true;
	}
	return false;
}

int input_summarize(struct input *input, struct capture *capture, struct summary *summary,
		    const struct query *query)
{
	int error;

	if (query_has(query, KEY_NEEDS_EVENTS))
		summary_split_by_interval(summary, capture);
	else
		summary_note_intervals(summary, capture);
	/* A wait is held back for its interval with its very site. */
	if (input->shown && !input->keeps_all && !query_has(query, KEY_NEEDS_EVENTS))
		summary_bound(summary, capture, input->shown, input->shows_code_addresses,
			      SUMMARY_USUAL_ROOM);
	if (input->stage)
		input->stage->next = &summary->sink;
	error = input_read(input, capture, input->stage ?: &summary->sink);
	summary_finish(summary);
	summary_select_cpus(summary, input->filter);
	summary_note_filter(summary, input->filter);
	for (size_t i = 0; i < summary->nr_nodes; i++)
		summary->is_filtered |= was_filtered(capture, summary->nodes[i].node);
	summary->overlap_ns = input->overlaps.shared_ns;
	summary->undivided_ns = input->overlaps.undivided_ns;
	return error;
}

int input_exit_status(int error)
{
	if (error)
		return error == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	return EXIT_SUCCESS;
}

bool input_choose_origin(const struct options *options, struct request *request)
{
	const struct filter *filter = &options->filter;

	if (options->nr_operands > 1) {
		message("unexpected '%s'; name one file at a time", options->operands[1]);
		return false;
	}
	if (options->nr_operands && filter->nr_pids) {
		message("a file and -p exclude each other; choose one");
		return false;
	}

	if (options->nr_operands) {
		request->origin = FROM_FILES;
		request->paths = options->operands;
		request->nr_paths = 1;
	} else if (filter->nr_pids) {
		request->origin = FROM_PROCESSES;
		request->filter.nr_pids = filter->nr_pids;
		memcpy(request->filter.pids, filter->pids, sizeof(filter->pids));
	}
	return input_is_not_output(options);
}
