// SPDX-License-Identifier: LGPL-2.1-or-later
#include "layout/capture_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Room for a chunk's header, and for a frame that compression made larger than its records. */
#define CHUNK_SLACK_BYTES (CHUNK_MAX_STORED_BYTES - CHUNK_MAX_RAW_BYTES)

static size_t list_offset(const struct record_parts *parts)
{
	return sizeof(struct file_record) + roundup(parts->body_bytes, 8);
}

size_t kontend_record_bytes(const struct record_parts *parts)
{
	return list_offset(parts) + roundup(parts->list_bytes, 8);
}

void kontend_record_pack(void *to, const struct record_parts *parts)
{
	const struct file_record record = { parts->type, kontend_record_bytes(parts), parts->id };
	const struct file_list list = { list_offset(parts), parts->list_bytes };
	uint8_t *start = memset(to, 0, record.size);

	memcpy(start, &record, sizeof(record));
	if (parts->body)
		memcpy(start + sizeof(record), parts->body, parts->body_bytes);
	if (parts->list) {
		memcpy(start + sizeof(record), &list, sizeof(list));
		memcpy(start + list.offset, parts->list, list.bytes);
	}
}

static void write_bytes(struct capture_writer *writer, const void *data, size_t bytes)
{
	errno = 0;
	if (fwrite(data, 1, bytes, writer->stream) == bytes && !fflush(writer->stream))
		writer->written_bytes += bytes;
	else
		writer->error = errno ? -errno : -EIO;
}

void kontend_writer_start(struct capture_writer *writer, uint32_t flags, int64_t start_wall_ns)
{
	struct file_header header = {
		.magic = FILE_MAGIC,
		.version = FILE_VERSION,
		.flags = flags,
		.start_wall_ns = start_wall_ns,
	};

	header.crc = writer->crc32(&header, HEADER_CRC_BYTES(&header));
	writer->end_wall_ns = start_wall_ns;
	writer->records = malloc(writer->chunk_bytes);
	writer->chunk = malloc(writer->chunk_bytes + CHUNK_SLACK_BYTES);
	if (writer->records && writer->chunk)
		write_bytes(writer, &header, sizeof(header));
	else
		writer->error = -ENOMEM;
}

void kontend_writer_destroy(struct capture_writer *writer)
{
	free(writer->records);
	free(writer->chunk);
}

int kontend_writer_end_chunk(struct capture_writer *writer)
{
	struct chunk_header header = {
		.magic = CHUNK_MAGIC,
		.number = writer->nr_chunks++,
		.raw_bytes = writer->used,
		.end_wall_ns = writer->end_wall_ns,
	};
	uint8_t *frame;

	if (writer->error)
		return writer->error;
	frame = writer->chunk + sizeof(header);
	header.stored_bytes = writer->compress(
		writer, frame, writer->chunk_bytes + CHUNK_SLACK_BYTES - sizeof(header),
		writer->records, writer->used);
	writer->used = 0;
	if (!header.stored_bytes) {
		writer->error = -ENOMEM;
		return writer->error;
	}
	header.stored_crc = writer->crc32(frame, header.stored_bytes);
	header.crc = writer->crc32(&header, HEADER_CRC_BYTES(&header));
	memcpy(writer->chunk, &header, sizeof(header));
	write_bytes(writer, writer->chunk, sizeof(header) + header.stored_bytes);
	return writer->error;
}

int kontend_writer_put(struct capture_writer *writer, const struct record_parts *parts)
{
	size_t bytes = kontend_record_bytes(parts);

	if (writer->used + bytes > writer->chunk_bytes)
		kontend_writer_end_chunk(writer);
	if (writer->error)
		return writer->error;
	kontend_record_pack(writer->records + writer->used, parts);
	writer->used += bytes;
	return 0;
}
