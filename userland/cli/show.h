/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef CLI_SHOW_H
#define CLI_SHOW_H

#include <stdio.h>

#include "cli/options.h"

/* Rank @summary as the options ask, and print it as a table, or with --json or --csv. */
void show_summary(FILE *out, const struct summary *summary, const struct options *options,
		  bool histograms);

#endif
