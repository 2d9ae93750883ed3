/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writing to a thread's rings, by the protocol drawn in <linux/kontend_ring.h>.
 *
 * A ring is cut into segments that no record straddles. So the tail moves a segment at a
 * time, and within one a write costs a single comparison. Records go in as 64-bit words, by
 * relaxed stores, because readers copy them while they may be being overwritten.
 */
#ifndef LIB_TRACE_WRITER_H
#define LIB_TRACE_WRITER_H

#include "lib/trace/thread.h"

#pragma GCC visibility push(hidden)

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words hold their first field lowest");

/* Assert that @field of struct @type is the @bits bits from bit @shift of its word @word. */
#define ASSERT_PACKED(type, field, word, shift, bits)                              \
	static_assert(8 * offsetof(struct type, field) == 64 * (word) + (shift) && \
			      8 * sizeof(((struct type *)0)->field) == (bits),     \
		      #field " is packed elsewhere")

#define RING_DATA_OFFSET round_up(sizeof(struct app_ring), APP_BLOCK_ALIGN)
#define HEADER_WORDS (sizeof(struct kontend_record) / sizeof(uint64_t))

/* Keep this thread's signal handlers away from @writer. */
static inline bool writer_claim(struct writer *writer)
{
	if (unlikely(!writer->idle))
		return false;
	writer->idle = false;
	signal_barrier();
	return true;
}

static inline void writer_release(struct writer *writer)
{
	signal_barrier();
	writer->idle = true;
}

/* A record that has been begun and not yet committed. */
struct draft {
	uint64_t *words;
	uint64_t end; /* the position that follows it */
	uint64_t seq;
};

static inline bool writer_has_room(const struct writer *writer, size_t size)
{
	return likely(writer->head + size <= writer->limit);
}

ASSERT_PACKED(kontend_record, type, 0, 0, 16);
ASSERT_PACKED(kontend_record, size, 0, 16, 16);
ASSERT_PACKED(kontend_record, cpu, 1, 0, 32);
ASSERT_PACKED(kontend_record, tid, 1, 32, 32);
ASSERT_PACKED(kontend_record, seq, 2, 0, 64);
ASSERT_PACKED(kontend_record, time, 3, 0, 64);
static_assert(HEADER_WORDS == 4, "write_header() fills the whole header");

static inline void write_header(uint64_t *words, unsigned int type, size_t size,
				uint64_t cpu_and_tid, uint64_t seq, uint64_t time_ns)
{
	store_relaxed(words[0], type | size << 16);
	store_relaxed(words[1], cpu_and_tid);
	store_relaxed(words[2], seq);
	store_relaxed(words[3], time_ns);
}

/* Copy @bytes by relaxed stores of whole words. The last word is padded with zeros. */
void kontend_copy_words(uint64_t *to, const void *from, size_t bytes);

/* Write the header of a record for which there is room. */
static inline struct draft writer_begin(const struct writer *writer, unsigned int type, size_t size,
					uint64_t cpu_and_tid, uint64_t time_ns)
{
	struct draft draft = {
		.words = (uint64_t *)(writer->origin + (uintptr_t)writer->head),
		.end = writer->head + size,
		.seq = writer->seq,
	};

	write_header(draft.words, type, size, cpu_and_tid, draft.seq, time_ns);
	return draft;
}

/* Publish the record, and release the writer. */
static inline void writer_commit(struct writer *writer, struct draft draft, unsigned int type)
{
	struct kontend_ring_header *header = &writer->ring->header;

	writer->head = draft.end;
	writer->seq = draft.seq + 1;
	store_relaxed(header->written, draft.seq + 1);
	store_release(header->head, draft.end); /* B */
	if (type == KONTEND_RECORD_INTERVAL)
		store_release(writer->nr_intervals, writer->nr_intervals + 1);
	writer_release(writer);
}

/*
 * The slow path, which works in any state: write a header, @nr_words @words and then @text. Returns
 * false if the record was dropped, which is counted.
 */
bool kontend_write_record(unsigned int type, const uint64_t *words, size_t nr_words,
			  const void *text, size_t text_bytes);

#pragma GCC visibility pop

#endif
