/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of "record --trigger". */
#ifndef CLI_TRIGGER_OPTIONS_H
#define CLI_TRIGGER_OPTIONS_H

#include "cli/command.h"
#include "trigger/trigger.h"

/* For a table of struct command_option. */
bool trigger_parse_condition(const char *value);
bool trigger_parse_before(const char *value);
bool trigger_parse_after(const char *value);
bool trigger_parse_hold_off(const char *value);
bool trigger_parse_keep(const char *value);
bool trigger_parse_window_size(const char *value);

const struct trigger_options *trigger_options(void);

#endif
