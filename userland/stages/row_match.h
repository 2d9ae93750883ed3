/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the row that counts a given wait. The row's site may differ from the wait's in its holder
 * and CPU, and may lack its thread, stack or address. A row answers for no more waits of a length
 * than its histogram holds.
 */
#ifndef STAGES_ROW_MATCH_H
#define STAGES_ROW_MATCH_H

#include "capture/stream.h"
#include "util/intern.h"

#define NO_ROW SIZE_MAX

/* What is known of a wait that may have ended. */
struct sought_wait {
	uint32_t tid;
	uint32_t type;
	uint32_t site; /* 0 if it has been forgotten */
	uint32_t cpu;
	uint64_t min_ns; /* its length lies between these */
	uint64_t max_ns;
};

/* Start with all zero but @capture. */
struct row_match {
	const struct capture *capture;
	uint64_t period_ns; /* the length of the rows' period */
	/* private: */
	struct intern chains; /* by type and thread: one more than the index of its first row */
	uint32_t types;
	struct row_link *links; /* by row */
	size_t nr_links;
	size_t links_capacity;
};

/* First announce each thread and lock type that will be asked about, and then give the rows. */
void row_match_expect(struct row_match *match, uint32_t tid, uint32_t type);
void row_match_index(struct row_match *match, const struct capture_row *rows, size_t nr_rows);

/* The index of the row that suits @wait best, or NO_ROW. @rows are those that were indexed. */
size_t row_match_find(const struct row_match *match, const struct capture_row *rows,
		      const struct sought_wait *wait);
/* The row @index, which was found for @wait, now answers for it. */
void row_match_claim(struct row_match *match, const struct capture_row *rows, size_t index,
		     const struct sought_wait *wait);
/* How many waits of the row @index in @bucket have not been claimed. */
uint64_t row_match_unclaimed(const struct row_match *match, const struct capture_row *rows,
			     size_t index, unsigned int bucket);

/* Forget the rows and what was announced. */
void row_match_clear(struct row_match *match);
void row_match_destroy(struct row_match *match);

#endif
