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

/* Of sampled counters, and as many of named ones. */
#define ACTIVITY_MAX_PLOTS 128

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
	const struct series *most; /* which rose most if it is cumulative, or else was highest */
	/* On the wall clock: its increase if it is cumulative, or else its integral. May be NULL. */
	struct plot *plot;
};

struct activity {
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

void activity_init(struct activity *activity, const struct capture *capture);
/* Let the named counters of @node keep their last values until @end_ns, on its clock. */
void activity_hold(struct activity *activity, uint32_t node, uint64_t end_ns);
void activity_clear(struct activity *activity);

bool activity_is_empty(const struct activity *activity);
/* Do its sums need their nodes' labels to be understood? */
bool activity_needs_origins(const struct activity *activity);
/* The entries of @sums, the longest in total first. The caller frees the array. */
const struct duration_sum **durations_ranked(const struct intern *sums);

#endif
