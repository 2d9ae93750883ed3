/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Spinlocks record no owner. But a thread that wins a contended lock while another
 * is spinning on it is the one that the other waits for, and both leave events.
 */
#ifndef STAGES_INFER_HOLDER_H
#define STAGES_INFER_HOLDER_H

#include "capture/stream.h"

/*
 * A sink that emits everything to @next, with CAPTURE_HOLDER_INFERRED holders
 * in the spinlock events that allow it. Those waits are also split off their rows,
 * so sums stay as they were. It needs events, and rows that merge neither tasks
 * nor instances. @capture and @next must outlive it.
 */
struct capture_sink *infer_holder_new(struct capture *capture, struct capture_sink *next);
/* Add the ids that it holds between two periods to @kept. */
void infer_holder_keep_ids(struct capture_sink *sink, struct id_set *kept);

/* Takes what infer_holder_new() returned, or NULL. */
void infer_holder_free(struct capture_sink *sink);

#endif
