/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The words of the ranked table, for all that show it to people. Texts returned as
 * "char *" are the caller's to free, and are not yet escaped.
 */
#ifndef FORMATS_TABLE_CELLS_H
#define FORMATS_TABLE_CELLS_H

#include "analysis/ranking.h"
#include "util/units.h"

/* Stands for the dropped waits where each wait needs a stack. */
#define DROPPED_FRAME "[dropped]"

/* The columns of numbers, in the table's order. */
enum figure {
	FIGURE_WAIT,
	FIGURE_SHARE,
	FIGURE_COUNT,
	FIGURE_P50,
	FIGURE_P99,
	FIGURE_MAX,
	/* Shown only when sorted by. */
	FIGURE_MEAN,
	FIGURE_SPIN,
	FIGURE_BLOCKED,
	NR_FIGURES,
};

const char *figure_title(enum figure figure); /* "WAIT" */
enum figure figure_of_sort(enum sort sort);
/* @summary is needed only for FIGURE_SHARE. */
struct unit_text figure_text(const struct summary *summary, const struct stats *stats,
			     enum figure figure);

struct unit_text key_title(enum key key); /* "LOCK" */
/*
 * key_label() and what people need beside it: "(in dput)" for a lock named after its
 * caller, an address's lock, a cgroup's pod, "name/12 (asleep, in /a.slice)" for a holder.
 */
char *site_cell(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu);
/* The same for a group, and for a class its size: "dentry.d_lockref (412 locks)". */
char *group_cell(const struct ranking *ranking, const struct group *group, enum key key);
/* Is anything known of who held the lock? */
bool site_has_holder(const struct capture *capture, uint32_t site);
/* A counter's value for people: "1.5 GiB", "2.40 GHz", "0.52", "R". */
struct unit_text quantity_text(enum capture_unit unit, int64_t value);
/* How long an open wait has lasted, or LABEL_UNKNOWN. */
struct unit_text elapsed_text(const struct capture_waiter *waiter);
/* "db/12 waits for mutex a_lock in do_work, behind db/13 (asleep), for 3.10 s" */
char *unfinished_text(const struct capture *capture, const struct capture_waiter *waiter);

#endif
