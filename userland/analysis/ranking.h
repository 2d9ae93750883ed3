/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary's rows, grouped by keys and sorted: what every table shows. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "analysis/query.h"
#include "analysis/summary.h"

/*
 * Rows with the same lock type and labels. They also agree on the keys' fields and on the
 * implied keys, so those can be read from @site.
 */
struct group {
	const char **labels; /* key_label() for each of the query's keys, in their order; then NULL */
	uint32_t site; /* with @cpu, the row that waited longest */
	uint32_t cpu;
	uint32_t type;
	uint32_t instances; /* distinct locks; 0 if some were merged while recording */
	struct stats stats;
};

struct ranking {
	const struct summary *summary;
	const struct capture *capture;
	struct query query;
	struct group *groups;
	size_t nr_groups; /* within the limit */
	size_t nr_all_groups; /* @groups holds these too; with the dropped, they make the totals */
	struct ranking *holds; /* its caller may set this, for a report to show as well */
	/* private: */
	const struct row_table *rows;
	struct intern labels;
	const char **label_lists; /* of all groups */
	uint32_t *row_groups;
};

/* @summary must outlive the result. Later changes to it do not reach the groups. */
struct ranking *ranking_new(const struct summary *summary, const struct query *query);
/* The same for its holds, but for the dropped. A lock's readers and writers share a group. */
struct ranking *ranking_of_holds(const struct summary *summary, const struct query *query);
void ranking_free(struct ranking *ranking);

/* @slot as statistics, of which only FIGURES_SUMS mean anything. */
static inline struct stats slot_stats(struct summary_slot slot)
{
	return (struct stats){ .count = slot.count,
			       .wait_ns = slot.wait_ns,
			       .spin_ns = slot.spin_ns };
}

/* The sum of the groups beyond the limit. */
struct summary_slot ranking_omitted(const struct ranking *ranking);

/* The group of summary_row(@index), as the summary then was. An empty row has none. */
const struct group *ranking_group_of(const struct ranking *ranking, size_t index);

#endif
