// SPDX-License-Identifier: LGPL-2.1-or-later
#include "ring/merge.h"

static bool is_older(const struct ring *a, const struct ring *b)
{
	return a->front->time < b->front->time;
}

void kontend_merge_add(struct ring_merge *merge, struct ring *ring)
{
	struct ring **heap = merge->rings;
	size_t child;

	if (!ring->front)
		return;
	for (child = merge->count++; child && is_older(ring, heap[(child - 1) / 2]);
	     child = (child - 1) / 2)
		heap[child] = heap[(child - 1) / 2];
	heap[child] = ring;
}

void kontend_merge_update(struct ring_merge *merge)
{
	struct ring **heap = merge->rings, *ring = heap[0];
	size_t parent = 0, child;

	if (!ring->front)
		ring = heap[--merge->count];
	for (; (child = 2 * parent + 1) < merge->count; parent = child) {
		if (child + 1 < merge->count && is_older(heap[child + 1], heap[child]))
			child++;
		if (!is_older(heap[child], ring))
			break;
		heap[parent] = heap[child];
	}
	heap[parent] = ring;
}
