// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_selection.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/units.h"

/* About what the events that name a track take. */
#define NAME_BYTES 200
/* Making room frees one part in this many. */
#define FREED_PARTS 4
/* Five hours, which still leaves a double some bits for the ties. */
#define UNFINISHED_RANK ((double)(1ULL << 44))

struct held_event {
	struct event_facts facts;
	uint32_t bytes;
	float tie; /* from 0 to 1, so that the equal slices that stay are spread over time */
	char text[];
};

/* Indexes of events. */
struct slot {
	size_t lowest;
	size_t highest;
	size_t last;
};

static double rank_of(const struct held_event *event)
{
	return event->facts.value + event->tie + (event->facts.is_unfinished ? UNFINISHED_RANK : 0);
}

static void count_omitted(struct selection *selection, enum event_kind kind, double value)
{
	struct kind_selection *of_kind = &selection->kinds[kind];

	selection->nr_omitted++;
	of_kind->nr_omitted++;
	if (event_goes_by_length(kind))
		of_kind->longest_omitted_ns = MAX(of_kind->longest_omitted_ns, (uint64_t)value);
}

/* This leaves a gap, for close_gaps(). */
static void omit(struct selection *selection, size_t index)
{
	struct held_event *event = selection->events[index];

	count_omitted(selection, event->facts.kind, event->facts.value);
	selection->kinds[event->facts.kind].bytes -= event->bytes;
	selection->bytes -= event->bytes + (--event->facts.track->nr_events ? 0 : NAME_BYTES);
	free(event);
	selection->events[index] = NULL;
}

static void close_gaps(struct selection *selection)
{
	size_t count = 0;

	for (size_t i = 0; i < selection->count; i++) {
		if (selection->events[i])
			selection->events[count++] = selection->events[i];
	}
	selection->count = count;
}

static struct slot *slot_of(struct intern *slots, const struct selection *selection, size_t index)
{
	const struct event_facts *facts = &selection->events[index]->facts;
	const uint64_t key[] = { facts->series,
				 facts->time_ns / selection->kinds[facts->kind].slot_ns };
	bool added;
	struct slot *slot = intern_get(slots, key, sizeof(key), &added);

	if (added)
		*slot = (struct slot){ index, index, index };
	return slot;
}

static void thin_by_slots(struct selection *selection, enum event_kind kind)
{
	uint64_t series_mask = (1ULL << selection->kinds[kind].series_shift) - 1;
	struct intern slots = { .value_size = sizeof(struct slot) };
	struct held_event **events = selection->events;

	for (size_t i = 0; i < selection->count; i++) {
		struct slot *slot = events[i]->facts.kind == kind ? slot_of(&slots, selection, i) :
								    NULL;

		if (!slot)
			continue;
		if (events[i]->facts.value < events[slot->lowest]->facts.value)
			slot->lowest = i;
		if (events[i]->facts.value > events[slot->highest]->facts.value)
			slot->highest = i;
		slot->last = i;
	}
	for (size_t i = 0; i < selection->count; i++) {
		const struct slot *slot =
			events[i]->facts.kind == kind ? slot_of(&slots, selection, i) : NULL;

		/* The added bit lets the last doubling of the mask leave out every series. */
		if (slot && ((i != slot->lowest && i != slot->highest && i != slot->last) ||
			     ((events[i]->facts.series | 1ULL << 32) & series_mask)))
			omit(selection, i);
	}
	intern_clear(&slots);
}

static void thin_by_rank(struct selection *selection, enum event_kind kind)
{
	for (size_t i = 0; i < selection->count; i++) {
		if (selection->events[i]->facts.kind == kind &&
		    rank_of(selection->events[i]) <= selection->kinds[kind].least_rank)
			omit(selection, i);
	}
}

static void thin(struct selection *selection, enum event_kind kind)
{
	if (selection->kinds[kind].slot_ns)
		thin_by_slots(selection, kind);
	else if (selection->kinds[kind].least_rank)
		thin_by_rank(selection, kind);
	close_gaps(selection);
}

static void thin_all(struct selection *selection)
{
	for (enum event_kind kind = 0; kind < NR_EVENT_KINDS; kind++)
		thin(selection, kind);
}

static int compare_ranks(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static void raise_least_rank(struct selection *selection, enum event_kind kind)
{
	double *ranks = xcalloc(selection->count, sizeof(*ranks));
	size_t count = 0;

	for (size_t i = 0; i < selection->count; i++) {
		if (selection->events[i]->facts.kind == kind)
			ranks[count++] = rank_of(selection->events[i]);
	}
	qsort(ranks, count, sizeof(*ranks), compare_ranks);
	selection->kinds[kind].least_rank = ranks[count / FREED_PARTS];
	free(ranks);
}

static void tighten_largest(struct selection *selection)
{
	struct kind_selection *largest = selection->kinds;
	enum event_kind kind;

	for (kind = 0; kind < NR_EVENT_KINDS; kind++) {
		if (selection->kinds[kind].bytes > largest->bytes)
			largest = &selection->kinds[kind];
	}
	kind = largest - selection->kinds;
	if (event_goes_by_length(kind))
		raise_least_rank(selection, kind);
	else if (largest->slot_ns <= selection->latest_ns)
		largest->slot_ns = 2 * largest->slot_ns ?: NS_PER_MS;
	else
		largest->series_shift++;
	thin(selection, kind);
}

bool selection_omits(struct selection *selection, enum event_kind kind, uint64_t length_ns)
{
	if (length_ns + 1.0 > selection->kinds[kind].least_rank)
		return false;
	selection->kinds[kind].count++;
	count_omitted(selection, kind, length_ns);
	return true;
}

void selection_add(struct selection *selection, const struct event_facts *facts, const char *text,
		   size_t length)
{
	struct held_event *event = xreallocarray(NULL, sizeof(*event) + length + 1, 1);
	struct kind_selection *of_kind = &selection->kinds[facts->kind];
	/* Multiples of the golden ratio fall evenly, also among any stretch of them. */
	uint32_t fraction = ++of_kind->count * 0x9e3779b9U;

	*event = (struct held_event){ *facts, length + strlen(",\n"),
				      ((fraction >> 9) + 0.5F) / (1U << 23) };
	*(char *)mempcpy(event->text, text, length) = '\0';
	selection->events = xgrow(selection->events, &selection->capacity, selection->count + 1,
				  sizeof(void *));
	selection->events[selection->count++] = event;
	selection->latest_ns = MAX(selection->latest_ns, facts->time_ns);
	of_kind->bytes += event->bytes;
	selection->bytes += event->bytes + (facts->track->nr_events++ ? 0 : NAME_BYTES);
	if (selection->bytes <= selection->max_bytes)
		return;
	thin_all(selection);
	while (selection->bytes > selection->max_bytes - selection->max_bytes / FREED_PARTS)
		tighten_largest(selection);
}

void selection_write(struct selection *selection, struct json *json)
{
	thin_all(selection);
	for (size_t i = 0; i < selection->count; i++) {
		json_newline(json);
		json_encoded(json, NULL, selection->events[i]->text);
	}
}

void selection_destroy(struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		free(selection->events[i]);
	free(selection->events);
}
