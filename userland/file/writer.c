// SPDX-License-Identifier: GPL-2.0-or-later
#include "file/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <linux/kontend_annotation.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

#include "capture/scale.h"
#include "file/wait_codec.h"
#include "layout/capture_file.h"
#include "util/alloc.h"

/* The recorder shares the machine that it measures. */
#define COMPRESSION_LEVEL 1
#define BATCH_BYTES (32U << 10)

struct writer {
	struct capture_sink sink;
	const struct capture *capture;
	FILE *stream;
	ZSTD_CCtx *zstd;
	int error; /* the first; nothing is written after it */
	uint64_t bytes;
	uint32_t nr_chunks;
	int64_t end_wall_ns;
	uint32_t next_ids[CAPTURE_NR_KINDS]; /* the first entries not yet written */

	/* Events on their way into one record. */
	struct wait_codec codec;
	uint16_t nr_events;
	size_t batch_used;
	uint8_t batch[BATCH_BYTES];

	size_t raw_used;
	uint8_t raw[CHUNK_MAX_RAW_BYTES];
	uint8_t stored[CHUNK_MAX_STORED_BYTES];
};

static void put_bytes(struct writer *writer, const void *bytes, size_t size)
{
	if (writer->error)
		return;
	errno = 0;
	if (fwrite(bytes, 1, size, writer->stream) == size && !fflush(writer->stream))
		writer->bytes += size;
	else
		writer->error = -(errno ?: EIO);
}

static void end_chunk(struct writer *writer)
{
	struct chunk_header header = {
		.magic = CHUNK_MAGIC,
		.number = writer->nr_chunks++,
		.raw_bytes = writer->raw_used,
		.end_wall_ns = writer->end_wall_ns,
	};
	uint8_t *frame = writer->stored + sizeof(header);
	size_t size = ZSTD_compressCCtx(writer->zstd, frame,
					sizeof(writer->stored) - sizeof(header), writer->raw,
					writer->raw_used, COMPRESSION_LEVEL);

	writer->raw_used = 0;
	if (ZSTD_isError(size)) {
		writer->error = writer->error ?: -ENOMEM;
		return;
	}
	header.stored_bytes = size;
	header.stored_crc = crc32(0, frame, size);
	header.crc = HEADER_CRC(&header);
	memcpy(writer->stored, &header, sizeof(header));
	put_bytes(writer, writer->stored, sizeof(header) + size);
}

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

/* With a @list, which may be empty, @body starts with a struct file_list to be filled in. */
static int put_record(struct writer *writer, uint16_t type, uint32_t id, const void *body,
		      size_t body_bytes, const void *list, size_t list_bytes)
{
	struct file_list place = { sizeof(struct file_record) + padded(body_bytes), list_bytes };
	struct file_record record = { type, place.offset + padded(list_bytes), id };
	uint8_t *start;

	if (writer->raw_used + record.size > sizeof(writer->raw) && !writer->error)
		end_chunk(writer);
	if (writer->error)
		return writer->error;
	start = writer->raw + writer->raw_used;
	writer->raw_used += record.size;
	memset(start, 0, record.size);
	memcpy(start, &record, sizeof(record));
	if (body)
		memcpy(start + sizeof(record), body, body_bytes);
	if (list) {
		memcpy(start + sizeof(record), &place, sizeof(place));
		memcpy(start + place.offset, list, list_bytes);
	}
	return 0;
}

static void put_entry(struct writer *writer, enum capture_kind kind, uint32_t id)
{
	size_t size, limit = kind == CAPTURE_STRING ? FILE_MAX_STRING_BYTES :
						      FILE_MAX_STACK_FRAMES * sizeof(uint32_t);
	const void *entry = capture_entry(writer->capture, kind, id, &size);

	if (kind == CAPTURE_STRING || kind == CAPTURE_STACK)
		put_record(writer, FILE_ENTRY + kind, id, NULL, sizeof(struct file_list), entry,
			   size < limit ? size : limit);
	else
		put_record(writer, FILE_ENTRY + kind, id, entry,
			   kind == CAPTURE_SITE ? FILE_SITE_BYTES : size, NULL, 0);
}

