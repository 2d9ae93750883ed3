// SPDX-License-Identifier: LGPL-2.1-or-later
/* Writes the records of <linux/kontend_annotation.h>. */
#include "lib/trace/annotations.h"

#include <errno.h>
#include <kontend/trace.h>
#include <string.h>

#include "lib/trace/internal.h"
#include "lib/trace/malloc_stats.h"
#include "lib/trace/writer.h"

#define ANNOTATION_WORDS (sizeof(struct kontend_annotation) / sizeof(uint64_t))
#define SHORT_MESSAGE_BYTES 256

ASSERT_PACKED(kontend_annotation, name, HEADER_WORDS, 0, 32);
ASSERT_PACKED(kontend_annotation, pid, HEADER_WORDS, 32, 32);
static_assert(ANNOTATION_WORDS - HEADER_WORDS == 1,
	      "name_and_pid() is all that follows the header");
ASSERT_PACKED(kontend_entry_record, key, ANNOTATION_WORDS, 0, 64);
ASSERT_PACKED(kontend_entry_record, data, ANNOTATION_WORDS + 1, 0, 64);
ASSERT_PACKED(kontend_interval_record, length_ns, ANNOTATION_WORDS, 0, 64);
ASSERT_PACKED(kontend_interval_record, end_ns, ANNOTATION_WORDS + 1, 0, 64);
ASSERT_PACKED(kontend_interval_record, level, ANNOTATION_WORDS + 2, 0, 32);
ASSERT_PACKED(kontend_counter_record, value, ANNOTATION_WORDS, 0, 64);
ASSERT_PACKED(kontend_message_record, text_offset, ANNOTATION_WORDS, 0, 16);
ASSERT_PACKED(kontend_message_record, text_bytes, ANNOTATION_WORDS, 16, 16);
ASSERT_PACKED(kontend_message_record, flags, ANNOTATION_WORDS, 32, 32);
static_assert(sizeof(struct kontend_message_record) == (ANNOTATION_WORDS + 1) * sizeof(uint64_t),
	      "a message's text follows those fields");

uint64_t kontend_ringless_intervals;

/* The number of words that a record of @type has after its struct kontend_annotation. */
static inline size_t count_values(unsigned int type)
{
	size_t size = type == KONTEND_RECORD_ENTRY    ? sizeof(struct kontend_entry_record) :
		      type == KONTEND_RECORD_INTERVAL ? sizeof(struct kontend_interval_record) :
		      type == KONTEND_RECORD_COUNTER  ? sizeof(struct kontend_counter_record) :
							sizeof(struct kontend_annotation);

	return size / sizeof(uint64_t) - ANNOTATION_WORDS;
}

static inline uint64_t name_and_pid(uint32_t name, uint32_t pid)
{
	return name | (uint64_t)pid << 32;
}

static __attribute__((noinline)) void write_slowly(uint32_t name, uint64_t first, uint64_t second,
						   uint64_t third, unsigned int type)
{
	const uint64_t words[] = { name_and_pid(name, kontend_process_id()), first, second, third };

	if (!kontend_write_record(type, words, 1 + count_values(type), NULL, 0) &&
	    type == KONTEND_RECORD_INTERVAL)
		add_relaxed(kontend_ringless_intervals, 1);
	kontend_malloc_poll();
}

/* Claim the thread's first writer and read the time. Returns false if the slow path is needed. */
static inline bool start_quickly(struct thread *thread, unsigned int type, uint64_t *now_ns)
{
	struct writer *writer = thread->writers;

	if (!writer_claim(writer))
		return false;
	if (clock_read(&thread->clock, now_ns) &&
	    writer_has_room(writer, (ANNOTATION_WORDS + count_values(type)) * sizeof(uint64_t)))
		return true;
	writer_release(writer);
	return false;
}

static inline void finish_quickly(struct thread *thread, unsigned int type, uint64_t now_ns,
				  uint32_t name, const uint64_t *values)
{
	size_t nr_values = count_values(type);
	struct draft draft = writer_begin(thread->writers, type,
					  (ANNOTATION_WORDS + nr_values) * sizeof(uint64_t),
					  thread->cpu_and_tid, now_ns);

	store_relaxed(draft.words[HEADER_WORDS], name_and_pid(name, thread->pid));
#pragma GCC unroll 3
	for (size_t i = 0; i < nr_values; i++)
		store_relaxed(draft.words[ANNOTATION_WORDS + i], values[i]);
	writer_commit(thread->writers, draft, type);
}

