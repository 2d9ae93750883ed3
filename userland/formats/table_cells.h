/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The words of the ranked table, for all that show it to people. Texts returned as
 * "char *" are the caller's to free, and are not yet escaped.
 */
#ifndef FORMATS_TABLE_CELLS_H
#define FORMATS_TABLE_CELLS_H

#include <stdio.h>

#include "analysis/ranking.h"
#include "util/units.h"

/* The one frame of the dropped waits, in formats where each wait needs a stack. */
#define DROPPED_FRAME "[dropped]"

/* How the cell of several locks ends, after their number. */
#define LOCKS_ENDING " locks)"

/* Whether a table for @query has a column for @figure. */
bool figure_has_column(enum figure figure, const struct query *query);
/* @summary is needed only for FIGURE_UNIT_PERCENT. */
struct unit_text figure_text(const struct summary *summary, const struct stats *stats,
			     enum figure figure);

/* Whether @key gets a column of its own after the type's. A stack goes under its row. */
bool key_has_column(enum key key);
bool query_has_stacks(const struct query *query);
/* Under a row, the frames of each of @query's keys that is a stack. */
void write_key_stacks(FILE *out, const struct capture *capture, const struct query *query,
		      uint32_t site, int indent);
/* site_cell() for a group, with a class's size: "dentry.d_lockref (412 locks)". */
char *group_cell(const struct ranking *ranking, const struct group *group, enum key key);
/* Whether anything is known of who held the lock. */
bool site_has_holder(const struct capture *capture, uint32_t site);
/* A counter's value for people: "1.5 GiB", "2.40 GHz", "0.52", "R". */
struct unit_text quantity_text(enum capture_unit unit, int64_t value);
/* How long an open wait has lasted, or LABEL_UNKNOWN. */
struct unit_text elapsed_text(const struct capture_waiter *waiter);
/* "db/12 waits for mutex a_lock in do_work, behind db/13 (asleep), for 3.10 s" */
char *unfinished_text(const struct capture *capture, const struct capture_waiter *waiter);

#endif
