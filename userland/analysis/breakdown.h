/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The groups of a ranking, each split by further keys: its stacks, say, or its holders. */
#ifndef ANALYSIS_BREAKDOWN_H
#define ANALYSIS_BREAKDOWN_H

#include "analysis/ranking.h"

/* The waits that a group and a part have in common. */
struct breakdown_cell {
	const struct group *group;
	const struct group *part;
	uint64_t count;
	uint64_t wait_ns;
};

struct breakdown {
	struct ranking *parts; /* the whole summary, by the further keys */
	struct breakdown_cell *cells; /* in the order of the groups, then longest wait first */
	size_t nr_cells;
};

/* @ranking must outlive the result, and its summary be as it was when ranked. */
struct breakdown *breakdown_new(const struct ranking *ranking, const struct query *query);
void breakdown_free(struct breakdown *breakdown);

#endif
