/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that writes a timeline in Chrome's trace format, keeping no events in memory. */
#ifndef FORMATS_CHROME_H
#define FORMATS_CHROME_H

#include <stdio.h>

#include "capture/stream.h"

/* When a write fails, it stops the source with a negative errno and prints no message. */
struct capture_sink *chrome_new(const struct capture *capture, FILE *out);
/* End the trace with its names, open waits and totals. */
void chrome_finish(struct capture_sink *sink);
void chrome_free(struct capture_sink *sink);

#endif
