/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A subcommand's command line: its own options, the shared ones, and its operands. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/command.h"

/*
 * @argv[0] is the subcommand's name; the rest is reordered. Returns 0 to run it, 1 if
 * help was asked for, or -EINVAL after a message.
 */
int arguments_parse(struct options *options, const struct command *command, int argc, char **argv);
void arguments_print_help(const struct command *command);

#endif
