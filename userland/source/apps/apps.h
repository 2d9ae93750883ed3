/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Applications as a source: it finds their memory, and merges their rings. Trouble with one of
 * them is explained and counted, and is never a failure. The context must have its names.
 */
#ifndef SOURCE_APPS_APPS_H
#define SOURCE_APPS_APPS_H

#include "source/source.h"

/*
 * Follow the filter's pids and tids, or else the command and all that it starts, from the session's
 * start on. With @required, it fails if those pids and tids show no sign of being instrumented.
 */
int apps_source_open(struct source_context *context, bool required);

/*
 * The others read all that the memory holds, as one period. This reads the filter's pids, each of
 * which must be instrumented.
 */
int apps_source_open_processes(struct source_context *context);
/* These read the file @fd, or the request's memory. They return NULL, or why they cannot. */
const char *apps_source_open_file(struct source_context *context, const char *path, int fd);
const char *apps_source_open_memory(struct source_context *context, const char *name);

#endif
