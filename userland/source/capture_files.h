/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Capture files as a source: what the request's time range and shortest wait keep of each file,
 * the earliest file first, and with nothing twice where they overlap. Times stay on each node's own
 * clock: add its wall_offset_ns to merge them. It shows progress on a terminal.
 */
#ifndef SOURCE_CAPTURE_FILES_H
#define SOURCE_CAPTURE_FILES_H

#include "source/source.h"

/* Returns -EINVAL if the command line is at fault. */
int capture_files_source_open(struct source_context *context);

/* Do both paths lead to one regular file? */
bool is_same_file(const char *left, const char *right);

#endif
