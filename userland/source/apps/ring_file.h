/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file that KONTEND_RING named, as a source. Its machine need not be this one. */
#ifndef SOURCE_APPS_RING_FILE_H
#define SOURCE_APPS_RING_FILE_H

#include "source/source.h"

/* False also if @path cannot be read. */
bool is_ring_file(const char *path);

/* These read the request's only path, or its memory. */
int ring_file_source_open(struct source_context *context);
int ring_file_source_open_memory(struct source_context *context);

#endif
