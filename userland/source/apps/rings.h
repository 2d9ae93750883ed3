/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading an application's rings, a sweep at a time. Nothing in them is trusted. */
#ifndef SOURCE_APPS_RINGS_H
#define SOURCE_APPS_RINGS_H

#include "source/apps/app.h"

/* Find what was added to the memory, with at most @room more rings. Not during a sweep. */
void app_update(struct app *app, size_t room);
/* Pass over all that it has recorded so far. */
void app_skip_history(struct app *app);

/* Set each ring's front. */
void app_begin_sweep(struct app *app);
/* Pass on a ring's front, and refill it. */
int app_emit_front(struct app_ring_reader *reader, struct capture_sink *sink);
/* Report, as of @time_ns, what was lost outside the rings' own accounts. */
int app_end_sweep(struct app *app, uint64_t time_ns, struct capture_sink *sink);

#endif
