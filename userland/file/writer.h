/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that writes a capture file: see Documentation/capture-format.rst. */
#ifndef FILE_WRITER_H
#define FILE_WRITER_H

#include <stdio.h>

#include "capture/stream.h"
#include "layout/capture_file.h"

struct writer;

/*
 * @stream stays the caller's, and is flushed at the end of each period. @start_wall_ns is
 * when the measurement starts, on CLOCK_REALTIME. The writer prints nothing: after a
 * failed write, the next period's end and writer_finish() return that negative errno.
 */
struct writer *writer_new(const struct capture *capture, FILE *stream, uint32_t flags,
			  int64_t start_wall_ns);
struct capture_sink *writer_sink(struct writer *writer);

/*
 * The stream is one machine's, whose node comes anew, with a new reading of the wall clock, after
 * each reset of the dictionary. The first one then stands for them all.
 */
void writer_keep_first_node(struct writer *writer);
/* Mark the file as complete, and flush it. */
int writer_finish(struct writer *writer);
uint64_t writer_bytes(const struct writer *writer);
void writer_free(struct writer *writer);

#endif