/* Write all that the next record might refer to, and the events that came before it. */
static int catch_up(struct writer *writer)
{
	struct file_waits events = { .nr_events = writer->nr_events, .nr_fields = WAIT_NR_FIELDS };

	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++) {
		while (writer->next_ids[kind] < capture_count(writer->capture, kind))
			put_entry(writer, kind, writer->next_ids[kind]++);
	}
	if (writer->nr_events) {
		put_record(writer, FILE_WAITS, 0, &events, sizeof(events), writer->batch,
			   writer->batch_used);
		writer->codec = (struct wait_codec){ 0 };
		writer->nr_events = 0;
		writer->batch_used = 0;
	}
	return writer->error;
}

static struct writer *writer_of(struct capture_sink *sink)
{
	return container_of(sink, struct writer, sink);
}

static int put_structure(struct writer *writer, uint16_t type, const void *body, size_t size)
{
	return catch_up(writer) ?: put_record(writer, type, 0, body, size, NULL, 0);
}

static int write_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct writer *writer = writer_of(sink);
	uint8_t *end = wait_encode(&writer->codec, writer->batch + writer->batch_used, wait);

	writer->batch_used = end - writer->batch;
	writer->nr_events++;
	if (writer->batch_used + WAIT_MAX_BYTES > sizeof(writer->batch))
		return catch_up(writer);
	return writer->error;
}

static int write_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	return put_structure(writer_of(sink), FILE_LOSS, loss, sizeof(*loss));
}

static int write_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct writer *writer = writer_of(sink);
	int64_t end = period->end_ns + capture_node(writer->capture, period->node)->wall_offset_ns;

	if (end > writer->end_wall_ns)
		writer->end_wall_ns = end;
	return put_structure(writer, FILE_PERIOD, period, sizeof(*period));
}

/* Move the sums of @count of the waits in @rest to @part. */
static void split_off(struct file_row *part, struct file_row *rest, uint64_t count)
{
	double fraction = count < rest->count ? (double)count / rest->count : 1;

	part->count = MIN(count, rest->count);
	part->failed = share_of(rest->failed, fraction);
	part->spin_ns = share_of(rest->spin_ns, fraction);
	part->wait_ns = part->spin_ns + share_of(rest->wait_ns - rest->spin_ns, fraction);
	rest->count -= part->count;
	rest->failed -= part->failed;
	rest->spin_ns -= part->spin_ns;
	rest->wait_ns -= part->wait_ns;
}

/* A stored bucket has 32 bits. A row with a larger one becomes several that add up to it. */
static int write_row(struct capture_sink *sink, const struct capture_row *row)
{
	const struct histogram *histogram = &row->stats.histogram;
	struct writer *writer = writer_of(sink);
	struct file_row rest = {
		.first_bucket = histogram->first,
		.site = row->site,
		.cpu = row->cpu,
		.count = row->stats.count,
		.failed = row->stats.failed,
		.wait_ns = row->stats.wait_ns,
		.spin_ns = row->stats.spin_ns,
		.min_ns = row->stats.min_ns,
		.max_ns = row->stats.max_ns,
	};
	int err = catch_up(writer);
	bool more = true;

	for (uint64_t written = 0; more && !err; written += UINT32_MAX) {
		uint32_t buckets[KONTEND_NR_BUCKETS];
		struct file_row part = rest;
		uint64_t count = 0;

		more = false;
		for (uint32_t i = 0; i < histogram->nr; i++) {
			uint64_t left = histogram->counts[i] - MIN(histogram->counts[i], written);

			buckets[i] = MIN(left, UINT32_MAX);
			count += buckets[i];
			more |= left > UINT32_MAX;
		}
		if (more)
			split_off(&part, &rest, count);
		err = put_record(writer, FILE_ROW, 0, &part, sizeof(part), buckets,
				 histogram->nr * sizeof(*buckets));
	}
	return err;
}

