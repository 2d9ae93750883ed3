// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/capture_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/trace/system.h"

/* A chunk is a zstd frame (RFC 8878) of one raw block, which holds at most this. */
#define BLOCK_BYTES (128U << 10)
#define ZSTD_MAGIC 0xfd2fb528
/* A single segment, whose size follows in four bytes. */
#define ZSTD_DESCRIPTOR 0xa0
#define ZSTD_LAST_RAW_BLOCK 1
#define FRAME_START_BYTES 12
#define CRC_POLYNOMIAL 0xedb88320

struct capture_file {
	FILE *stream;
	int error;
	uint32_t nr_chunks;
	uint32_t nr_entries[CAPTURE_NR_KINDS];
	int64_t wall_ns;
	uint32_t crc_table[256];
	size_t used;
	char records[BLOCK_BYTES];
};

/* As zlib's crc32(). */
static uint32_t add_to_crc(const struct capture_file *file, uint32_t crc, const void *data,
			   size_t bytes)
{
	const unsigned char *byte = data;

	for (crc = ~crc; bytes; bytes--)
		crc = file->crc_table[(crc ^ *byte++) & 0xff] ^ crc >> 8;
	return ~crc;
}

static void fill_crc_table(uint32_t *table)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? CRC_POLYNOMIAL : 0);
	}
}

static void write_bytes(struct capture_file *file, const void *data, size_t bytes)
{
	if (!file->error && fwrite(data, 1, bytes, file->stream) != bytes)
		file->error = -(errno ?: EIO);
}

static uint8_t *put_number(uint8_t *to, uint32_t number, int bytes)
{
	for (; bytes; bytes--, number >>= 8)
		*to++ = number;
	return to;
}

static void start_frame(uint8_t *frame, uint32_t bytes)
{
	frame = put_number(frame, ZSTD_MAGIC, 4);
	frame = put_number(frame, ZSTD_DESCRIPTOR, 1);
	frame = put_number(frame, bytes, 4);
	put_number(frame, bytes << 3 | ZSTD_LAST_RAW_BLOCK, 3);
}

static void end_chunk(struct capture_file *file)
{
	uint8_t frame[FRAME_START_BYTES] = { 0 };
	struct chunk_header header = {
		.number = file->nr_chunks++,
		.stored_bytes = sizeof(frame) + file->used,
		.raw_bytes = file->used,
		.end_wall_ns = file->wall_ns,
	};

	start_frame(frame, file->used);
	header.stored_crc = add_to_crc(file, 0, frame, sizeof(frame));
	header.stored_crc = add_to_crc(file, header.stored_crc, file->records, file->used);
	memcpy(header.magic, CHUNK_MAGIC, sizeof(header.magic));
	header.crc = add_to_crc(file, 0, &header, offsetof(struct chunk_header, crc));
	write_bytes(file, &header, sizeof(header));
	write_bytes(file, frame, sizeof(frame));
	write_bytes(file, file->records, file->used);
	file->used = 0;
}

int kontend_file_create(const char *path, int64_t start_wall_ns, struct capture_file **file)
{
	struct file_header header = {
		.version = FILE_VERSION,
		.flags = CAPTURE_HAS_EVENTS,
		.start_wall_ns = start_wall_ns,
	};
	struct capture_file *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;
	new->stream = fopen(path, "we");
	if (!new->stream) {
		err = -errno;
		free(new);
		return err;
	}
	new->wall_ns = start_wall_ns;
	fill_crc_table(new->crc_table);
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	header.crc = add_to_crc(new, 0, &header, offsetof(struct file_header, crc));
	write_bytes(new, &header, sizeof(header));
	*file = new;
	return 0;
}

/* Returns the record's body, zeroed. */
static char *add_record(struct capture_file *file, unsigned int type, uint32_t id, size_t bytes)
{
	struct file_record record = { type, round_up(sizeof(record) + bytes, 8), id };
	char *start;

	if (file->used + record.size > BLOCK_BYTES)
		end_chunk(file);
	start = file->records + file->used;
	file->used += record.size;
	memset(start, 0, record.size);
	memcpy(start, &record, sizeof(record));
	return start + sizeof(record);
}

void kontend_file_put(struct capture_file *file, enum file_record_type type, const void *body,
		      size_t bytes)
{
	memcpy(add_record(file, type, 0, bytes), body, bytes);
}

uint32_t kontend_file_entry(struct capture_file *file, enum capture_kind kind, const void *entry,
			    size_t bytes)
{
	uint32_t id = ++file->nr_entries[kind];

	memcpy(add_record(file, FILE_ENTRY + kind, id, bytes), entry, bytes);
	return id;
}

uint32_t kontend_file_string(struct capture_file *file, const char *text)
{
	const size_t gap = round_up(sizeof(struct file_list), 8);
	const struct file_list list = {
		.offset = sizeof(struct file_record) + gap,
		.bytes = text ? strnlen(text, FILE_MAX_STRING_BYTES) : 0,
	};
	uint32_t id;
	char *body;

	if (!list.bytes)
		return 0;
	id = ++file->nr_entries[CAPTURE_STRING];
	body = add_record(file, FILE_ENTRY + CAPTURE_STRING, id, gap + list.bytes);
	memcpy(body, &list, sizeof(list));
	memcpy(body + gap, text, list.bytes);
	return id;
}

int kontend_file_close(struct capture_file *file, const struct capture_period *period,
		       int64_t end_wall_ns)
{
	int err;

	kontend_file_put(file, FILE_PERIOD, period, sizeof(*period));
	file->wall_ns = end_wall_ns;
	add_record(file, FILE_PERIOD_END, 0, 0);
	add_record(file, FILE_END, 0, 0);
	end_chunk(file);
	err = fclose(file->stream) && !file->error ? -errno : file->error;
	free(file);
	return err;
}
