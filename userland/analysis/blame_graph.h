/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who waited for whom in each group of a ranking. A row's time flows from its waiter to its lock,
 * on to the holder, and from there through whatever the holder itself waited for.
 */
#ifndef ANALYSIS_BLAME_GRAPH_H
#define ANALYSIS_BLAME_GRAPH_H

#include "analysis/ranking.h"

/* What the lightest edges give up, so that there is a limit to their number. */
enum edge_fold {
	FOLD_NOTHING,
	FOLD_THREAD,
	FOLD_THREAD_AND_LOCK,
};

struct blame_edge {
	uint32_t group; /* its index in the ranking */
	uint32_t step; /* even: from @site's waiter to its lock; odd: from the lock to its holder */
	uint32_t site; /* one of those that it stands for */
	enum edge_fold fold;
	bool closes_cycle; /* the holder is a waiter of this step or an earlier one */
	uint64_t wait_ns;
};

/* Returns an allocated array of *@count edges. */
struct blame_edge *blame_graph_edges(const struct ranking *ranking, size_t *count);

#endif
