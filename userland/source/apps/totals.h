/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an application adds up outside its rings: its timers, and all of its lock waits. */
#ifndef SOURCE_APPS_TOTALS_H
#define SOURCE_APPS_TOTALS_H

#include "source/apps/app.h"

/* Leave out all that it has measured so far. */
void totals_skip_history(struct app *app);
/* @wait, which is well-formed, has been read from a ring. */
void totals_count_wait(struct app *app, const struct kontend_wait_record *wait);

/*
 * The totals count a wait only once it is in a ring, or has found none. So of what they hold
 * before a sweep that holds nothing back, whatever has not been read after it is lost.
 */
void totals_before_sweep(struct app *app);
/* Add those waits, as dropped, and the timers that have moved to the pending period. */
void totals_after_sweep(struct app *app);

#endif
