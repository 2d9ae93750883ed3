/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that an application's memory holds at one moment, as a source of one period: its
 * timers and, if the sink takes marks or rows, its events, oldest first, and rows of its
 * waits. It needs no device. Every failure but the sink's is explained first.
 */
#ifndef SOURCE_APPS_SNAPSHOT_H
#define SOURCE_APPS_SNAPSHOT_H

#include "capture/stream.h"

/* Is @path a file from KONTEND_RING? False if it cannot be read. */
bool snapshot_is_ring_file(const char *path);

int snapshot_file(struct capture *capture, const char *path, struct capture_sink *sink);
/* @memory is aligned to 8 bytes. */
int snapshot_memory(struct capture *capture, const void *memory, size_t bytes,
		    struct capture_sink *sink);
/* At most KONTEND_MAX_FILTER_IDS of them, each of which must be instrumented. */
int snapshot_processes(struct capture *capture, const uint32_t *pids, uint32_t nr_pids,
		       struct capture_sink *sink);

#endif
