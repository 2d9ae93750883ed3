/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Holds a trace's events back, within a limit on their bytes. Beyond it, the kind that takes the most
 * gives way: slices are kept by their length, and the rest by slots of time.
 */
#ifndef FORMATS_CHROME_SELECTION_H
#define FORMATS_CHROME_SELECTION_H

#include "formats/chrome_tracks.h"

enum event_kind {
	EVENT_WAIT,
	EVENT_INTERVAL, /* or call */
	/* Of each series of these kinds, a slot keeps the lowest, the highest and the last. */
	EVENT_MESSAGE,
	EVENT_COUNTER,
	EVENT_PERIOD,
	EVENT_LOSS,
	NR_EVENT_KINDS,
};

static inline bool event_goes_by_length(enum event_kind kind)
{
	return kind <= EVENT_INTERVAL;
}

struct event_facts {
	struct track *track;
	uint64_t time_ns;
	double value; /* a slice's length, or what else tells its series' events apart */
	uint32_t series; /* a hash */
	uint8_t kind;
	bool is_unfinished; /* it goes after all the other slices */
};

struct kind_selection {
	uint64_t count;
	uint64_t nr_omitted;
	uint64_t longest_omitted_ns;
	uint64_t slot_ns; /* 0 while all are kept */
	unsigned int series_shift; /* one series in two to the power of this is kept */

	/* private: */
	size_t bytes;
	double least_rank;
};

/* Start with all zero but @max_bytes. */
struct selection {
	size_t max_bytes;
	uint64_t nr_omitted;
	struct kind_selection kinds[NR_EVENT_KINDS];

	/* private: */
	struct held_event **events;
	size_t count;
	size_t capacity;
	size_t bytes;
	uint64_t latest_ns;
};

/* Returns true, and counts it, if a slice of @kind is too short to be worth adding. */
bool selection_omits(struct selection *selection, enum event_kind kind, uint64_t length_ns);

void selection_add(struct selection *selection, const struct event_facts *facts, const char *text,
		   size_t length);

/* Write the events that are left, in their order. */
void selection_write(struct selection *selection, struct json *json);

void selection_destroy(struct selection *selection);

#endif
