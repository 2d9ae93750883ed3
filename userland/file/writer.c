// SPDX-License-Identifier: GPL-2.0-or-later
#include "file/writer.h"

#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

#include "file/encoder.h"
#include "util/alloc.h"

/* The recorder shares the machine that it measures. */
#define COMPRESSION_LEVEL 1

/* A stage in front of the encoder, which ends a chunk with each period. */
struct writer {
	struct capture_sink sink;
	const struct capture *capture;
	uint32_t generation;
	bool keeps_first_node;
	int64_t wall_offset_ns; /* of the latest period's node, as the file has it */
	struct encoder encoder;
	struct capture_writer file;
	ZSTD_CCtx *zstd;
};

static size_t compress_chunk(struct capture_writer *file, void *frame, size_t capacity,
			     const void *records, size_t bytes)
{
	ZSTD_CCtx *zstd = container_of(file, struct writer, file)->zstd;
	size_t size;

	if (!zstd)
		return 0;
	size = ZSTD_compressCCtx(zstd, frame, capacity, records, bytes, COMPRESSION_LEVEL);
	return ZSTD_isError(size) ? 0 : size;
}

static uint32_t compute_crc32(const void *data, size_t bytes)
{
	return crc32(0, data, bytes);
}

static int put_record(struct encoder *encoder, const struct record_parts *parts)
{
	struct writer *writer = container_of(encoder, struct writer, encoder);

	/* The encoder writes each entry again after a reset, so readers can forget theirs too. */
	if (capture_was_reset(writer->capture, &writer->generation))
		kontend_writer_put(&writer->file, &(struct record_parts){ .type = FILE_FORGET });
	return kontend_writer_put(&writer->file, parts);
}

static int write_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct writer *writer = container_of(sink, struct writer, sink);
	int64_t end;

	if (!encoder_has_fixed_node(&writer->encoder))
		writer->wall_offset_ns =
			capture_node(writer->capture, period->node)->wall_offset_ns;
	if (writer->keeps_first_node)
		encoder_fix_node(&writer->encoder, period->node);
	end = period->end_ns + writer->wall_offset_ns;
	writer->file.end_wall_ns = MAX(writer->file.end_wall_ns, end);
	return sink_period(sink->next, period);
}

static int end_chunk_with(struct writer *writer, enum file_record_type type)
{
	encoder_put_empty(&writer->encoder, type);
	return kontend_writer_end_chunk(&writer->file);
}

static int write_period_end(struct capture_sink *sink)
{
	return end_chunk_with(container_of(sink, struct writer, sink), FILE_PERIOD_END);
}

struct writer *writer_new(const struct capture *capture, FILE *stream, uint32_t flags,
			  int64_t start_wall_ns)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->sink = (struct capture_sink){
		.next = &writer->encoder.sink,
		.period = write_period,
		.period_end = write_period_end,
	};
	writer->capture = capture;
	writer->generation = capture_generation(capture);
	writer->zstd = ZSTD_createCCtx();
	writer->file = (struct capture_writer){
		.stream = stream,
		.chunk_bytes = CHUNK_MAX_RAW_BYTES,
		.compress = compress_chunk,
		.crc32 = compute_crc32,
	};
	encoder_init(&writer->encoder, capture, put_record);
	kontend_writer_start(&writer->file, flags, start_wall_ns);
	return writer;
}

struct capture_sink *writer_sink(struct writer *writer)
{
	return &writer->sink;
}

void writer_keep_first_node(struct writer *writer)
{
	writer->keeps_first_node = true;
}

int writer_finish(struct writer *writer)
{
	return end_chunk_with(writer, FILE_END);
}

uint64_t writer_bytes(const struct writer *writer)
{
	return writer->file.written_bytes;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	encoder_destroy(&writer->encoder);
	kontend_writer_destroy(&writer->file);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}
