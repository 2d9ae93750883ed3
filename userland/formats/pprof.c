// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/pprof.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "formats/table_cells.h"
#include "formats/headline.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/varint.h"

/* Field numbers, from pprof's profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_STR = 2,
	MAPPING_ID = 1,
	MAPPING_FILENAME = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION_ID = 1,
	LINE_LINE = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILENAME = 4,
};

#define KERNEL_OBJECT "[kernel]"
#define WIRE_VARINT 0
#define WIRE_BYTES 2

/* One encoded Protocol Buffers message. An all-zero one is empty. */
struct protobuf {
	unsigned char *bytes;
	size_t size;
	size_t capacity;
};

static void protobuf_append(struct protobuf *message, const void *bytes, size_t size)
{
	if (!size)
		return;
	message->bytes = xgrow(message->bytes, &message->capacity, message->size + size, 1);
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

/* Add a number with no tag, as in a packed list. */
static void protobuf_varint(struct protobuf *message, uint64_t value)
{
	uint8_t bytes[VARINT_MAX_BYTES];
	size_t size = varint_write(bytes, value) - bytes;

	protobuf_append(message, bytes, size);
}

static void protobuf_uint(struct protobuf *message, unsigned int field, uint64_t value)
{
	protobuf_varint(message, field << 3 | WIRE_VARINT);
	protobuf_varint(message, value);
}

static void protobuf_bytes(struct protobuf *message, unsigned int field, const void *bytes,
			   size_t size)
{
	protobuf_varint(message, field << 3 | WIRE_BYTES);
	protobuf_varint(message, size);
	protobuf_append(message, bytes, size);
}

static void protobuf_clear(struct protobuf *message)
{
	free(message->bytes);
	*message = (struct protobuf){ 0 };
}

/* Add @inner as a field, and clear it. */
static void protobuf_move(struct protobuf *message, unsigned int field, struct protobuf *inner)
{
	protobuf_bytes(message, field, inner->bytes, inner->size);
	protobuf_clear(inner);
}

/*
 * Each string, mapping and location is encoded when it is first used. Locations have no
 * address, so there is one for each line of a function.
 */
struct profile {
	const struct capture *capture;
	struct protobuf message;
	struct intern strings;
	struct intern mappings;
	struct intern functions;
	struct intern locations;
};

/* pprof prints its strings to terminals as they are, so they get a terminal's escaping. */
static uint32_t add_string(struct profile *profile, const char *text)
{
	char *escaped = escape_terminal(text);
	uint32_t known = profile->strings.count;
	uint32_t id = intern_add(&profile->strings, escaped, strlen(escaped));

	if (id == known)
		protobuf_bytes(&profile->message, PROFILE_STRING_TABLE, escaped, strlen(escaped));
	free(escaped);
	return id;
}

static uint32_t add_mapping(struct profile *profile, const char *object)
{
	uint32_t name = add_string(profile, object), known = profile->mappings.count;
	uint32_t id = intern_add(&profile->mappings, &name, sizeof(name)) + 1;
	struct protobuf mapping = { 0 };

	if (id <= known)
		return id;
	protobuf_uint(&mapping, MAPPING_ID, id);
	protobuf_uint(&mapping, MAPPING_FILENAME, name);
	protobuf_uint(&mapping, MAPPING_HAS_FUNCTIONS, 1);
	protobuf_move(&profile->message, PROFILE_MAPPING, &mapping);
	return id;
}

static uint32_t add_function(struct profile *profile, const char *name, const char *file,
			     uint32_t mapping)
{
	uint32_t name_id = add_string(profile, name), known = profile->functions.count;
	const uint32_t key[] = { name_id, add_string(profile, file), mapping };
	uint32_t id = intern_add(&profile->functions, key, sizeof(key)) + 1;
	struct protobuf function = { 0 };

	if (id <= known)
		return id;
	/* With no system name, pprof does not try to simplify the name. */
	protobuf_uint(&function, FUNCTION_ID, id);
	protobuf_uint(&function, FUNCTION_NAME, name_id);
	if (*file)
		protobuf_uint(&function, FUNCTION_FILENAME, key[1]);
	protobuf_move(&profile->message, PROFILE_FUNCTION, &function);
	return id;
}

/* @frame gives all but the name. */
static uint32_t add_location(struct profile *profile, const char *name,
			     const struct capture_frame *frame)
{
	const char *object = frame->user ? LABEL_UNKNOWN : KERNEL_OBJECT;
	struct protobuf location = { 0 }, line = { 0 };
	uint32_t known = profile->locations.count, id;
	struct {
		uint32_t mapping;
		uint32_t function;
		uint32_t line;
	} key = { .line = frame->line };

	if (frame->object)
		object = capture_string(profile->capture, frame->object);
	key.mapping = add_mapping(profile, object);
	key.function = add_function(profile, name, capture_string(profile->capture, frame->file),
				    key.mapping);
	id = intern_add(&profile->locations, &key, sizeof(key)) + 1;
	if (id <= known)
		return id;
	protobuf_uint(&line, LINE_FUNCTION_ID, key.function);
	if (key.line)
		protobuf_uint(&line, LINE_LINE, key.line);
	protobuf_uint(&location, LOCATION_ID, id);
	protobuf_uint(&location, LOCATION_MAPPING_ID, key.mapping);
	protobuf_move(&location, LOCATION_LINE, &line);
	protobuf_move(&profile->message, PROFILE_LOCATION, &location);
	return id;
}

static void add_value_type(struct profile *profile, unsigned int field, const char *type,
			   const char *unit)
{
	struct protobuf value_type = { 0 };

	protobuf_uint(&value_type, VALUE_TYPE_TYPE, add_string(profile, type));
	protobuf_uint(&value_type, VALUE_TYPE_UNIT, add_string(profile, unit));
	protobuf_move(&profile->message, field, &value_type);
}

static void add_label(struct profile *profile, struct protobuf *sample, const char *key,
		      const char *text)
{
	struct protobuf label = { 0 };

	if (!*text)
		return;
	protobuf_uint(&label, LABEL_KEY, add_string(profile, key));
	protobuf_uint(&label, LABEL_STR, add_string(profile, text));
	protobuf_move(sample, SAMPLE_LABEL, &label);
}

static void add_key(struct profile *profile, struct protobuf *sample, enum key key,
		    const char *label, const struct group *group)
{
	struct key_value value = key_value(profile->capture, key, group->site, group->cpu);

	add_label(profile, sample, key_table[key].json_name, label);
	for_each_key_field(field, key)
		add_label(profile, sample, field->name, field->text(profile->capture, value));
}

/* A stack with no frames gets one called @placeholder. Clears @sample. */
static void add_sample(struct profile *profile, struct protobuf *sample, uint32_t stack,
		       const char *placeholder, uint64_t count, uint64_t wait_ns)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(profile->capture, stack, &nr_frames);
	struct protobuf list = { 0 };

	for (size_t i = 0; i < nr_frames; i++) {
		const struct capture_frame *frame = capture_frame(profile->capture, frames[i]);
		char *name = frame_label(profile->capture, frames[i]);

		protobuf_varint(&list, add_location(profile, name, frame));
		free(name);
	}
	if (!nr_frames)
		protobuf_varint(&list, add_location(profile, placeholder,
						    capture_frame(profile->capture, 0)));
	protobuf_move(sample, SAMPLE_LOCATION_ID, &list);
	protobuf_varint(&list, count);
	protobuf_varint(&list, wait_ns);
	protobuf_move(sample, SAMPLE_VALUE, &list);
	protobuf_move(&profile->message, PROFILE_SAMPLE, sample);
}

