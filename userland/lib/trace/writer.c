// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/writer.h"

#include <kontend/trace.h>
#include <string.h>

#include "lib/trace/internal.h"
#include "lib/trace/memory.h"
#include "lib/trace/thread_names.h"

#define MIN_SEGMENT_BYTES (8U << 10)
#define MAX_SEGMENTS 32

static void add_ring(struct writer *writer, uint32_t data_bytes)
{
	struct app_ring *ring;

	ring = kontend_memory_add(APP_BLOCK_RING, 0, RING_DATA_OFFSET + data_bytes);
	if (!ring)
		return;
	ring->header.size = sizeof(ring->header);
	ring->header.flags = KONTEND_RING_OVERWRITE;
	ring->header.data_offset = RING_DATA_OFFSET - offsetof(struct app_ring, header);
	ring->header.data_bytes = data_bytes;
	ring->header.clock.id = KONTEND_CLOCK_MONOTONIC;
	ring->header.clock.mult = 1;
	kontend_memory_publish();

	writer->head = 0;
	writer->limit = 0;
	writer->seq = 0;
	writer->data_bytes = data_bytes;
	store_release(writer->ring, ring);
}

/* Add the thread's name to the table, and give @writer a ring of the size that is asked for. */
static void set_up(struct thread *thread, struct writer *writer)
{
	uint32_t data_bytes;

	kontend_setup_lock();
	if (!thread->name_slot)
		thread->name_slot = kontend_thread_name_add(thread->tid, thread->start_ns);
	data_bytes = kontend_memory_ring_bytes();
	if (data_bytes > writer->data_bytes)
		add_ring(writer, data_bytes);
	kontend_setup_unlock();
}

/* Move on to a segment that has room for @size, which may be the present one. */
static void open_segment(struct writer *writer, size_t size)
{
	struct kontend_ring_header *header = &writer->ring->header;
	uint64_t data_bytes = writer->data_bytes, segment_bytes = data_bytes / MAX_SEGMENTS, room;

	if (segment_bytes < MIN_SEGMENT_BYTES)
		segment_bytes = MIN_SEGMENT_BYTES;
	room = segment_bytes - writer->head % segment_bytes;
	if (room < size) {
		store_relaxed(*(uint64_t *)(writer->origin + (uintptr_t)writer->head),
			      KONTEND_RECORD_PAD | room << 16);
		writer->head += room;
		store_release(header->head, writer->head); /* B */
		room = segment_bytes;
	}
	writer->limit = writer->head + room;
	writer->origin = (uintptr_t)writer->ring + RING_DATA_OFFSET -
			 (uintptr_t)(writer->head - writer->head % data_bytes);
	if (writer->limit > data_bytes) {
		store_relaxed(header->tail, writer->limit - data_bytes);
		write_barrier(); /* C */
	}
}

static bool make_room(struct thread *thread, struct writer *writer, size_t size)
{
	if (writer_has_room(writer, size))
		return true;
	if (!writer->limit ||
	    load_relaxed(kontend_memory()->requests.ring_bytes) > writer->data_bytes)
		set_up(thread, writer);
	if (!writer->ring)
		return false;
	open_segment(writer, size);
	return true;
}

/* The first idle writer of @thread, claimed and with room for @size, or NULL. */
static struct writer *claim_room(struct thread *thread, size_t size)
{
	for (int i = 0; thread && i < NR_WRITERS; i++) {
		struct writer *writer = &thread->writers[i];

		if (!writer_claim(writer))
			continue;
		if (make_room(thread, writer, size))
			return writer;
		writer_release(writer);
		break;
	}
	return NULL;
}

void kontend_copy_words(uint64_t *to, const void *from, size_t bytes)
{
	const char *next = from;
	uint64_t word;

	for (; bytes >= sizeof(word); bytes -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		store_relaxed(*to++, word);
	}
	if (!bytes)
		return;
	for (word = 0; bytes; bytes--)
		word = word << 8 | (unsigned char)next[bytes - 1];
	store_relaxed(*to, word);
}

bool kontend_write_record(unsigned int type, const uint64_t *words, size_t nr_words,
			  const void *text, size_t text_bytes)
{
	size_t size =
		(HEADER_WORDS + nr_words) * sizeof(*words) + round_up(text_bytes, sizeof(*words));
	struct thread *thread = kontend_thread();
	struct writer *writer = size <= MIN_SEGMENT_BYTES ? claim_room(thread, size) : NULL;
	struct draft draft;
	uint64_t now_ns;

	if (!writer) {
		count_drop(events);
		return false;
	}
	now_ns = kontend_time_ns();
	draft = writer_begin(writer, type, size, thread->cpu_and_tid, now_ns);
	kontend_copy_words(draft.words + HEADER_WORDS, words, nr_words * sizeof(*words));
	kontend_copy_words(draft.words + HEADER_WORDS + nr_words, text, text_bytes);
	writer_commit(writer, draft, type);
	return true;
}

bool kontend_ring_prepare(void)
{
	struct writer *writer;

	if (!kontend_enabled(KONTEND_LEVEL_IMPORTANT))
		return false;
	writer = claim_room(kontend_thread(), sizeof(struct kontend_record));
	if (writer)
		writer_release(writer);
	return writer;
}

void kontend_ring_write(const struct kontend_record *record)
{
	kontend_write_record(record->type, NULL, 0, record + 1, record->size - sizeof(*record));
}
