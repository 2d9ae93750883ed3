/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Puts waiting time where it passed. A source's rows hold whole waits, in the period in which
 * they ended. The rows that leave this stage hold the time that passed in their period:
 *
 * - Each waiter adds a row with its time and no count.
 * - When a wait ends, its row gives up the time before the period. What lay before the
 *   measurement is gone. Amendments give the rest to that row's site, in its own moments, and
 *   take back what the waiter was charged.
 * - A wait whose end the module never reports is counted as it was last seen.
 *
 * A first period of no length lists the waits that were open at the start, and goes no further. A
 * later one adds to the list before it.
 */
#ifndef STAGES_PASSED_TIME_H
#define STAGES_PASSED_TIME_H

#include "capture/stream.h"

/* For one file, or one session on this machine. */
struct capture_sink *passed_time_new(const struct capture *capture, struct capture_sink *next);
void passed_time_free(struct capture_sink *sink);

/*
 * Events show the waits that no list did, but decoding them doubles the time to read a file. Once
 * the stage has seen many, this makes it take no more. Call it between two chunks.
 */
void passed_time_limit_events(struct capture_sink *sink);

/* Add to @kept the sites whose time it may yet take back. Call it between two periods. */
void passed_time_keep_ids(struct capture_sink *sink, struct id_set *kept);

#endif
