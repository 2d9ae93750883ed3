/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that puts intervals, calls, messages and counters on a Chrome timeline. */
#ifndef FORMATS_CHROME_ANNOTATIONS_H
#define FORMATS_CHROME_ANNOTATIONS_H

#include "capture/stream.h"
#include "formats/chrome_events.h"

/* It takes annotations and samples, and forwards all else to @next. */
struct capture_sink *chrome_annotations_new(struct trace *trace, struct capture_sink *next);
/* Write the calls that never returned. */
void chrome_annotations_finish(struct capture_sink *sink);
void chrome_annotations_free(struct capture_sink *sink);

#endif
