/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reading side of one ring. The protocol is drawn in <linux/kontend_ring.h>. */
#ifndef RING_RING_H
#define RING_RING_H

#include <kontend/kontend.h>
#include <stdbool.h>
#include <stddef.h>

/* A place in a ring, and what became of the events before it. */
struct ring_cursor {
	uint64_t position;
	uint64_t events; /* stepped over one by one */
	uint64_t reported; /* counted by the writer's loss records */
	uint64_t skipped; /* known only from a gap in the sequence numbers */
	bool jumped; /* the next record's sequence number tells how many were skipped */
};

struct ring {
	const struct kontend_ring_header *header;
	const char *data;
	struct kontend_ring_consumer *consumer; /* NULL if the ring has none */
	uint64_t data_bytes;
	bool overwrite;
	bool foreign; /* the ring is an application's, and is not trusted */
	char *frozen; /* if not NULL, @data is this copy */

	struct ring_cursor cursor;
	uint64_t released; /* what the writer was last told of the position */
	uint64_t limit; /* the head when this sweep began */
	struct kontend_clock clock; /* the clock at that time */
	uint64_t written; /* the count of events at that time */

	/* What comes next: @copy, or before it @gap. NULL at the end of the sweep. */
	const struct kontend_record *front;
	struct kontend_record *copy;
	struct kontend_loss_record gap;
};

/* Start reading a kernel ring. The caller still owns the mappings. */
int kontend_ring_init(struct ring *ring, const void *map, size_t map_bytes, void *consumer);
/*
 * The same for an application's ring, any byte of which may be wrong or changing. It overwrites,
 * counts nanoseconds, and has records of at most 8 KiB.
 */
int kontend_ring_init_foreign(struct ring *ring, const void *map, size_t map_bytes);
void kontend_ring_destroy(struct ring *ring);
/* Follow the ring's mapping, which has moved to @map. */
void kontend_ring_move(struct ring *ring, const void *map);
/*
 * Copy what an overwriting ring holds now, and from here on read only that, so that the
 * writer cannot overtake a slow reader. Returns the bytes copied; 0 if it is left as it was.
 */
size_t kontend_ring_freeze(struct ring *ring);
/*
 * End the sweep and go on from the head, as after damage. Returns the events skipped, or 0
 * if the header claims more than the ring can hold.
 */
uint64_t kontend_ring_skip(struct ring *ring);

/* These two set @ring->front, and return 0 or -EBADMSG. */
int kontend_ring_begin_sweep(struct ring *ring);
int kontend_ring_refill(struct ring *ring);
/* Count @ring->front as read. It stays intact until the ring is refilled. */
void kontend_ring_consume(struct ring *ring);
/* Give the writer the room that has been read. */
void kontend_ring_release(struct ring *ring);
/* Has this sweep left a quarter of the ring unread? */
bool kontend_ring_is_backlogged(const struct ring *ring);

int kontend_ring_add_accounts(const struct ring *ring, struct kontend_accounts *accounts);

#endif
