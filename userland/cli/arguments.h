/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A subcommand's command line: its own options, the shared ones, and its operands. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/command.h"

#define MAX_OPTIONS 64

/*
 * @argv[0] is the subcommand's name; the rest is reordered. Returns 0 to run it, 1 if
 * help was asked for, or -EINVAL after a message.
 */
int arguments_parse(struct options *options, const struct command *command, int argc, char **argv);
/* Copy all options that @command takes, in the order of its help, and return their number. */
size_t arguments_list_options(const struct command *command,
			      struct command_option options[MAX_OPTIONS]);

#endif
