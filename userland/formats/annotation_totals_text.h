/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a report tells people beside the waits. Write errors are left in the stream. */
#ifndef FORMATS_ANNOTATION_TOTALS_TEXT_H
#define FORMATS_ANNOTATION_TOTALS_TEXT_H

#include <stdio.h>

#include "analysis/summary.h"

/*
 * A section each for the intervals, timers, named counters and sampled counters that there
 * are. With a @limit, a section has at most that many rows, and only the sampled counters
 * that counter_is_telling() picks are shown.
 */
void annotation_totals_write_text(FILE *out, const struct summary *summary, size_t limit);
/* "query lost 3.00 ms to mmap_lock", for the worst few. @summary is split by interval. */
void interval_waits_write_text(FILE *out, const struct summary *summary);

#endif
