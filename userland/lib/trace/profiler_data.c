// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/profiler_data.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_ROOM 64

/* Return @items with room for one more than @count, or NULL if memory has run out. */
static void *grow(void *items, size_t count, size_t *room, size_t item_bytes)
{
	size_t wanted = *room ? 2 * *room : FIRST_ROOM;

	if (count < *room)
		return items;
	items = reallocarray(items, wanted, item_bytes);
	if (items)
		*room = wanted;
	return items;
}

bool kontend_append_interval(struct kontend_profiler *profiler, const struct interval *interval)
{
	struct interval *intervals;

	if (profiler->nr_intervals == MAX_INTERVALS)
		return false;
	intervals = grow(profiler->intervals, profiler->nr_intervals, &profiler->intervals_room,
			 sizeof(*intervals));
	if (!intervals)
		return false;
	profiler->intervals = intervals;
	intervals[profiler->nr_intervals++] = *interval;
	return true;
}

struct counter *kontend_find_counter(struct kontend_profiler *profiler, uint32_t name, bool create)
{
	struct counter *counters = profiler->counters;
	size_t low = 0, high = profiler->nr_counters;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (counters[middle].name == name)
			return &counters[middle];
		if (counters[middle].name < name)
			low = middle + 1;
		else
			high = middle;
	}
	if (!create)
		return NULL;
	counters =
		grow(counters, profiler->nr_counters, &profiler->counters_room, sizeof(*counters));
	if (!counters)
		return NULL;
	profiler->counters = counters;
	memmove(counters + low + 1, counters + low,
		(profiler->nr_counters++ - low) * sizeof(*counters));
	counters[low] = (struct counter){ .name = name };
	return &counters[low];
}
