/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of the subcommands that sample counters. */
#ifndef CLI_COUNTER_OPTIONS_H
#define CLI_COUNTER_OPTIONS_H

#include "cli/command.h"
#include "live/counters/counters.h"

/* Entries for a table of struct command_option. */
/* clang-format off */
#define COUNTER_OPTIONS \
	{ "sample-period", 0, "TIME", "sample counters this often (default 50ms)", \
	  counter_parse_period }, \
	{ "expensive-period", 0, "TIME", "mappings and malloc this often (default 1s)", \
	  counter_parse_expensive_period }, \
	{ "fast-period", 0, "TIME", "the high-frequency period (default 7ms, from 1ms)", \
	  counter_parse_fast_period }, \
	{ "high-frequency", 0, NULL, "start in high-frequency mode", \
	  counter_parse_high_frequency }, \
	{ "watch", 0, "TID,...", "sample these threads at high frequency", \
	  counter_parse_watch }, \
	{ "all-threads", 0, NULL, "sample every thread, not only the target's", \
	  counter_parse_all_threads }
/* clang-format on */

bool counter_parse_period(const char *value);
bool counter_parse_expensive_period(const char *value);
bool counter_parse_fast_period(const char *value);
bool counter_parse_high_frequency(const char *value);
bool counter_parse_watch(const char *value);
bool counter_parse_all_threads(const char *value);

/* The first of them that was given, such as "--watch"; or NULL. */
const char *counter_option_given(void);
/* What they ask for. It lasts. */
const struct counters_options *counter_options(const struct options *options);

/* Add "12,34" to @list, or explain what is wrong with @option and return false. */
bool counter_parse_tids(const char *option, const char *value, struct tid_list *list);

#endif
