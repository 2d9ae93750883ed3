// SPDX-License-Identifier: LGPL-2.1-or-later
#include "ring/ring.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ring/ordering.h"

#define RECORD_ALIGN 8
/* The position is stored only every so many bytes, as the writer loads it for each record. */
#define RELEASE_BYTES 2048
#define MAX_FOREIGN_RECORD_BYTES 8192
/* This is years of events at the highest rate. A higher foreign count is taken for damage. */
#define MAX_FOREIGN_EVENTS (1ULL << 52)
#define FREEZE_ATTEMPTS 8

static size_t copy_bytes(const struct ring *ring)
{
	return ring->foreign ? MAX_FOREIGN_RECORD_BYTES : KONTEND_MAX_RECORD_BYTES;
}

static int find_data(struct ring *ring, size_t map_bytes)
{
	uint32_t offset = load_relaxed(ring->header->data_offset);
	uint64_t bytes = load_relaxed(ring->header->data_bytes);

	if (bytes < RECORD_ALIGN || bytes & (bytes - 1) || bytes > map_bytes ||
	    offset > map_bytes - bytes || offset % RECORD_ALIGN)
		return -EBADMSG;
	ring->data = (const char *)ring->header + offset;
	ring->data_bytes = bytes;
	ring->copy = malloc(copy_bytes(ring));
	return ring->copy ? 0 : -ENOMEM;
}

int kontend_ring_init(struct ring *ring, const void *map, size_t map_bytes, void *consumer)
{
	const struct kontend_ring_header *header = map;

	*ring = (struct ring){
		.header = header,
		.consumer = consumer,
		.overwrite = header->flags & KONTEND_RING_OVERWRITE,
	};
	if (!ring->overwrite) {
		ring->cursor.position = load_relaxed(ring->consumer->position);
		ring->cursor.jumped = ring->cursor.position != 0;
	}
	ring->released = ring->cursor.position;
	return find_data(ring, map_bytes);
}

int kontend_ring_init_foreign(struct ring *ring, const void *map, size_t map_bytes)
{
	*ring = (struct ring){ .header = map, .overwrite = true, .foreign = true, .clock.mult = 1 };
	return find_data(ring, map_bytes);
}

void kontend_ring_destroy(struct ring *ring)
{
	kontend_ring_release(ring);
	free(ring->copy);
	free(ring->frozen);
}

void kontend_ring_move(struct ring *ring, const void *map)
{
	if (!ring->frozen)
		ring->data = (const char *)map + (ring->data - (const char *)ring->header);
	ring->header = map;
}

static void read_clock(const struct kontend_clock *shared, struct kontend_clock *clock)
{
	uint32_t seq;

	do {
		seq = load_acquire(shared->seq);
		*clock = *shared;
		read_barrier(); /* pairs with the writer's, after it makes seq odd */
	} while (seq % 2 || seq != load_relaxed(shared->seq));
}

static uint64_t scale(const struct kontend_clock *clock, uint64_t ticks)
{
	return ((ticks >> 32) * clock->mult << (32 - clock->shift)) +
	       ((ticks & UINT32_MAX) * clock->mult >> clock->shift);
}

static uint64_t to_ns(const struct kontend_clock *clock, uint64_t ticks)
{
	uint64_t delta = ticks - clock->base_ticks;

	return clock->base_ns + (delta > INT64_MAX ? -scale(clock, -delta) : scale(clock, delta));
}

static size_t least_size(unsigned int type)
{
	if (type == KONTEND_RECORD_PAD)
		return RECORD_ALIGN;
	if (type == KONTEND_RECORD_LOSS)
		return sizeof(struct kontend_loss_record);
	return sizeof(struct kontend_record);
}

/* Copy up to @capacity bytes of the record at @position, which may be changing. */
static bool copy_record(const struct ring *ring, uint64_t position, struct kontend_record *copy,
			size_t capacity)
{
	size_t offset = position & (ring->data_bytes - 1);
	const struct kontend_record *shared = (const void *)(ring->data + offset);
	size_t size;

	if (offset % RECORD_ALIGN)
		return false;
	size = load_relaxed(shared->size);
	if (size < RECORD_ALIGN || size % RECORD_ALIGN || size > ring->data_bytes - offset)
		return false;
	memcpy(copy, shared, size < capacity ? size : capacity);
	copy->size = size;
	return size >= least_size(copy->type);
}

