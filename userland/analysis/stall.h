/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stage that finds the longest wait for a lock, and what its lock and its holders did meanwhile.
 * It reads the stream once, in bounded memory. Times are the wall clock's.
 */
#ifndef ANALYSIS_STALL_H
#define ANALYSIS_STALL_H

#include "analysis/summary.h"

enum stall_mark_kind {
	MARK_EVENT, /* a whole wait */
	MARK_SEEN, /* a wait as it was last listed; its end has no event */
	MARK_OPEN, /* a wait that outlasted its capture */
	MARK_ROW, /* a row's longest wait; its times tell only its length */
	MARK_LOOK, /* no wait, but a listed wait's holder and its state at @to_ns */
};

struct stall_mark {
	uint32_t site;
	uint8_t kind; /* enum stall_mark_kind */
	bool start_is_unknown; /* it began at @from_ns or before */
	uint64_t from_ns;
	uint64_t to_ns;
};

struct stall {
	struct stall_mark worst;
	uint64_t from_ns; /* the measured time around it */
	uint64_t to_ns;
	/* Its site, then what each holder in turn waited at. */
	uint32_t chain[CAPTURE_MAX_CHAIN];
	size_t chain_length;
	/* Other waits for its lock, those of the chain's holders, and the looks at those holders. */
	struct stall_mark *marks;
	size_t nr_marks;
	size_t nr_omitted; /* shorter waits of those kinds */
	uint64_t forgotten_ns; /* waits no longer than this may have found no room */
	uint64_t unplaced_ns; /* a row has a longer wait, of this length, with no event; or 0 */
	bool lacks_events; /* some waits, at any time, were counted and have no event */
};

struct stall_finder;

struct stall_finder *stall_finder_new(const struct capture *capture);
void stall_finder_free(struct stall_finder *finder);
/* The caller sets its next sink. */
struct capture_sink *stall_finder_sink(struct stall_finder *finder);
/* Call this once, when @summary has had the same stream. NULL if nothing waited for a lock. */
const struct stall *stall_finder_finish(struct stall_finder *finder, const struct summary *summary);

/* Are the two sites' waits for the very same lock, as far as can be told? */
bool sites_share_lock(const struct capture *capture, uint32_t left, uint32_t right);

#endif
