/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that a subcommand's operands name: captures, or one ring file. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "analysis/summary.h"
#include "cli/options.h"
#include "source/session.h"

struct input {
	char *const *paths; /* "-" is standard input */
	size_t nr_paths;
	const struct filter *filter;
	const char *since; /* as typed, or NULL */
	const char *until;
	bool infer_holders;
	struct capture_sink *stage; /* input_summarize() puts this before the summary; or NULL */
	/* If this is set, input_summarize() may merge rows that none of its keys tells apart. */
	const struct query *shown;
	bool shows_code_addresses;
	bool keeps_all; /* --full: it may not, after all */
	/* Set by input_read(): was any of the files recorded with events? */
	bool has_events;
	bool cut_off; /* likewise: did any stop before its end? */
	struct overlaps overlaps; /* set by input_read() too */
};

/* The operands, filters, time range, --infer-holders and --full of @options, which must outlive it. */
struct input input_from_options(const struct options *options);
/* False, after a message, if -o names one of the operands. */
bool input_is_not_output(const struct options *options);

/*
 * Emit what the filter and time range keep of each file to @sink, the earliest file first.
 * Times stay on each node's own clock: add its wall_offset_ns to merge them. Shows progress
 * on a terminal. Returns 0, or a negative errno that has been explained unless it is the
 * sink's: -EINVAL if the command line is at fault.
 */
int input_read(struct input *input, struct capture *capture, struct capture_sink *sink);
/* The same into an empty @summary of @capture, made ready for a ranking by @query. */
int input_summarize(struct input *input, struct capture *capture, struct summary *summary,
		    const struct query *query);
/* The exit status for what input_read() returned. */
int input_exit_status(int error);

#define FILE_OR_PID_OPERANDS "[FILE | -p PID]"

/*
 * Point @request at the file or the processes that @options name, and leave it alone if they name
 * neither. False, after a message, if they name too much.
 */
bool input_choose_origin(const struct options *options, struct request *request);

#endif
