/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A recorder's rings, read as one stream in time order. kontend_reader_open() maps them. A
 * sweep is one reading of the rings, which takes in what they held when it began.
 */
#ifndef RING_READER_H
#define RING_READER_H

#include "ring/merge.h"

struct kontend_reader {
	struct ring *rings;
	size_t nr_rings;
	struct ring_merge merge; /* empty between sweeps */
	bool backlogged; /* the last sweep left a quarter of some ring unread */
};

/*
 * How far behind the clock a sweep should stop. A record appears some time after its clock
 * reading, and later still if its writer is interrupted or is a virtual CPU. With a backlog the
 * margin is short, so that the rings do not overflow.
 */
static inline uint64_t kontend_hold_back_ns(bool backlogged)
{
	return backlogged ? 100000 : 10000000;
}

/* Call kontend_ring_freeze() for each ring, before the only sweep. */
void kontend_reader_freeze(struct kontend_reader *reader);
/*
 * Point *@record at the oldest unread record and return 1. The sweep ends with 0 once there is
 * none up to @horizon_ns, or with -EBADMSG if a ring is damaged. The next call begins another.
 */
int kontend_reader_next_until(struct kontend_reader *reader, uint64_t horizon_ns,
			      const struct kontend_record **record);

#endif
