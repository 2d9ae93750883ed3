/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that mean the same to every subcommand that takes them. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "stages/filter.h"
#include "analysis/query.h"

#define OPTION_BY (1U << 0)
#define OPTION_SORT (1U << 1)
#define OPTION_ROWS (1U << 2) /* -n */
#define OPTION_PID (1U << 3)
#define OPTION_TID (1U << 4)
#define OPTION_CGROUP (1U << 5)
#define OPTION_CPUS (1U << 6)
#define OPTION_TYPE (1U << 7)
#define OPTION_MIN_WAIT (1U << 8)
#define OPTION_LOCK (1U << 9)
#define OPTION_CALLER (1U << 10)
#define OPTION_SINCE (1U << 11)
#define OPTION_UNTIL (1U << 12)
#define OPTION_DURATION (1U << 13) /* -d */
#define OPTION_COMMAND (1U << 14) /* -- COMMAND */
#define OPTION_DEPTH (1U << 15)
#define OPTION_USER_STACKS (1U << 16)
#define OPTION_TABLE_SIZE (1U << 17)
#define OPTION_RING_SIZE (1U << 18)
#define OPTION_INFER_HOLDERS (1U << 19)
#define OPTION_OUTPUT (1U << 20) /* -o, and --force */
#define OPTION_JSON (1U << 21)
#define OPTION_CSV (1U << 22)
#define OPTION_USER_LOCKS (1U << 23)
#define OPTION_WRAPPER (1U << 24)
#define OPTION_HOLDS (1U << 25)
#define OPTION_FULL (1U << 26)

#define OPTIONS_QUERY (OPTION_BY | OPTION_SORT | OPTION_ROWS)
#define OPTIONS_KERNEL_FILTERS \
	(OPTION_PID | OPTION_TID | OPTION_CGROUP | OPTION_CPUS | OPTION_TYPE | OPTION_MIN_WAIT)
#define OPTIONS_FILTERS (OPTIONS_KERNEL_FILTERS | OPTION_LOCK | OPTION_CALLER | OPTION_WRAPPER)
#define OPTIONS_TIME_RANGE (OPTION_SINCE | OPTION_UNTIL)
#define OPTIONS_STACKS (OPTION_DEPTH | OPTION_USER_STACKS)

/* A parsed command line. The strings point into argv. */
struct options {
	uint32_t given; /* OPTION_* bits; --json and --csv are only here, and never both */
	struct query query; /* its limit is 0 without -n, and with "-n all" */
	struct filter filter; /* every filter, as a capture file needs it */
	const char *since; /* as typed, or NULL */
	const char *until;
	uint64_t duration_ns; /* 0 without -d */
	uint32_t stack_depth; /* these three are 0 for the default */
	uint32_t table_bytes;
	uint32_t ring_bytes;
	const char *output; /* or NULL */
	unsigned int output_flags; /* OUTPUT_FORCE or 0, for output_open() */
	char **operands;
	size_t nr_operands;
	char **command; /* what follows "--", ending in NULL; or NULL */
};

struct command;

/* Its fields are as in struct command_option. */
struct shared_option {
	uint32_t bit;
	char letter;
	const char *name;
	const char *argument;
	const char *help;
	/*
	 * NULL if setting @bit is enough, which happens after this. Returns 0, or -EINVAL after a
	 * message that names @option.
	 */
	int (*parse)(struct options *options, const char *option, const char *value);
	char *(*choices)(const struct command *command);
};

/* Ends with a NULL name. */
extern const struct shared_option shared_options[];

#endif
