/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary's timers and intervals. Write errors are left in the stream. */
#ifndef FORMATS_TIMERS_H
#define FORMATS_TIMERS_H

#include "analysis/summary.h"
#include "util/json.h"

/* The summaries that instrumented code prints, in the order in which the timers were first seen. */
void timers_write_text(FILE *out, const struct summary *summary);
/* A table with percentiles, the longest total first. */
void timers_write_table(FILE *out, const struct summary *summary);
/* One object, with the member "timers". */
void timers_write_json(FILE *out, const struct summary *summary);

/* The same table, of either @totals's timers or its intervals; all of it if @limit is 0. */
void durations_write_table(FILE *out, const struct annotation_totals *totals,
			   const struct intern *sums, size_t limit);
/* Either of them as the array @key. */
void durations_json(struct json *json, const char *key, const struct annotation_totals *totals,
		    const struct intern *sums);

#endif
