/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary's rows, printed as the options ask. */
#ifndef CLI_SHOW_H
#define CLI_SHOW_H

#include <stdio.h>
#include <sys/types.h>

#include "analysis/summary.h"
#include "cli/options.h"

/* The options' query; without --by, it tells the machines in @summary apart. */
struct query show_query(const struct options *options, const struct summary *summary);
/* The mode for a file of rows: private if they show kernel addresses. */
mode_t show_mode(const struct options *options);
/* Say on standard error what the measurement could not see, if the format cannot. */
void show_notes(const struct summary *summary);

/* Rank @summary as the options ask, and print it as a table, or with --json or --csv. */
void show_summary(FILE *out, const struct summary *summary, const struct options *options,
		  bool histograms);

/* The keys of every table that show_summary() prints. @summary may be empty. */
struct query show_keys(const struct options *options, const struct summary *summary);

#endif
