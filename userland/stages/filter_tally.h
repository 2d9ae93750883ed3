/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Notes which items of a command's filter matched anything, and explains those that did not.
 * It holds no dictionary ids, so it may outlast several sessions.
 */
#ifndef STAGES_FILTER_TALLY_H
#define STAGES_FILTER_TALLY_H

#include "stages/filter_items.h"

struct tally_sums {
	/* The waits that were left out because they lack what the filter asks about. */
	uint64_t undecided_count;
	uint64_t undecided_wait_ns;
	uint64_t task_matches; /* it rises when a stream has any of the filter's tasks */
};

struct filter_tally {
	struct tally_sums sums;
	bool any_passed; /* a wait has passed the whole filter */

	/* private: */
	struct filter filter;
	struct filter_items items;
	unsigned int at_source; /* the parts that all subjects have passed before they arrive */
	bool unexplained;
	bool any_wait;
	uint64_t cpus[KONTEND_MAX_CPUS / 64]; /* those that were seen */
	struct intern names[NR_ITEM_KINDS]; /* likewise */
};

/* @filter is the whole of the user's, and its strings are borrowed. */
void filter_tally_init(struct filter_tally *tally, const struct filter *filter);
void filter_tally_destroy(struct filter_tally *tally);

/* The filter stage calls these. It applies @parts itself, and its source has applied the rest. */
void filter_tally_start(struct filter_tally *tally, unsigned int parts);
void filter_tally_add(struct filter_tally *tally, const struct filter_subject *subject);
void filter_tally_add_cpu(struct filter_tally *tally, uint64_t cpu);

/* Has any item matched nothing, or have all together? The CPUs count as one item. */
bool filter_tally_missed(const struct filter_tally *tally);
/* Say on standard error what matched nothing, and what is undecided, unless that has been said. */
void filter_tally_explain(struct filter_tally *tally);

#endif