static void add_group(struct profile *profile, const struct query *query, const struct group *group)
{
	enum key stack = query_has_key(query, KEY_HOLDER_STACK) ? KEY_HOLDER_STACK : KEY_STACK;
	struct protobuf sample = { 0 };

	add_label(profile, &sample, key_name(KEY_TYPE), lock_type_name(group->type));
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (query->keys[i] != stack && !key_has(query->keys[i], KEY_ALWAYS_SHOWN))
			add_key(profile, &sample, query->keys[i], group->labels[i], group);
	}
	add_sample(profile, &sample, key_value(profile->capture, stack, group->site, 0).id,
		   LABEL_UNKNOWN, group->stats.count, group->stats.wait_ns);
}

static void add_header(struct profile *profile, const struct summary *summary)
{
	char *remark;

	add_string(profile, "");
	/* The first mapping is taken for the main program. */
	add_mapping(profile, KERNEL_OBJECT);
	add_value_type(profile, PROFILE_SAMPLE_TYPE, "contentions", "count");
	add_value_type(profile, PROFILE_SAMPLE_TYPE, "delay", "nanoseconds");
	add_value_type(profile, PROFILE_PERIOD_TYPE, "contentions", "count");
	protobuf_uint(&profile->message, PROFILE_PERIOD, 1);
	protobuf_uint(&profile->message, PROFILE_TIME_NANOS, summary->start_wall_ns);
	protobuf_uint(&profile->message, PROFILE_DURATION_NANOS, summary->duration_ns);
	for (size_t i = 0; (remark = summary_remark(summary, i)); i++) {
		protobuf_uint(&profile->message, PROFILE_COMMENT, add_string(profile, remark));
		free(remark);
	}
}

static void *zlib_alloc(void *unused, unsigned int count, unsigned int size)
{
	return xcalloc(count, size);
}

static void zlib_free(void *unused, void *memory)
{
	free(memory);
}

/* With valid arguments and an allocator that never returns NULL, zlib cannot fail. */
static void start_gzip(z_stream *stream)
{
	const int gzip_window_bits = MAX_WBITS + 16;

	*stream = (z_stream){ .zalloc = zlib_alloc, .zfree = zlib_free };
	deflateInit2(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, MAX_MEM_LEVEL,
		     Z_DEFAULT_STRATEGY);
}

/* Write out what @message has so far, and leave it empty. @flush is for deflate(). */
static void write_gzip(FILE *out, z_stream *stream, struct protobuf *message, int flush)
{
	unsigned char buffer[16384];

	stream->next_in = message->bytes;
	stream->avail_in = message->size;
	do {
		stream->next_out = buffer;
		stream->avail_out = sizeof(buffer);
		deflate(stream, flush);
		fwrite(buffer, 1, sizeof(buffer) - stream->avail_out, out);
	} while (!stream->avail_out);
	message->size = 0;
}

void pprof_write(FILE *out, const struct ranking *ranking)
{
	const struct summary_slot *dropped = &ranking->summary->dropped;
	struct profile profile = { .capture = ranking->capture };
	z_stream stream;

	start_gzip(&stream);
	add_header(&profile, ranking->summary);
	for (size_t i = 0; i < ranking->nr_all_groups; i++) {
		add_group(&profile, &ranking->query, &ranking->groups[i]);
		write_gzip(out, &stream, &profile.message, Z_NO_FLUSH);
	}
	if (dropped->count || dropped->wait_ns)
		add_sample(&profile, &(struct protobuf){ 0 }, 0, DROPPED_FRAME, dropped->count,
			   dropped->wait_ns);
	write_gzip(out, &stream, &profile.message, Z_FINISH);
	deflateEnd(&stream);

	protobuf_clear(&profile.message);
	intern_clear(&profile.strings);
	intern_clear(&profile.mappings);
	intern_clear(&profile.functions);
	intern_clear(&profile.locations);
}
