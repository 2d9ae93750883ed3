/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Attributes each wait to the innermost interval of its thread that holds the wait's middle, and
 * to the innermost one that its holder was in for at least half of it.
 *
 * An interval is reported only when it is over, and perhaps late, so waits are held back.
 * To bound memory, old waits that have no interval yet are merged with their neighbours
 * from the same site. If an interval then turns out to begin or end inside such a run,
 * the run's waits go to CAPTURE_INTERVAL_UNKNOWN.
 */
#ifndef ANALYSIS_INTERVAL_ATTRIBUTION_H
#define ANALYSIS_INTERVAL_ATTRIBUTION_H

#include "analysis/interval_split.h"

struct attribution;

/* A stage that adds the waits to @split, and forwards all other items to @next. */
struct attribution *attribution_new(const struct capture *capture, struct interval_split *split,
				    struct capture_sink *next);
/* Events are costly to read, so take only some until the stream has shown an interval. */
void attribution_spare_events(struct attribution *attribution);
struct capture_sink *attribution_sink(struct attribution *attribution);
/*
 * Let the held waits and the split follow their rows. The waits of rows that were merged are held
 * no longer, so their intervals are unknown unless they have come.
 */
void attribution_move(struct attribution *attribution, const struct row_moves *moves);

/* The stream is over, and @waiter is still open. Its time so far is attributed too. */
void attribution_add_unfinished(struct attribution *attribution,
				const struct capture_waiter *waiter);
/* No more intervals will come: add the waits that are still held back, and free @attribution. */
void attribution_finish(struct attribution *attribution);

#endif
