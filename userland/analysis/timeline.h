/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waiting over time, in a bounded number of slots. An all-zero timeline is empty. */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include <stddef.h>
#include <stdint.h>

#define SUMMARY_MAX_SLOTS 240

/* The waiting that passed in a stretch of time, and the number of waits that ended in it. */
struct summary_slot {
	uint64_t count;
	uint64_t wait_ns;
	uint64_t spin_ns;
};

/* Slot i starts at start_wall_ns + i * slot_ns. */
struct summary_timeline {
	int64_t start_wall_ns;
	uint64_t slot_ns;
	size_t nr_slots;
	struct summary_slot slots[SUMMARY_MAX_SLOTS];
};

void slot_add(struct summary_slot *slot, const struct summary_slot *other);
/* Take as much of @wanted's spinning and blocked time out of @slot as it has. Returns that. */
struct summary_slot slot_take(struct summary_slot *slot, struct summary_slot wanted);

/* Extend the timeline over this time. The first that it covers sets the width of its slots. */
void timeline_cover(struct summary_timeline *timeline, int64_t start, int64_t end);
/* Share @sums evenly among the slots from @start to @end. */
void timeline_add(struct summary_timeline *timeline, int64_t start, int64_t end,
		  struct summary_slot sums);
/* Take back time that was added so. */
void timeline_take(struct summary_timeline *timeline, int64_t start, int64_t end,
		   struct summary_slot sums);

#endif
