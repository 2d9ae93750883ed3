/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A comparison, for people and for programs. Write errors are left in the stream. */
#ifndef FORMATS_DIFF_H
#define FORMATS_DIFF_H

#include <stdio.h>

#include "analysis/comparison.h"
#include "util/units.h"

/* The query's limit applies to what got worse and to what got better, each. */
void diff_write_table(FILE *out, const struct comparison *comparison);
void diff_write_json(FILE *out, const struct comparison *comparison);

/* "55.0 ms", from nanoseconds that need not be whole. */
struct unit_text rate_text(double ns);
/* "+12%", "-0.4%", "new", "gone" */
struct unit_text growth_text(double before, double after);

#endif
