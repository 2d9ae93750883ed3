/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Two summaries side by side, per second. Rows are matched by lock type and names, never
 * by ids or addresses, so the two may come from different boots and machines.
 */
#ifndef ANALYSIS_COMPARISON_H
#define ANALYSIS_COMPARISON_H

#include "analysis/ranking.h"
#include "stages/filter.h"

enum side {
	BEFORE,
	AFTER,
	NR_SIDES
};

struct comparison_row {
	const char *labels[NR_KEYS]; /* as a group's, but threads and processes have no ids */
	uint32_t type;
	uint32_t site; /* with @cpu, one of its rows, on either side */
	uint32_t cpu;
	struct stats stats[NR_SIDES];
	double growth_ns; /* of the wait per second */
};

struct comparison {
	const struct summary *summaries[NR_SIDES];
	const struct capture *capture;
	struct query query;
	/* Those that each side's figures cover. BEFORE's rates are scaled to AFTER's number. */
	uint32_t nr_cpus[NR_SIDES];
	bool older_types_only; /* AFTER lacks the waits that the release of BEFORE could not see */
	/* Why the two sides' totals cannot be held against each other, if they cannot. */
	char **obstacles;
	size_t nr_obstacles;
	struct comparison_row **rows; /* by the size of their growth, whatever its sign */
	size_t nr_rows;
	/* private: */
	struct intern labels;
	struct intern table; /* holds the rows */
};

/*
 * The summaries must share their capture, have passed @filter, last some time, and outlive the
 * result. It starts with the obstacles that their blindness gives. If summary_predates_sleeps()
 * holds for @before, @after must have been filtered with older_types_only.
 */
struct comparison *comparison_new(const struct summary *before, const struct summary *after,
				  const struct query *query, const struct filter *filter);
void comparison_free(struct comparison *comparison);
void comparison_add_obstacle(struct comparison *comparison, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Did a release that knew no sleeps measure the kernel in any of it? */
bool summary_predates_sleeps(const struct summary *summary);

/* "before" or "after" */
const char *side_name(enum side side);
/* What the rates of @side are multiplied by, so that both are those of one number of CPUs. */
double comparison_scale(const struct comparison *comparison, enum side side);
/* An @amount of @side, per second and scaled. Every change is between two of these. */
double comparison_rate(const struct comparison *comparison, enum side side, uint64_t amount);
/* That rate of all the time waited, which is what the headline prints and the gate judges. */
double comparison_total(const struct comparison *comparison, enum side side);

double per_second(const struct summary *summary, uint64_t amount);
/* The growth is infinite if only @before is 0. */
double growth_percent(double before, double after);
/* How long the unfinished waits have lasted within the summary's time. */
uint64_t unfinished_wait_ns(const struct summary *summary);

#endif
