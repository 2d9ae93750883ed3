/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of "record --trigger". */
#ifndef CLI_TRIGGER_OPTIONS_H
#define CLI_TRIGGER_OPTIONS_H

#include "cli/command.h"

#define MAX_CONDITIONS 16

/* For a table of struct command_option. */
bool trigger_parse_condition(const char *value);
bool trigger_parse_before(const char *value);
bool trigger_parse_after(const char *value);
bool trigger_parse_hold_off(const char *value);
bool trigger_parse_keep(const char *value);
bool trigger_parse_window_size(const char *value);

/* An interval that is longer than @ns. */
struct interval_condition {
	const char *name; /* NULL for any */
	uint64_t ns;
};

struct trigger_options {
	bool given; /* any of them */
	unsigned int nr_conditions;
	uint64_t wait_ns; /* a longer wait is a hit; UINT64_MAX if none is */
	unsigned int nr_intervals;
	struct interval_condition intervals[MAX_CONDITIONS];
	uint64_t longest_ns; /* of those limits */
	bool on_sigusr2; /* SIGUSR1 always is one */

	uint64_t before_ns;
	uint64_t after_ns;
	uint64_t hold_off_ns;
	unsigned int keep;
	uint64_t window_bytes;
};

const struct trigger_options *trigger_options(void);

#endif
