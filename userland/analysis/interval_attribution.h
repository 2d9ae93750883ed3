/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Charges each wait to the innermost interval of its thread that holds the wait's middle.
 *
 * An interval is reported only when it is over, and perhaps late, so waits are held back.
 * To bound memory, old ones that no interval has claimed are merged with their neighbours
 * from the same site. If an interval then turns out to begin or end inside such a run,
 * the run's waits go to CAPTURE_INTERVAL_UNKNOWN.
 */
#ifndef ANALYSIS_INTERVAL_ATTRIBUTION_H
#define ANALYSIS_INTERVAL_ATTRIBUTION_H

#include "analysis/interval_split.h"

struct charge;

/* It adds the waits to @shares, and passes all but the events to @next. */
struct charge *charge_new(const struct capture *capture, struct shares *shares,
			  struct capture_sink *next);
struct capture_sink *charge_sink(struct charge *charge);
/* No more intervals will come: add the waits that are still held back, and free @charge. */
void charge_finish(struct charge *charge);

#endif
