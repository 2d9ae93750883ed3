/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For merging a recorder's rings with others. None of this is exported. */
#ifndef LIB_READER_H
#define LIB_READER_H

#include <kontend/kontend.h>
#include <stdbool.h>

/*
 * A record appears a moment after its time was taken: longer if the writer is
 * interrupted, or is a virtual CPU. Waiting that out must not cost events.
 */
static inline uint64_t kontend_hold_back_ns(bool crowded)
{
	return crowded ? 100000 : 10000000;
}

/* Did the last pass leave a quarter of some ring unread? */
bool kontend_reader_is_crowded(const struct kontend_reader *reader);
/* Before the only pass: kontend_ring_freeze() for each ring. */
void kontend_reader_freeze(struct kontend_reader *reader);
/* As kontend_reader_next(), but the pass ends at the first record after @horizon_ns. */
int kontend_reader_next_until(struct kontend_reader *reader, uint64_t horizon_ns,
			      const struct kontend_record **record);

#endif
