/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters in words. Texts returned as "char *" are the caller's to free, and not yet escaped. */
#ifndef FORMATS_COUNTER_TEXT_H
#define FORMATS_COUNTER_TEXT_H

#include "analysis/annotation_totals.h"

/* Whether a report with a limit on its rows shows this sampled counter. */
bool counter_is_telling(const struct capture *capture, const struct counter_sum *sum);
/* What the counter counts, in words. One that a program named keeps that name. */
char *counter_title(const struct capture *capture, const struct counter_sum *sum);
/* "1,200 (120/s)" over @duration_ns if it is cumulative, and else "1.2 GiB to 1.5 GiB". */
char *counter_reading(const struct counter_sum *sum, uint64_t duration_ns);
/* A sentence for each reason that counters are absent, and then NULL. Free the array too. */
char **absence_notes(const struct annotation_totals *totals);

#endif