static int write_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	return put_structure(writer_of(sink), FILE_WAITER, waiter, sizeof(*waiter));
}

static int write_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct writer *writer = writer_of(sink);
	struct file_annotation body = {
		.node = annotation->node,
		.task = annotation->task,
		.cpu = annotation->cpu,
		.name = annotation->name,
		.kind = annotation->kind,
		.flags = annotation->flags,
		.context = annotation->context,
		.level = annotation->level,
		.time_ns = annotation->time_ns,
		.seq = annotation->seq,
	};
	const char *text = NULL;
	size_t bytes = 0;

	if (annotation->kind == ANNOTATION_MESSAGE && annotation->message.bytes) {
		text = annotation->message.text;
		bytes = MIN(annotation->message.bytes, KONTEND_MAX_MESSAGE_BYTES);
		body.flags |= bytes < annotation->message.bytes ? ANNOTATION_TRUNCATED : 0;
	} else if (annotation->kind == ANNOTATION_ENTRY) {
		body.values[0] = annotation->entry.key;
		body.values[1] = annotation->entry.data;
	} else if (annotation->kind == ANNOTATION_INTERVAL) {
		body.values[0] = annotation->interval.start_ns;
		body.values[1] = annotation->interval.end_ns;
	} else if (annotation->kind == ANNOTATION_COUNTER) {
		body.values[0] = annotation->value;
	}
	catch_up(writer);
	return put_record(writer, FILE_ANNOTATION, 0, &body, sizeof(body), text, bytes);
}

static int write_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct writer *writer = writer_of(sink);
	struct file_timer body = {
		.first_bucket = timer->stats.histogram.first,
		.node = timer->node,
		.task = timer->task,
		.owner = timer->owner,
		.name = timer->name,
		.description = timer->description,
		.count = timer->stats.count,
		.total_ns = timer->stats.wait_ns,
		.min_ns = timer->stats.min_ns,
		.max_ns = timer->stats.max_ns,
	};

	catch_up(writer);
	return put_record(writer, FILE_TIMER, 0, &body, sizeof(body), timer->stats.histogram.counts,
			  timer->stats.histogram.nr * sizeof(uint64_t));
}

static int write_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	return put_structure(writer_of(sink), FILE_COUNTER, counter, sizeof(*counter));
}

static int write_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	return put_structure(writer_of(sink), FILE_SAMPLE, sample, sizeof(*sample));
}

static int end_chunk_with(struct writer *writer, uint16_t type)
{
	if (!put_structure(writer, type, NULL, 0))
		end_chunk(writer);
	return writer->error;
}

static int write_period_end(struct capture_sink *sink)
{
	return end_chunk_with(writer_of(sink), FILE_PERIOD_END);
}

struct writer *writer_new(const struct capture *capture, FILE *stream, uint32_t flags,
			  int64_t start_wall_ns)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));
	struct file_header header = {
		.magic = FILE_MAGIC,
		.version = FILE_VERSION,
		.flags = flags,
		.start_wall_ns = start_wall_ns,
	};

	writer->sink = (struct capture_sink){
		.wait = write_wait,
		.loss = write_loss,
		.period = write_period,
		.row = write_row,
		.waiter = write_waiter,
		.period_end = write_period_end,
		.annotation = write_annotation,
		.timer = write_timer,
		.counter = write_counter,
		.sample = write_sample,
	};
	writer->capture = capture;
	writer->stream = stream;
	writer->end_wall_ns = start_wall_ns;
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		writer->next_ids[kind] = 1;
	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		writer->error = -ENOMEM;
	header.crc = HEADER_CRC(&header);
	put_bytes(writer, &header, sizeof(header));
	return writer;
}

struct capture_sink *writer_sink(struct writer *writer)
{
	return &writer->sink;
}

int writer_finish(struct writer *writer)
{
	return end_chunk_with(writer, FILE_END);
}

uint64_t writer_bytes(const struct writer *writer)
{
	return writer->bytes;
}

void writer_free(struct writer *writer)
{
	if (writer)
		ZSTD_freeCCtx(writer->zstd);
	free(writer);
}
