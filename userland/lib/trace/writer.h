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

/* A record on its way in. */
struct draft {
	uint64_t *words;
	uint64_t end; /* its position */
	uint64_t seq;
};

static inline bool writer_has_room(const struct writer *writer, size_t size)
{
	return likely(writer->head + size <= writer->limit);
}

static inline void write_header(uint64_t *words, unsigned int type, size_t size,
				uint64_t cpu_and_tid, uint64_t seq, uint64_t time_ns)
{
	store_relaxed(words[0], type | size << 16);
	store_relaxed(words[1], cpu_and_tid);
	store_relaxed(words[2], seq);
	store_relaxed(words[3], time_ns);
}

/* The last word is padded with zeros. */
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
 * Write a record that is a header, @nr_words @words and then @text, from any state.
 * Returns false if it was dropped, which is counted.
 */
bool kontend_write_record(unsigned int type, const uint64_t *words, size_t nr_words,
			  const void *text, size_t text_bytes);

#pragma GCC visibility pop

#endif
