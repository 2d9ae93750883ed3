/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Merges rings in time order, one sweep at a time. */
#ifndef RING_MERGE_H
#define RING_MERGE_H

#include "ring/ring.h"

/* A heap of the rings that have a front. The caller provides room in @rings for them all. */
struct ring_merge {
	struct ring **rings;
	size_t count;
};

/* The ring whose front is oldest, or NULL at the end of the sweep. */
static inline struct ring *kontend_merge_oldest(const struct ring_merge *merge)
{
	return merge->count ? merge->rings[0] : NULL;
}

/* Add a ring whose sweep has begun, unless it has nothing to read. */
void kontend_merge_add(struct ring_merge *merge, struct ring *ring);
/* Restore the order after refilling the oldest ring. */
void kontend_merge_update(struct ring_merge *merge);

#endif
