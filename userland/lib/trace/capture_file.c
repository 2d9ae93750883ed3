// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/capture_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "layout/capture_writer.h"

/* A chunk is a zstd frame (RFC 8878) of one raw block, which holds at most this. */
#define BLOCK_BYTES (128U << 10)
#define ZSTD_MAGIC 0xfd2fb528
/* A single segment, whose size follows in four bytes. */
#define ZSTD_DESCRIPTOR 0xa0
#define ZSTD_LAST_RAW_BLOCK 1
#define CRC_POLYNOMIAL 0xedb88320

struct capture_file {
	struct capture_writer writer;
	uint32_t nr_entries[CAPTURE_NR_KINDS];
};

/* The same sum as zlib's crc32(). */
static uint32_t compute_crc32(const void *data, size_t bytes)
{
	const unsigned char *byte = data;
	uint32_t table[256], crc = UINT32_MAX;

	for (uint32_t i = 0; i < 256; i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? CRC_POLYNOMIAL : 0);
	}
	for (; bytes; bytes--)
		crc = table[(crc ^ *byte++) & 0xff] ^ crc >> 8;
	return ~crc;
}

static uint8_t *put_number(uint8_t *to, uint32_t number, int bytes)
{
	for (; bytes; bytes--, number >>= 8)
		*to++ = number;
	return to;
}

static size_t store_raw(struct capture_writer *writer, void *frame, size_t capacity,
			const void *records, size_t bytes)
{
	uint8_t *end = put_number(frame, ZSTD_MAGIC, 4);

	end = put_number(end, ZSTD_DESCRIPTOR, 1);
	end = put_number(end, bytes, 4);
	end = put_number(end, bytes << 3 | ZSTD_LAST_RAW_BLOCK, 3);
	end = mempcpy(end, records, bytes);
	return end - (uint8_t *)frame;
}

int kontend_file_create(const char *path, int64_t start_wall_ns, struct capture_file **file)
{
	struct capture_file *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;
	new->writer = (struct capture_writer){
		.stream = fopen(path, "we"),
		.chunk_bytes = BLOCK_BYTES,
		.compress = store_raw,
		.crc32 = compute_crc32,
	};
	if (!new->writer.stream) {
		err = -errno;
		free(new);
		return err;
	}
	kontend_writer_start(&new->writer, CAPTURE_HAS_EVENTS, start_wall_ns);
	*file = new;
	return 0;
}

void kontend_file_put(struct capture_file *file, enum file_record_type type, const void *body,
		      size_t bytes)
{
	kontend_writer_put(&file->writer, &(struct record_parts){ type, 0, body, bytes, NULL, 0 });
}

uint32_t kontend_file_entry(struct capture_file *file, enum capture_kind kind, const void *entry,
			    size_t bytes)
{
	const struct record_parts parts = {
		FILE_ENTRY + kind, ++file->nr_entries[kind], entry, bytes, NULL, 0
	};

	kontend_writer_put(&file->writer, &parts);
	return parts.id;
}

uint32_t kontend_file_string(struct capture_file *file, const char *text)
{
	struct record_parts parts = {
		.type = FILE_ENTRY + CAPTURE_STRING,
		.body_bytes = sizeof(struct file_list),
		.list = text,
		.list_bytes = text ? strnlen(text, FILE_MAX_STRING_BYTES) : 0,
	};

	if (!parts.list_bytes)
		return 0;
	parts.id = ++file->nr_entries[CAPTURE_STRING];
	kontend_writer_put(&file->writer, &parts);
	return parts.id;
}

int kontend_file_close(struct capture_file *file, const struct capture_period *period,
		       int64_t end_wall_ns)
{
	int err;

	kontend_file_put(file, FILE_PERIOD, period, sizeof(*period));
	file->writer.end_wall_ns = end_wall_ns;
	kontend_file_put(file, FILE_PERIOD_END, NULL, 0);
	kontend_file_put(file, FILE_END, NULL, 0);
	err = kontend_writer_end_chunk(&file->writer);
	if (fclose(file->writer.stream) && !err)
		err = -errno;
	kontend_writer_destroy(&file->writer);
	free(file);
	return err;
}
