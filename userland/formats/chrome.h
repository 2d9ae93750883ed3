/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that writes a timeline in Chrome's trace format. */
#ifndef FORMATS_CHROME_H
#define FORMATS_CHROME_H

#include <stdio.h>

#include "capture/stream.h"

/* Well within the 256 MiB that Chrome's own viewer can load. */
#define CHROME_USUAL_MAX_BYTES (100U << 20)

/*
 * The trace is held back until the end, and is summarised if its events exceed @max_bytes. With 0 it
 * is written whole, as it comes; a write that fails then stops the source, with no message.
 */
struct capture_sink *chrome_new(struct capture *capture, FILE *out, size_t max_bytes);
/* End the trace with its names, open waits and totals. */
void chrome_finish(struct capture_sink *sink);
/* Say on standard error what the finished trace leaves out, if anything. */
void chrome_explain(struct capture_sink *sink);
void chrome_free(struct capture_sink *sink);

#endif
