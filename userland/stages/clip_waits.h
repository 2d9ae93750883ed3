/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Applies a minimum wait and a time range, which cut through rows. A period whose events
 * are complete gets new rows, summed from them. Any other keeps its own: they are kept
 * whole if the range touches the period, and cut at the minimum by their histograms.
 * Timers and holds are kept whole with their periods, holds only once a wait for their lock has
 * reached the minimum. Waits stay whole: those that the range's end cuts become waiters, and
 * stages/passed_time.h divides their time.
 */
#ifndef STAGES_CLIP_WAITS_H
#define STAGES_CLIP_WAITS_H

#include "capture/row_table.h"
#include "stages/clip_annotations.h"
#include "stages/filter.h"
#include "stages/held_period.h"
#include "stages/lock_set.h"

struct clip_waits {
	struct capture_sink sink;
	/* What was not exact. */
	uint64_t widened_ns; /* time outside the range that was kept */
	uint64_t estimated_waits; /* waits kept from rows that the minimum cut through */
	uint64_t undivided_ns; /* time after the floor whose rows had to be left out */

	/* private: */
	const struct capture *capture;
	uint64_t min_wait_ns;
	int64_t since_ns;
	int64_t until_ns;
	int64_t floor_ns;
	int64_t emitted_end_ns; /* on the wall clock; 0 before the first period */
	bool has_events;
	bool has_annotations;
	struct clip_annotations annotations;
	struct lock_set long_waits; /* the locks of those that reached the minimum */

	/*
	 * Waits that rows have counted, less events and reported losses. A ring reports a loss
	 * only when it is next written to, so a rise in this is the first sign of one.
	 */
	uint64_t owed; /* wraps below 0 while events are ahead */
	int64_t owed_before;

	/* The period is held back until its end, when it is clear which sums to use. */
	struct capture_period period;
	uint64_t lost_events;
	struct row_table event_sums;
	struct row_table row_sums;
	struct held_period held;
	size_t nr_cut; /* the first of its waiters, made from events that ended after the range */
	struct held_period start; /* the waits that were open when the range began */
};

/*
 * For one file, which was recorded with events if @has_events. Unless it is 0, the range starts no
 * earlier than @floor_ns on the wall clock, and is never widened beyond that.
 */
void clip_waits_init(struct clip_waits *clip, const struct capture *capture,
		     const struct filter *filter, bool has_events, int64_t floor_ns,
		     struct capture_sink *next);
void clip_waits_clear(struct clip_waits *clip);
void clip_waits_keep_ids(struct clip_waits *clip, struct id_set *kept);

#endif
