/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a measurement found in all, and what it could not see. Texts returned as "char *"
 * are the caller's to free, and are not yet escaped.
 */
#ifndef FORMATS_HEADLINE_H
#define FORMATS_HEADLINE_H

#include "analysis/summary.h"

/* "10.0 s on 8 CPUs: 1.94 s spinning (2.4% of CPU time), 6.10 s blocked, nothing dropped" */
char *headline_text(const struct summary *summary);
/* "From 2026-01-02 03:02:00 CET to 2026-01-02 03:04:00 CET" */
char *headline_range(const struct summary *summary);
/* When the holders behind spinning were watched for; NULL if no lock had enough of it. */
char *headline_spin_watch(const struct summary *summary);
/* The @index'th line on what fired a trigger, and when; NULL after the last. */
char *headline_hit(const struct summary *summary, size_t index);
/*
 * The longest unfinished wait for a lock, if that is cause for alarm; else NULL. A busy lock has young
 * waiters at any moment.
 */
const struct capture_waiter *stuck_waiter(const struct summary *summary);
/* What it means that nobody was seen waiting; NULL if somebody was. */
const char *headline_verdict(const struct summary *summary);
/* The @index'th sentence on what the measurement could not see; NULL after the last. */
const char *headline_note(const struct summary *summary, unsigned int index);
/* The same for KONTEND_BLIND_* and CAPTURE_BLIND_* bits alone. */
const char *blind_note(uint32_t blind, unsigned int index);
/* For a format's comments: the headline, each note, each unfinished wait, and then NULL. */
char *summary_remark(const struct summary *summary, size_t index);

#endif
