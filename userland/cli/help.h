/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A subcommand's help, and the texts that its man page and the completions share with it.
 * The caller frees each text.
 */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/command.h"

/* "kontend report [OPTION...] FILE..." */
char *help_usage(const struct command *command);
/* The whole lines that come before the options; "" if there are none. */
char *help_description(const struct command *command);
/* "-n, --rows N" or "--json" */
char *help_option_title(const struct command_option *option);
/* One or more lines, with no newline after the last. */
char *help_option_text(const struct command *command, const struct command_option *option);

void help_print_overview(void);
void help_print(const struct command *command);

#endif
