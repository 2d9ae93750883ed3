// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/file_or_pid.h"

#include "cli/input.h"
#include "source/apps/snapshot.h"
#include "util/message.h"

bool file_or_pid_check(const struct options *options)
{
	if (options->nr_operands > 1)
		message("unexpected '%s'; name one file at a time", options->operands[1]);
	else if (options->nr_operands && options->filter.nr_pids)
		message("a file and -p exclude each other; choose one");
	else
		return input_is_not_output(options);
	return false;
}

bool file_or_pid_given(const struct options *options)
{
	return options->nr_operands || options->filter.nr_pids;
}

int file_or_pid_read(const struct options *options, struct capture *capture,
		     struct capture_sink *sink)
{
	struct input input = { .paths = options->operands, .nr_paths = 1 };

	if (!options->nr_operands)
		return snapshot_processes(capture, options->filter.pids, options->filter.nr_pids,
					  sink);
	return input_read(&input, capture, sink);
}
