/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sink that sums all that is not a wait: timers, intervals and counters. Its memory follows
 * the number of distinct names and sampled subjects. Each summary has one.
 *
 * Nodes with the same labels, such as two captures of one machine, are summed as one origin.
 */
#ifndef ANALYSIS_ANNOTATION_TOTALS_H
#define ANALYSIS_ANNOTATION_TOTALS_H

#include "capture/stream.h"
#include "analysis/plot.h"
#include "util/intern.h"

/* This many sampled counters get a plot, and as many named ones. */
#define MAX_COUNTER_PLOTS 128

/* A timer or an interval, over all processes. @stats.wait_ns is its total time. */
struct duration_sum {
	uint32_t node; /* the first of its origin, here and below */
	uint32_t name;
	uint32_t owner; /* only timers have these two */
	uint32_t description;
	struct stats stats;
};

/* One counter of one subject. */
struct series {
	struct counter_sum *counter;
	struct capture_sample last;
	int64_t first;
	int64_t min;
	int64_t max;
	uint64_t increase; /* the sum of its rises */
};

/* One counter over all its subjects. */
struct counter_sum {
	struct capture_counter info;
	uint32_t nr_series;
	int64_t min; /* of any one subject */
	int64_t max;
	uint64_t increase;
	const struct series *most; /* the one that rose most, or was highest if not cumulative */
	/* On the wall clock: its increase if it is cumulative, or else its integral. May be NULL. */
	struct plot *plot;
};

struct annotation_totals {
	struct capture_sink sink;
	const struct capture *capture;
	struct intern timers; /* of struct duration_sum */
	struct intern intervals; /* likewise */
	struct intern counters; /* of struct counter_sum */
	struct intern series; /* of struct series */
	struct intern origins; /* of node ids */
	uint64_t nr_annotations[NR_ANNOTATION_KINDS];
	/* private: */
	uint32_t last_node;
	uint32_t last_origin;
	uint32_t nr_plots[2];
};

void annotation_totals_init(struct annotation_totals *totals, const struct capture *capture);
/* Let the named counters of @node keep their last values until @end_ns, on its clock. */
void annotation_totals_hold(struct annotation_totals *totals, uint32_t node, uint64_t end_ns);
void annotation_totals_clear(struct annotation_totals *totals);

bool annotation_totals_is_empty(const struct annotation_totals *totals);
/* Whether the sums must be shown with their nodes' labels: there are several, or a worker. */
bool annotation_totals_needs_origins(const struct annotation_totals *totals);
/* The entries of @sums, the longest in total first. The caller frees the array. */
const struct duration_sum **durations_ranked(const struct intern *sums);

#endif
