// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/ring_room.h"

#include <kontend/trace.h>
#include <pthread.h>
#include <string.h>

#include "lib/trace/budget.h"
#include "lib/trace/memory.h"
#include "lib/trace/thread_names.h"
#include "lib/trace/writer.h"

#define MAX_RECORD_BYTES (8U << 10)
#define MIN_SEGMENTS 4
#define MAX_SEGMENTS 32
/* A thread that laps its ring sooner than this may overwrite what a reader has yet to take. */
#define SHORT_LAP_NS NS_PER_SECOND

static_assert(FIRST_RING_BYTES << (MAX_WRITER_RINGS - 1) == APP_MAX_RING_BYTES,
	      "a writer can list a ring of every size");
static_assert(FIRST_RING_BYTES / MIN_SEGMENTS >= APP_OPEN_WAIT_BYTES, "any ring takes any wait");

static struct overflow {
	struct writer writer;
	bool taken;
} __attribute__((aligned(CACHE_LINE_PAIR))) overflows[NR_OVERFLOW_RINGS];

static bool add_ring(struct writer *writer, uint32_t data_bytes)
{
	struct app_ring *ring;

	ring = kontend_memory_add(APP_BLOCK_RING, 0, RING_DATA_OFFSET + data_bytes);
	if (!ring)
		return false;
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
	writer->ring = ring;
	writer->rings[writer->nr_rings] = ring;
	store_release(writer->nr_rings, writer->nr_rings + 1);
	return true;
}

/* Under the setup lock, give @writer a ring of up to @bytes, if that is larger than its own. */
static void enlarge(struct writer *writer, uint32_t bytes)
{
	bytes = kontend_memory_fit_ring(bytes);
	while (bytes >= FIRST_RING_BYTES && bytes > writer->data_bytes && !add_ring(writer, bytes))
		bytes /= 2;
}

/* Add the thread's name to the table, and give @writer the ring that is @asked for, or a first. */
static void set_up(struct thread *thread, struct writer *writer, uint32_t asked)
{
	kontend_setup_lock();
	if (!thread->name_slot)
		thread->name_slot = kontend_thread_name_add(thread->tid, thread->start_ns);
	if (asked)
		enlarge(writer, asked);
	else if (!writer->ring &&
		 (writer == thread->writers || kontend_budget_take(FIRST_RING_BYTES)))
		enlarge(writer, FIRST_RING_BYTES);
	kontend_setup_unlock();
}

static void grow(struct writer *writer)
{
	uint32_t before = writer->data_bytes;

	kontend_setup_lock();
	enlarge(writer, kontend_budget_next_ring(before));
	kontend_setup_unlock();
	writer->full_grown = writer->data_bytes == before;
}

static uint32_t segment_bytes(const struct writer *writer)
{
	if (writer->data_bytes / MAX_SEGMENTS > MAX_RECORD_BYTES)
		return writer->data_bytes / MAX_SEGMENTS;
	if (writer->data_bytes / MIN_SEGMENTS < MAX_RECORD_BYTES)
		return writer->data_bytes / MIN_SEGMENTS;
	return MAX_RECORD_BYTES;
}

/* Can @writer never take a record of @size? That is so for any size while it has no ring. */
static bool is_too_small(const struct writer *writer, size_t size)
{
	return size > segment_bytes(writer);
}

/* Would a record of @size begin another lap? */
static bool ends_lap(const struct writer *writer, size_t size)
{
	return writer->head &&
	       ((writer->head - 1) & (writer->data_bytes - 1)) + size >= writer->data_bytes;
}

