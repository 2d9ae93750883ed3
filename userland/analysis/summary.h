/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sink that sums a stream's rows. Its memory follows the number of distinct sites
 * and CPUs unless it is bounded, and never that of events or periods. Only the fields that say so may be written.
 */
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "analysis/annotation_totals.h"
#include "analysis/interval_attribution.h"
#include "analysis/row_merge.h"
#include "analysis/timeline.h"
#include "capture/lock_types.h"
#include "capture/row_table.h"
#include "stages/filter.h"

#define SUMMARY_MAX_HITS 100
/* For summary_bound(): about 50 MiB. */
#define SUMMARY_USUAL_ROOM 600000

struct summary_node {
	uint32_t node;
	uint64_t duration_ns;
	int64_t start_wall_ns;
	int64_t end_wall_ns;
	/* private: */
	uint64_t own_ns; /* that no earlier node of its machine measured */
	uint32_t highest_cpu;
};

/* What fired a trigger. */
struct summary_hit {
	uint32_t node;
	int64_t wall_ns;
	char *text;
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
	uint64_t hidden; /* CAPTURE_HIDDEN_* */
	struct kontend_spin_watch spin_watch; /* of all nodes, in wall-clock time */
	uint32_t measured_types; /* on any machine */
	uint32_t unmeasured_types; /* likewise */

	/* The periods' sums, from which analysis/thread_times.h makes the figures. */
	struct capture_thread_times threads;
	bool has_untimed_threads; /* some period has no times */
	bool has_several_filters; /* the periods' times are of different threads */

	/* Whoever feeds the summary sets these, since the stream does not tell them. */
	bool is_filtered;
	bool has_merged_holders;
	uint32_t asked_types; /* 0 if that is not known */
	uint64_t overlap_ns; /* that several captures of a machine cover */
	uint64_t undivided_ns; /* after an overlap, whose waits were left out for lack of events */

	uint64_t duration_ns; /* measured on at least one node */
	uint64_t cpu_time_ns; /* each machine's duration times its CPUs */
	uint32_t nr_cpus; /* of all machines */
	int64_t start_wall_ns;
	int64_t end_wall_ns;
	struct summary_node *nodes; /* by their start */
	size_t nr_nodes;
	size_t nr_machines; /* distinct names among them, workers aside */
	size_t nr_workers;

	/* Open at the end of each node's last period, and not counted. Longest first. */
	struct capture_waiter *unfinished;
	size_t nr_unfinished;

	struct summary_hit hits[SUMMARY_MAX_HITS];
	size_t nr_hits;
	uint64_t nr_more_hits; /* that found no room */

	struct summary_timeline timeline; /* adds up to the totals */
	struct annotation_totals annotation_totals;
	struct row_table holds; /* see analysis/holds.h */
	uint64_t nr_merged_rows; /* that lost detail to make room */

	/* private: */
	struct row_table rows;
	struct merge_rules rules;
	size_t room;
	size_t survivors; /* how much of it was taken just after the last collection */
	struct attribution *attribution;
	struct interval_split split;
	bool has_made_room; /* since is_full() was last asked */
	bool keeps_rows_whole;
	struct row_table parts; /* of the rows, if those are kept whole */
	struct capture *writable; /* @capture, to add sites to */
	struct capture_period period;
	struct summary_node *period_node;
	bool period_is_last; /* of its node so far */
	struct summary_slot period_sum;
	bool has_cpus;
	uint64_t cpu_mask[KONTEND_MAX_CPUS / 64];
	size_t nodes_capacity;
	size_t unfinished_capacity;
};

struct summary *summary_new(const struct capture *capture);
void summary_free(struct summary *summary);
/* Forget everything, between two periods. */
void summary_clear(struct summary *summary);

/* Set asked_types, and is_filtered if @filter leaves out any waits but by their time. */
void summary_note_filter(struct summary *summary, const struct filter *filter);
/* The stream is over, and came from captures: count only those of their CPUs that @filter kept. */
void summary_select_cpus(struct summary *summary, const struct filter *filter);

/*
 * Split the rows among intervals, for KEY_INTERVAL. Call it before the stream starts, which
 * must have events. @capture is the summary's own.
 */
void summary_split_by_interval(struct summary *summary, struct capture *capture);
/* The same, but only for summary_finest_rows(), and cheaply if the stream has no intervals. */
void summary_note_intervals(struct summary *summary, struct capture *capture);
/*
 * Let memory follow what is @shown, while capture files are read. Rows are merged when they and the
 * dictionary outgrow @room, which counts entries. Call it after summary_note_intervals(), if at all.
 */
void summary_bound(struct summary *summary, struct capture *capture, const struct query *shown,
		   bool shows_code_addresses, size_t room);

/* Add all the ids that it holds, and that are not pinned, to @kept. */
void summary_keep_ids(const struct summary *summary, struct id_set *kept);

/* The stream is over. Only after this are the rows split and the plots complete. */
void summary_finish(struct summary *summary);

bool summary_is_split_by_interval(const struct summary *summary);
/* The rows, with the intervals in their sites as far as those are known. */
const struct row_table *summary_finest_rows(const struct summary *summary);

/* Whether several machines were merged, so that rows need KEY_NODE to be told apart. */
bool summary_has_several_names(const struct summary *summary);
/* Whether it holds only saved profilers, which measure no waits. */
bool summary_is_of_workers(const struct summary *summary);

/* Whether it holds sleeps on no lock, and nothing else. */
bool summary_is_of_sleeps(const struct summary *summary);
/* The time in the rows of a mask of @types. */
uint64_t summary_wait_ns(const struct summary *summary, uint32_t types);
/* The part of the totals that is sleep on no lock. */
uint64_t summary_sleep_ns(const struct summary *summary);

/* A row is empty if all its time has been taken back. */
size_t summary_nr_rows(const struct summary *summary);
const struct capture_row *summary_row(const struct summary *summary, size_t index);

#endif
