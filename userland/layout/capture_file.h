/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The layout of a capture file, which Documentation/capture-format.rst describes.
 * It is permanent: a record may only grow at its end. The library saves profilers in it,
 * so this header and those that it includes need only libc.
 */
#ifndef LAYOUT_CAPTURE_FILE_H
#define LAYOUT_CAPTURE_FILE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

#include "layout/capture_items.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "capture files are little-endian");

#define FILE_MAGIC "\x89KONTEND"
#define FILE_VERSION 1
#define CHUNK_MAGIC "CHNK"

#define CHUNK_MAX_RAW_BYTES (1U << 20)
#define CHUNK_MAX_STORED_BYTES (CHUNK_MAX_RAW_BYTES + (64U << 10))
#define FILE_MAX_STRING_BYTES 4096
#define FILE_MAX_STACK_FRAMES 256
#define FILE_MAX_LOCK_TYPES 32
/* With these, no sum or difference of two times overflows. */
#define FILE_MAX_TIME_NS (1LL << 60)
#define FILE_MAX_WALL_NS (1LL << 62)

static inline bool file_can_hold_wall_offset(int64_t ns)
{
	return ns > -FILE_MAX_TIME_NS && ns < FILE_MAX_WALL_NS;
}

/* In a header's flags: every wait that the rows count is also an event, or counted in a loss. */
#define CAPTURE_HAS_EVENTS (1U << 0)
/* A trigger saved it soon after another, so it is not the onset of an incident. */
#define CAPTURE_FOLLOW_UP (1U << 1)
/* A trigger saved it on request, and it holds no hit. */
#define CAPTURE_REQUESTED (1U << 2)

/* The same in every version. */
struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t flags;
	int64_t start_wall_ns;
	uint32_t reserved;
	uint32_t crc; /* of the fields above */
};

/* Followed by one zstd frame, which holds whole records. */
struct chunk_header {
	char magic[4];
	uint32_t number;
	uint32_t stored_bytes;
	uint32_t raw_bytes;
	int64_t end_wall_ns; /* of the latest period so far */
	uint32_t stored_crc;
	uint32_t crc; /* of the fields above */
};

/* The bytes of a file's or a chunk's header that its CRC covers. */
#define HEADER_CRC_BYTES(header) offsetof(typeof(*(header)), crc)
/* That CRC, for code that has zlib. */
#define HEADER_CRC(header) crc32(0, (const Bytef *)(header), HEADER_CRC_BYTES(header))

enum file_record_type {
	/* Plus an enum capture_kind. Strings and stacks are lists, the rest structures. */
	FILE_ENTRY = 0x4000,
	FILE_PERIOD = 0x4100, /* struct capture_period */
	FILE_ROW, /* struct file_row */
	FILE_WAITER, /* struct capture_waiter */
	FILE_PERIOD_END,
	FILE_WAITS, /* struct file_waits */
	FILE_LOSS, /* struct capture_loss */
	FILE_END,
	FILE_ANNOTATION, /* struct file_annotation */
	FILE_TIMER, /* struct file_timer */
	FILE_COUNTER, /* struct capture_counter */
	FILE_SAMPLE, /* struct capture_sample */
	FILE_HOLD, /* struct file_row, whose @failed counts the lower bounds */
	FILE_FORGET, /* no later record refers to an earlier entry, other than a node */
};

/* Starts as struct kontend_record does. The body that the type names follows. */
struct file_record {
	uint16_t type;
	uint16_t size;
	uint32_t id; /* of a dictionary entry; else 0 */
};

/* The variable part of a record, which comes first in any body that has one. */
struct file_list {
	uint16_t offset; /* from the record's start, a multiple of 8 */
	uint16_t bytes;
};

struct file_row {
	struct file_list buckets;
	uint32_t first_bucket;
	uint32_t site;
	uint32_t cpu;
	uint64_t count;
	uint64_t failed;
	uint64_t wait_ns;
	uint64_t spin_ns;
	uint64_t min_ns;
	uint64_t max_ns;
};

/* Each event is @nr_fields varints: see file/wait_codec.h. */
struct file_waits {
	struct file_list varints;
	uint16_t nr_events;
	uint16_t nr_fields;
};

struct file_annotation {
	struct file_list text; /* of a message; else empty */
	uint32_t node;
	uint32_t task;
	uint32_t cpu;
	uint32_t name;
	uint8_t kind;
	uint8_t flags;
	uint8_t context;
	uint8_t level;
	uint64_t time_ns;
	uint64_t seq;
	uint64_t values[2]; /* key and data; start and end; a counter's value and 0; else 0 */
};

struct file_timer {
	struct file_list buckets; /* 64 bits each */
	uint32_t first_bucket;
	uint32_t node;
	uint32_t task;
	uint32_t owner;
	uint32_t name;
	uint32_t description;
	uint32_t reserved;
	uint64_t count;
	uint64_t total_ns;
	uint64_t min_ns;
	uint64_t max_ns;
};

/* A site's record ends before its interval. */
#define FILE_SITE_BYTES offsetof(struct capture_site, interval)

/* The shortest body of each structure in layout/capture_items.h. */
#define FILE_MIN_NODE_BYTES 32
#define FILE_MIN_FRAME_BYTES 24
#define FILE_MIN_LOCK_BYTES 16
#define FILE_MIN_TASK_BYTES 24
#define FILE_MIN_SITE_BYTES 24
#define FILE_MIN_PERIOD_BYTES 56
#define FILE_MIN_WAITER_BYTES 40
#define FILE_MIN_LOSS_BYTES 32
#define FILE_MIN_COUNTER_BYTES 16
#define FILE_MIN_SAMPLE_BYTES 40

#define ASSERT_FIELD_ENDS_AT(type, field, bytes)                                     \
	static_assert(offsetof(struct capture_##type, field) +                       \
				      sizeof(((struct capture_##type *)0)->field) == \
			      (bytes),                                               \
		      "a stored structure may only grow at its end")

ASSERT_FIELD_ENDS_AT(node, command, FILE_MIN_NODE_BYTES);
ASSERT_FIELD_ENDS_AT(node, is_worker, 52);
ASSERT_FIELD_ENDS_AT(frame, user, FILE_MIN_FRAME_BYTES);
ASSERT_FIELD_ENDS_AT(lock, named_by, FILE_MIN_LOCK_BYTES);
ASSERT_FIELD_ENDS_AT(task, pod, FILE_MIN_TASK_BYTES);
ASSERT_FIELD_ENDS_AT(site, holder_state, FILE_MIN_SITE_BYTES - 1);
ASSERT_FIELD_ENDS_AT(period, missed, FILE_MIN_PERIOD_BYTES);
ASSERT_FIELD_ENDS_AT(waiter, elapsed_ns, FILE_MIN_WAITER_BYTES);
ASSERT_FIELD_ENDS_AT(loss, task, FILE_MIN_LOSS_BYTES);
ASSERT_FIELD_ENDS_AT(counter, cumulative, FILE_MIN_COUNTER_BYTES - 1);
ASSERT_FIELD_ENDS_AT(sample, value, FILE_MIN_SAMPLE_BYTES);

#endif
