/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that puts waits on a Chrome timeline, also those that were only ever seen open. */
#ifndef FORMATS_CHROME_WAITS_H
#define FORMATS_CHROME_WAITS_H

#include "analysis/summary.h"
#include "formats/chrome_events.h"

/* It forwards every item to @next. */
struct capture_sink *chrome_waits_new(struct trace *trace, struct capture_sink *next);
/* Write the waits that got no event. @summary has those that were open at the end. */
void chrome_waits_finish(struct capture_sink *sink, const struct summary *summary);
void chrome_waits_free(struct capture_sink *sink);

#endif
