/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of the subcommands that sample counters. */
#ifndef CLI_COUNTER_OPTIONS_H
#define CLI_COUNTER_OPTIONS_H

#include "cli/command.h"
#include "source/request.h"

/* For the common_options of a struct command. */
extern const struct command_option counter_option_table[];

/* The first of them that was given, such as "--watch"; or NULL. */
const char *counter_option_given(void);
/* What the options ask for. The result stays valid. */
const struct counters_options *counter_options(void);

/* Add "12,34" to @list, or explain what is wrong with @option and return false. */
bool counter_parse_tids(const char *option, const char *value, struct tid_list *list);

#endif
