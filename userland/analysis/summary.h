/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sink that sums a stream's rows. Its memory follows the number of distinct sites
 * and CPUs, never that of events or periods. Read its fields; do not write them.
 */
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "analysis/annotation_totals.h"
#include "analysis/interval_attribution.h"
#include "capture/row_table.h"

#define SUMMARY_MAX_SLOTS 240

struct summary_node {
	uint32_t node;
	uint64_t duration_ns;
	int64_t start_wall_ns;
	int64_t end_wall_ns;
};

/* The waits that ended in a stretch of time. A period is shared evenly among its slots. */
struct summary_slot {
	uint64_t count;
	uint64_t wait_ns;
	uint64_t spin_ns;
};

/* Waiting over time. Slot i starts at start_wall_ns + i * slot_ns; they add up to the totals. */
struct summary_timeline {
	int64_t start_wall_ns;
	uint64_t slot_ns;
	size_t nr_slots;
	struct summary_slot slots[SUMMARY_MAX_SLOTS];
};

struct summary {
	struct capture_sink sink;
	const struct capture *capture;

	/* The rows and what was dropped. Its histogram, extremes and failures are the rows'. */
	struct stats totals;
	struct summary_slot dropped;
	struct summary_slot undecided; /* dropped, and in no total: a filter may not match them */
	uint64_t missed;
	uint64_t lost_events; /* the rows count their waits all the same */
	uint64_t lost_application_events; /* those among them from applications' rings */
	uint32_t blind; /* KONTEND_BLIND_* and CAPTURE_BLIND_* */

	uint64_t duration_ns; /* measured on at least one node */
	uint64_t cpu_time_ns; /* each node's duration times its CPUs */
	uint32_t nr_cpus; /* of all machines */
	int64_t start_wall_ns;
	int64_t end_wall_ns;
	struct summary_node *nodes; /* by their start */
	size_t nr_nodes;
	size_t nr_machines; /* distinct names among them, workers aside */
	size_t nr_workers;

	/* Open at the end of each node's last period, and in no total. Longest first. */
	struct capture_waiter *unfinished;
	size_t nr_unfinished;

	struct summary_timeline timeline;
	struct annotation_totals annotation_totals;

	/* private: */
	struct row_table rows;
	struct attribution *attribution;
	struct interval_split split;
	struct capture *writable; /* @capture, to add sites to */
	struct capture_period period;
	struct summary_slot period_sum;
	size_t nodes_capacity;
	size_t unfinished_capacity;
};

struct summary *summary_new(const struct capture *capture);
void summary_free(struct summary *summary);
/* Forget everything, between two periods. */
void summary_clear(struct summary *summary);

/*
 * Split the rows among intervals, for KEY_INTERVAL. Call it before the stream starts, which
 * must have events. @capture is the summary's own.
 */
void summary_split_by_interval(struct summary *summary, struct capture *capture);
/* The stream is over. Only after this are the rows split and the plots complete. */
void summary_finish(struct summary *summary);

bool summary_is_split_by_interval(const struct summary *summary);

/* Whether several machines were merged, so that rows need KEY_NODE to be told apart. */
bool summary_has_several_names(const struct summary *summary);
/* Whether it holds only saved profilers, which measure no waits. */
bool summary_is_of_workers(const struct summary *summary);

size_t summary_nr_rows(const struct summary *summary);
const struct capture_row *summary_row(const struct summary *summary, size_t index);

#endif