/* If the writer has overtaken @cursor, move it to the oldest record left. */
static bool catch_up(const struct ring *ring, struct ring_cursor *cursor)
{
	uint64_t tail;

	if (!ring->overwrite || ring->frozen)
		return false;
	read_barrier(); /* C */
	tail = load_relaxed(ring->header->tail);
	if (tail <= cursor->position)
		return false;
	cursor->position = tail;
	cursor->jumped = true;
	return true;
}

/* Move @cursor to its next record and copy that. Returns 1, or 0 at @limit. */
static int fetch(const struct ring *ring, struct ring_cursor *cursor, uint64_t limit,
		 struct kontend_record *copy, size_t capacity)
{
	catch_up(ring, cursor);
	/* Without this check a wrong head or consumer position would loop over the ring. */
	if (cursor->position < limit && limit - cursor->position > ring->data_bytes)
		return -EBADMSG;
	while (cursor->position < limit) {
		bool sound = copy_record(ring, cursor->position, copy, capacity);

		if (catch_up(ring, cursor))
			continue;
		if (!sound || copy->size > limit - cursor->position)
			return -EBADMSG;
		if (copy->type != KONTEND_RECORD_PAD)
			return 1;
		cursor->position += copy->size;
	}
	return 0;
}

static uint64_t minus(uint64_t from, uint64_t amount)
{
	return from > amount ? from - amount : 0;
}

static uint64_t next_seq(const struct ring_cursor *cursor)
{
	return cursor->events + cursor->reported + cursor->skipped;
}

static uint64_t gap_before(const struct ring_cursor *cursor, uint64_t seq)
{
	return cursor->jumped ? minus(seq, next_seq(cursor)) : 0;
}

static void step_over_gap(struct ring_cursor *cursor, uint64_t seq)
{
	cursor->skipped += gap_before(cursor, seq);
	cursor->jumped = false;
}

static void step_over_record(struct ring_cursor *cursor, const struct kontend_record *record)
{
	step_over_gap(cursor, record->seq);
	if (record->type == KONTEND_RECORD_LOSS)
		cursor->reported += ((const struct kontend_loss_record *)record)->count;
	else
		cursor->events++;
	cursor->position += record->size;
}

/* An application writes no loss records, counts an event before it shows it, and drops none. */
static bool is_plausible(const struct ring *ring, const struct kontend_record *record)
{
	return !ring->foreign ||
	       (record->size <= MAX_FOREIGN_RECORD_BYTES && record->type != KONTEND_RECORD_LOSS &&
		record->seq < ring->written &&
		record->seq <= ring->cursor.position / sizeof(*record));
}

int kontend_ring_refill(struct ring *ring)
{
	struct kontend_record *copy = ring->copy;
	uint64_t gap;
	int found;

	/* The record after a gap is already copied. A fast writer would overtake a second fetch. */
	if (ring->front == &ring->gap.header) {
		ring->front = copy;
		return 0;
	}
	ring->front = NULL;
	found = fetch(ring, &ring->cursor, ring->limit, copy, copy_bytes(ring));
	if (found <= 0)
		return found;
	if (!is_plausible(ring, copy))
		return -EBADMSG;
	copy->time = to_ns(&ring->clock, copy->time);
	ring->front = copy;

	/*
	 * In a ring that does not overwrite, a gap is no loss: an earlier reader took the events.
	 */
	gap = gap_before(&ring->cursor, copy->seq);
	if (gap && ring->overwrite) {
		ring->gap = (struct kontend_loss_record){
			.header.type = KONTEND_RECORD_LOSS,
			.header.size = sizeof(ring->gap),
			.header.cpu = ring->foreign ? 0 : ring->header->cpu,
			.header.seq = copy->seq - gap,
			.header.time = copy->time,
			.count = gap,
			.reason = KONTEND_LOSS_OVERWRITTEN,
		};
		ring->front = &ring->gap.header;
	}
	return 0;
}

/* Take the sweep's limit from the header. Returns false if the header makes no sense. */
static bool read_head(struct ring *ring)
{
	uint64_t tail;

	if (ring->frozen)
		return true;
	tail = load_acquire(ring->header->tail);
	ring->limit = load_acquire(ring->header->head); /* B */
	ring->written = load_relaxed(ring->header->written);
	return !ring->foreign || (tail <= ring->limit && ring->cursor.position <= ring->limit &&
				  ring->written < MAX_FOREIGN_EVENTS);
}