/* Move on to a segment that has room for @size, which may be the present one. */
static void open_segment(struct writer *writer, size_t size)
{
	struct kontend_ring_header *header = &writer->ring->header;
	uint64_t data_bytes = writer->data_bytes, segment = segment_bytes(writer);
	uint64_t room = segment - writer->head % segment;

	if (room < size) {
		store_relaxed(*(uint64_t *)(writer->origin + (uintptr_t)writer->head),
			      KONTEND_RECORD_PAD | room << 16);
		writer->head += room;
		store_release(header->head, writer->head); /* B */
		room = segment;
	}
	if (writer->head % data_bytes == 0)
		writer->lap_ns = kontend_time_ns();
	writer->limit = writer->head + room;
	writer->origin = (uintptr_t)writer->ring + RING_DATA_OFFSET -
			 (uintptr_t)(writer->head - writer->head % data_bytes);
	if (writer->limit > data_bytes) {
		store_relaxed(header->tail, writer->limit - data_bytes);
		write_barrier(); /* C */
	}
}

static bool make_overflow_room(struct writer *writer, size_t size)
{
	if (!writer->full_grown) {
		kontend_setup_lock();
		enlarge(writer, OVERFLOW_RING_BYTES);
		kontend_setup_unlock();
		writer->full_grown = true;
	}
	if (is_too_small(writer, size))
		return false;
	if (!writer_has_room(writer, size))
		open_segment(writer, size);
	return true;
}

/* Each CPU starts with another ring. A thread never waits for one. */
static struct writer *claim_overflow(const struct thread *thread, size_t size)
{
	for (uint32_t i = 0; i < NR_OVERFLOW_RINGS; i++) {
		struct overflow *overflow =
			&overflows[((uint32_t)thread->cpu_and_tid + i) % NR_OVERFLOW_RINGS];

		if (__atomic_test_and_set(&overflow->taken, __ATOMIC_ACQUIRE))
			continue;
		if (make_overflow_room(&overflow->writer, size))
			return &overflow->writer;
		__atomic_clear(&overflow->taken, __ATOMIC_RELEASE);
	}
	return NULL;
}

/* Annotations keep to any ring that has grown, as only that gives them their quick path. */
static bool overflows_with(const struct writer *writer, unsigned int type, size_t size)
{
	uint32_t enough = type == KONTEND_RECORD_WAIT ? OVERFLOW_RING_BYTES : 2 * FIRST_RING_BYTES;

	return is_too_small(writer, size) ||
	       (writer->data_bytes < enough && ends_lap(writer, size) &&
		kontend_time_ns() - writer->lap_ns < SHORT_LAP_NS);
}

/* The thread's claimed @own writer, or another, with room for the record; or NULL. */
static struct writer *make_room(struct thread *thread, struct writer *own, unsigned int type,
				size_t size)
{
	uint32_t asked = kontend_memory_asked_ring_bytes();
	struct writer *overflow;

	if (!thread->name_slot || !own->ring || asked > own->data_bytes)
		set_up(thread, own, asked);
	if (!asked && own->ring && !own->full_grown &&
	    (is_too_small(own, size) || ends_lap(own, size)))
		grow(own);
	overflow = !asked && overflows_with(own, type, size) ? claim_overflow(thread, size) : NULL;
	if (overflow || is_too_small(own, size))
		return overflow;
	open_segment(own, size);
	return own;
}

struct writer *kontend_room_claim(struct thread *thread, unsigned int type, size_t size)
{
	for (int i = 0; thread && size <= MAX_RECORD_BYTES && i < NR_WRITERS; i++) {
		struct writer *own = &thread->writers[i], *writer;

		if (!writer_claim(own))
			continue;
		writer = writer_has_room(own, size) ? own : make_room(thread, own, type, size);
		if (writer != own)
			writer_release(own);
		return writer;
	}
	return NULL;
}

void kontend_room_leave(struct writer *writer)
{
	if ((uintptr_t)writer - (uintptr_t)overflows < sizeof(overflows))
		__atomic_clear(&((struct overflow *)writer)->taken, __ATOMIC_RELEASE);
}

struct writer *kontend_overflow_writer(unsigned int index)
{
	return &overflows[index].writer;
}

static void forget_overflows(void)
{
	memset(overflows, 0, sizeof(overflows));
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_overflows);
}
