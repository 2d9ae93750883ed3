/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes room among a summary's rows, by merging those that differ only in what is not shown. The
 * heaviest threads, processes, locks and stacks keep their identity, whenever they came.
 */
#ifndef ANALYSIS_ROW_MERGE_H
#define ANALYSIS_ROW_MERGE_H

#include "analysis/query.h"
#include "capture/row_table.h"

struct merge_rules {
	struct query shown; /* rows stay apart if any of these keys tells them apart */
	bool shows_code_addresses;
	size_t nr_spare; /* rows that may stay beyond those, for the answer in words */
};

/* Where the rows have gone. */
struct row_moves {
	size_t nr_merged; /* rows that lost more than their CPU */

	/* private: */
	struct row_move *by_site;
	size_t count;
};

/* Merge within both tables. The rows of the @fixed sites stay as they are. */
struct row_moves row_merge(struct capture *capture, struct row_table *rows, struct row_table *holds,
			   const struct merge_rules *rules, const struct id_set *fixed);

/* Follow a row to its new place. Returns false if *@site had none. */
bool row_moves_apply(const struct row_moves *moves, uint32_t *site, uint32_t *cpu);

void row_moves_destroy(struct row_moves *moves);

#endif
