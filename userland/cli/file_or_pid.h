/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source of the subcommands that take "[FILE | -p PID]". */
#ifndef CLI_FILE_OR_PID_H
#define CLI_FILE_OR_PID_H

#include "cli/options.h"

#define FILE_OR_PID_OPERANDS "[FILE | -p PID]"

/* False, after a message, if the options name too much. */
bool file_or_pid_check(const struct options *options);
/* Do they name a file or a process, rather than the kernel? */
bool file_or_pid_given(const struct options *options);
/*
 * Pass to @sink the ring file, the capture or the processes' memory that they name, unfiltered.
 * Returns 0, or a negative errno that has been explained unless it is the sink's.
 */
int file_or_pid_read(const struct options *options, struct capture *capture,
		     struct capture_sink *sink);

#endif