int kontend_ring_begin_sweep(struct ring *ring)
{
	ring->front = NULL;
	if (!read_head(ring))
		return -EBADMSG;
	if (!ring->foreign)
		read_clock(&ring->header->clock, &ring->clock);
	return ring->clock.shift > 32 ? -EBADMSG : kontend_ring_refill(ring);
}

/* Copy the records from the cursor to the limit, to the same places in @copy. */
static void copy_unread(const struct ring *ring, char *copy)
{
	size_t offset = ring->cursor.position & (ring->data_bytes - 1);
	size_t bytes = ring->limit - ring->cursor.position, to_end = ring->data_bytes - offset;

	memcpy(copy + offset, ring->data + offset, bytes < to_end ? bytes : to_end);
	if (bytes > to_end)
		memcpy(copy, ring->data, bytes - to_end);
}

size_t kontend_ring_freeze(struct ring *ring)
{
	char *copy = ring->overwrite ? malloc(ring->data_bytes) : NULL;

	for (int attempt = 1; copy && attempt <= FREEZE_ATTEMPTS && read_head(ring); attempt++) {
		uint64_t bytes;

		catch_up(ring, &ring->cursor);
		bytes = ring->limit - ring->cursor.position;
		if (bytes > ring->data_bytes)
			continue;
		copy_unread(ring, copy);
		catch_up(ring, &ring->cursor);
		/* Try again if most of the copy was overwritten, as after being preempted. */
		if (minus(ring->limit, ring->cursor.position) < bytes / 2 &&
		    attempt < FREEZE_ATTEMPTS)
			continue;
		ring->frozen = copy;
		ring->data = copy;
		return bytes;
	}
	free(copy);
	return 0;
}

uint64_t kontend_ring_skip(struct ring *ring)
{
	struct ring_cursor *cursor = &ring->cursor;
	uint64_t count = 0;

	read_head(ring);
	if (ring->written < MAX_FOREIGN_EVENTS)
		count = minus(ring->written, next_seq(cursor));
	cursor->skipped += count;
	cursor->position = ring->limit;
	cursor->jumped = false;
	ring->front = NULL;
	return count <= ring->data_bytes / sizeof(struct kontend_record) ? count : 0;
}

void kontend_ring_consume(struct ring *ring)
{
	if (ring->front == &ring->gap.header)
		step_over_gap(&ring->cursor, ring->copy->seq);
	else
		step_over_record(&ring->cursor, ring->copy);
	/* kontend_ring_skip() may have counted events that appeared later. Resynchronize on seq. */
	if (ring->foreign && ring->front == ring->copy)
		ring->cursor.skipped -= next_seq(&ring->cursor) - (ring->copy->seq + 1);
	if (ring->cursor.position - ring->released >= RELEASE_BYTES)
		kontend_ring_release(ring);
}

void kontend_ring_release(struct ring *ring)
{
	if (!ring->consumer || ring->released == ring->cursor.position)
		return;
	ring->released = ring->cursor.position;
	store_release(ring->consumer->position, ring->released); /* A */
}

bool kontend_ring_is_backlogged(const struct ring *ring)
{
	return ring->cursor.position + ring->data_bytes / 4 <= ring->limit;
}

int kontend_ring_add_accounts(const struct ring *ring, struct kontend_accounts *accounts)
{
	uint64_t head = load_acquire(ring->header->head); /* B */
	uint64_t written = load_relaxed(ring->header->written);
	uint64_t dropped = load_relaxed(ring->header->dropped);
	struct ring_cursor end = ring->cursor;
	uint64_t unreported, skipped;
	struct kontend_loss_record start;
	int found;

	while ((found = fetch(ring, &end, head, &start.header, sizeof(start))) > 0)
		step_over_record(&end, &start.header);
	if (found < 0)
		return found;
	step_over_gap(&end, written);

	/* A gap also spans the dropped events whose loss records were in it. */
	unreported = minus(written, next_seq(&end));
	skipped = minus(end.skipped, minus(dropped, end.reported + unreported));

	accounts->written += written;
	accounts->read += ring->cursor.events + (ring->overwrite ? 0 : skipped);
	accounts->dropped += dropped;
	accounts->overwritten += ring->overwrite ? skipped : 0;
	accounts->unread += end.events - ring->cursor.events;
	return 0;
}
