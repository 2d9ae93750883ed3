/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that prints a line for each wait, annotation and loss as it comes. */
#ifndef FORMATS_EVENT_LINES_H
#define FORMATS_EVENT_LINES_H

#include <stdio.h>

#include "capture/stream.h"

#define EVENT_LINES_JSON (1U << 0) /* JSON Lines, which always have stacks */
#define EVENT_LINES_STACKS (1U << 1) /* in text, the stack under each wait */
/* The columns are time, thread, sequence, type and body. Annotations bring their depth. */
#define EVENT_LINES_DUMP (1U << 2)

/*
 * It flushes @out at the end of each period, and prints open waits as unfinished. When a
 * write fails, it stops the source with a negative errno and prints no message.
 */
struct capture_sink *event_lines_new(const struct capture *capture, FILE *out, unsigned int flags);
void event_lines_free(struct capture_sink *sink);

#endif
