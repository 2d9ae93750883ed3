/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes a capture file with neither zlib nor zstd, by storing its chunks uncompressed. */
#ifndef LIB_TRACE_CAPTURE_FILE_H
#define LIB_TRACE_CAPTURE_FILE_H

#include "layout/capture_file.h"

#pragma GCC visibility push(hidden)

/* It remembers its first error, which closing returns, and ignores all that follows. */
struct capture_file;

int kontend_file_create(const char *path, int64_t start_wall_ns, struct capture_file **file);
void kontend_file_put(struct capture_file *file, enum file_record_type type, const void *body,
		      size_t bytes);
/* These return the new entry's id. NULL and "" are string 0. */
uint32_t kontend_file_entry(struct capture_file *file, enum capture_kind kind, const void *entry,
			    size_t bytes);
uint32_t kontend_file_string(struct capture_file *file, const char *text);
/* Ends it with the period. */
int kontend_file_close(struct capture_file *file, const struct capture_period *period,
		       int64_t end_wall_ns);

#pragma GCC visibility pop

#endif