static inline __attribute__((always_inline)) void
write_annotation(unsigned int type, uint32_t name, uint64_t first, uint64_t second, uint64_t third)
{
	struct thread *thread = kontend_this_thread;
	uint64_t now_ns;

	if (start_quickly(thread, type, &now_ns))
		finish_quickly(thread, type, now_ns, name, (uint64_t[]){ first, second, third });
	else
		write_slowly(name, first, second, third, type);
}

void kontend__entry(uint32_t type, uint64_t key, uint64_t data)
{
	write_annotation(KONTEND_RECORD_ENTRY, type, key, data, 0);
}

void kontend__call(uint32_t function)
{
	write_annotation(KONTEND_RECORD_CALL, function, 0, 0, 0);
}

void kontend__return(uint32_t function)
{
	write_annotation(KONTEND_RECORD_RETURN, function, 0, 0, 0);
}

void kontend_write_counter(uint32_t name, int64_t value)
{
	write_annotation(KONTEND_RECORD_COUNTER, name, value, 0, 0);
}

static inline uint64_t length_of(uint64_t start_ns, uint64_t end_ns)
{
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

void kontend_write_interval(uint32_t name, uint64_t start_ns, uint64_t end_ns, unsigned int level)
{
	/* In the record, an end of 0 would mean now. */
	write_annotation(KONTEND_RECORD_INTERVAL, name, length_of(start_ns, end_ns), end_ns ?: 1,
			 fit_level(level));
}

void kontend__scope_end(uint32_t name, uint64_t start_ns, unsigned int level)
{
	struct thread *thread = kontend_this_thread;
	uint64_t now_ns;

	if (start_quickly(thread, KONTEND_RECORD_INTERVAL, &now_ns))
		finish_quickly(thread, KONTEND_RECORD_INTERVAL, now_ns, name,
			       (uint64_t[]){ length_of(start_ns, now_ns), now_ns,
					     fit_level(level) });
	else
		kontend_write_interval(name, start_ns, kontend_time_ns(), level);
}

void kontend_log_message(uint32_t type, const void *text, size_t bytes)
{
	uint64_t flags = 0, words[2];

	if (!kontend_enabled(KONTEND_LEVEL_IMPORTANT))
		return;
	if (bytes > KONTEND_MAX_MESSAGE_BYTES) {
		bytes = KONTEND_MAX_MESSAGE_BYTES;
		flags = KONTEND_MESSAGE_TRUNCATED;
	}
	words[0] = name_and_pid(type, kontend_process_id());
	words[1] = sizeof(struct kontend_message_record) | bytes << 16 | flags << 32;
	kontend_write_record(KONTEND_RECORD_MESSAGE, words, 2, text, bytes);
	kontend_malloc_poll();
}

/* The large buffer has its own frame, so short messages use little of a signal handler's stack. */
static __attribute__((noinline)) void log_long_text(const char *format, va_list arguments)
{
	char text[KONTEND_MAX_MESSAGE_BYTES + 1];
	int bytes = vsnprintf(text, sizeof(text), format, arguments);

	kontend_log_message(0, text, bytes < 0 ? 0 : bytes);
}

void kontend_vlog(const char *format, va_list arguments)
{
	char text[SHORT_MESSAGE_BYTES];
	int error = errno, bytes;
	va_list copy;

	if (!kontend_enabled(KONTEND_LEVEL_IMPORTANT))
		return;
	va_copy(copy, arguments);
	bytes = vsnprintf(text, sizeof(text), format, copy);
	va_end(copy);
	errno = error;
	if (bytes < 0)
		kontend_log_message(0, format, strlen(format));
	else if (bytes < SHORT_MESSAGE_BYTES)
		kontend_log_message(0, text, bytes);
	else
		log_long_text(format, arguments);
	errno = error;
}

void kontend_log(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	kontend_vlog(format, arguments);
	va_end(arguments);
}
