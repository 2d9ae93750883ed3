/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes a capture file's header, and packs its records into chunks. It needs only libc, since
 * the library saves profilers with it. Its user supplies the compression and the checksum.
 */
#ifndef LAYOUT_CAPTURE_WRITER_H
#define LAYOUT_CAPTURE_WRITER_H

#include <stdio.h>

#include "layout/capture_file.h"

#pragma GCC visibility push(hidden)

/* With a @list, which may be empty, the body starts with a struct file_list to be filled in. */
struct record_parts {
	uint16_t type; /* enum file_record_type */
	uint32_t id;
	const void *body; /* NULL for zeros */
	size_t body_bytes;
	const void *list;
	size_t list_bytes;
};

size_t kontend_record_bytes(const struct record_parts *parts);
/* Lay the record out in the kontend_record_bytes() at @to. */
void kontend_record_pack(void *to, const struct record_parts *parts);

/* It remembers its first error, and writes nothing after it. Set the first four members. */
struct capture_writer {
	FILE *stream;
	size_t chunk_bytes; /* of records, at most CHUNK_MAX_RAW_BYTES */
	/* Make one zstd frame of @bytes of @records. Returns its size, or 0 for lack of memory. */
	size_t (*compress)(struct capture_writer *writer, void *frame, size_t capacity,
			   const void *records, size_t bytes);
	uint32_t (*crc32)(const void *data, size_t bytes);

	int error;
	uint64_t written_bytes;
	int64_t end_wall_ns; /* the user raises it to the end of each period */
	/* private: */
	uint32_t nr_chunks;
	size_t used;
	uint8_t *records;
	uint8_t *chunk;
};

void kontend_writer_start(struct capture_writer *writer, uint32_t flags, int64_t start_wall_ns);
void kontend_writer_destroy(struct capture_writer *writer);
/* These two return the writer's error. The second flushes the stream. */
int kontend_writer_put(struct capture_writer *writer, const struct record_parts *parts);
int kontend_writer_end_chunk(struct capture_writer *writer);

#pragma GCC visibility pop

#endif
