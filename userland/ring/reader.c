// SPDX-License-Identifier: LGPL-2.1-or-later
#include "ring/reader.h"

static int begin_sweep(struct kontend_reader *reader)
{
	for (size_t i = 0; i < reader->nr_rings; i++) {
		int err = kontend_ring_begin_sweep(&reader->rings[i]);

		if (err)
			return err;
		kontend_merge_add(&reader->merge, &reader->rings[i]);
	}
	return 0;
}

/* Replace the oldest ring's front, which the previous call returned. */
static int continue_sweep(struct kontend_reader *reader)
{
	int err = kontend_ring_refill(kontend_merge_oldest(&reader->merge));

	kontend_merge_update(&reader->merge);
	return err;
}

static void end_sweep(struct kontend_reader *reader)
{
	reader->merge.count = 0;
	reader->backlogged = false;
	for (size_t i = 0; i < reader->nr_rings; i++) {
		kontend_ring_release(&reader->rings[i]);
		reader->backlogged |= kontend_ring_is_backlogged(&reader->rings[i]);
	}
}

void kontend_reader_freeze(struct kontend_reader *reader)
{
	for (size_t i = 0; i < reader->nr_rings; i++)
		kontend_ring_freeze(&reader->rings[i]);
}

int kontend_reader_next_until(struct kontend_reader *reader, uint64_t horizon_ns,
			      const struct kontend_record **record)
{
	int err = reader->merge.count ? continue_sweep(reader) : begin_sweep(reader);
	struct ring *oldest = kontend_merge_oldest(&reader->merge);

	if (err || !oldest || oldest->front->time > horizon_ns) {
		end_sweep(reader);
		return err;
	}
	*record = oldest->front;
	kontend_ring_consume(oldest);
	return 1;
}
