/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a report tells people beside the waits. Write errors are left in the stream. */
#ifndef FORMATS_ANNOTATION_TOTALS_TEXT_H
#define FORMATS_ANNOTATION_TOTALS_TEXT_H

#include <stdio.h>

#include "analysis/summary.h"

/*
 * A section each for the intervals, timers, named counters and sampled counters that there
 * are. With a @limit, sections have that many rows, and only telling sampled counters show.
 */
void activity_write_text(FILE *out, const struct summary *summary, size_t limit);
/* "query lost 3.00 ms to mmap_lock", for the worst few. @summary has charged intervals. */
void activity_write_readings(FILE *out, const struct summary *summary);

#endif
