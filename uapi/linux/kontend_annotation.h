/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The records of instrumented code, alike for modules and applications.
 *
 * Names travel as ids. The kernel has one set of them and each process its own,
 * and an id keeps its meaning as long as its set lasts. Id 0 is no name.
 */
#ifndef _UAPI_LINUX_KONTEND_ANNOTATION_H
#define _UAPI_LINUX_KONTEND_ANNOTATION_H

#include <linux/kontend_record.h>
#include <linux/types.h>

#define KONTEND_MAX_MESSAGE_BYTES 4096
#define KONTEND_MAX_NAME_BYTES 255

#define KONTEND_LEVEL_DEBUG 0
#define KONTEND_LEVEL_INFO 1
#define KONTEND_LEVEL_IMPORTANT 2

/**
 * struct kontend_annotation - the start of each record that instrumented code writes
 * @header: its type says which structure this starts
 * @name: the name's id
 * @pid: the process of @header.tid; 0 in an interrupt
 *
 * KONTEND_RECORD_CALL and KONTEND_RECORD_RETURN hold no more, and name a function.
 */
struct kontend_annotation {
	struct kontend_record header;
	__u32 name;
	__u32 pid;
};

#define KONTEND_MESSAGE_TRUNCATED (1U << 0)

/**
 * struct kontend_message_record - text, or any bytes
 * @annotation: its name is the message's type; none for that of kontend_log()
 * @text_offset: bytes from the record's start to the text, which has no final NUL
 * @text_bytes: at most KONTEND_MAX_MESSAGE_BYTES
 * @flags: KONTEND_MESSAGE_* bits
 */
struct kontend_message_record {
	struct kontend_annotation annotation;
	__u16 text_offset;
	__u16 text_bytes;
	__u32 flags;
};

/**
 * struct kontend_entry_record - two numbers
 * @annotation: its name is the entry's type
 * @key: as the program gave it
 * @data: likewise
 */
struct kontend_entry_record {
	struct kontend_annotation annotation;
	__aligned_u64 key;
	__aligned_u64 data;
};

/**
 * struct kontend_interval_record - a stretch of one thread's time, written once it is over
 * @annotation: the interval's name
 * @length_ns: how long it was
 * @end_ns: its end on the initial time namespace's CLOCK_MONOTONIC; 0 if that is the
 *	record's time
 * @level: a KONTEND_LEVEL_*
 * @reserved: zero
 */
struct kontend_interval_record {
	struct kontend_annotation annotation;
	__aligned_u64 length_ns;
	__aligned_u64 end_ns;
	__u32 level;
	__u32 reserved;
};

/**
 * struct kontend_counter_record - a named counter changed
 * @annotation: the counter's name
 * @value: what it is now
 */
struct kontend_counter_record {
	struct kontend_annotation annotation;
	__s64 value;
};

/**
 * struct kontend_name_record - what an id stands for
 * @header: as for any record of a list
 * @id: never 0
 * @text_offset: bytes from the record's start to the name, which has no final NUL
 * @text_bytes: at most KONTEND_MAX_NAME_BYTES
 */
struct kontend_name_record {
	struct kontend_record header;
	__u32 id;
	__u16 text_offset;
	__u16 text_bytes;
};

#define KONTEND_TIMER_UNLOADED (1U << 0) /* its module has gone, and these figures are final */

/**
 * struct kontend_timer_record - all that a timer has measured
 * @header: its time is when the timer was read
 * @id: tells it from every other timer, also from that of an earlier load of its module
 * @name: the id of its name
 * @description: the id of its description
 * @owner: the id of its module's name
 * @flags: KONTEND_TIMER_* bits
 * @count: measurements
 * @total_ns: their time
 * @min_ns: the shortest
 * @max_ns: the longest
 * @buckets_offset: bytes from the record's start to @nr_buckets 64-bit counts
 * @first_bucket: the bucket that the first count belongs to
 * @nr_buckets: the other buckets are empty
 * @reserved: zero
 */
struct kontend_timer_record {
	struct kontend_record header;
	__aligned_u64 id;
	__u32 name;
	__u32 description;
	__u32 owner;
	__u32 flags;
	__aligned_u64 count;
	__aligned_u64 total_ns;
	__aligned_u64 min_ns;
	__aligned_u64 max_ns;
	__u16 buckets_offset;
	__u8 first_bucket;
	__u8 nr_buckets;
	__u32 reserved;
};

#endif /* _UAPI_LINUX_KONTEND_ANNOTATION_H */
