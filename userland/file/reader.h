/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A capture file as a source. Every fault in the file is explained on standard error.
 * Subcommands use it through cli/input.h.
 */
#ifndef FILE_READER_H
#define FILE_READER_H

#include "capture/stream.h"

struct reader;

struct reader_info {
	const char *name; /* for messages */
	uint32_t flags; /* CAPTURE_HAS_* */
	int64_t start_wall_ns;
	uint64_t bytes; /* 0 for a pipe */
	bool cut_off; /* known once reader_next() has returned 0 */
};

/* Open @path ("-" is standard input) and check its header. NULL on failure. */
struct reader *reader_open(struct capture *capture, const char *path);
void reader_close(struct reader *reader);
const struct reader_info *reader_info(const struct reader *reader);
/* When the last whole period ends, from a pass over the chunk headers. For a pipe, the start. */
int64_t reader_end_wall_ns(const struct reader *reader);

/*
 * Pass the next chunk to @sink. Returns how many bytes of the file that took, 0 at its
 * end, or a negative errno: the sink's, or -EBADMSG for a fault. A file that was cut off
 * only gets a warning.
 */
long reader_next(struct reader *reader, struct capture_sink *sink);

/* Did the last chunk end with a period? */
bool reader_is_between_periods(const struct reader *reader);

/* Call this after each capture_collect(). */
void reader_forget_ids(struct reader *reader);

#endif
