// SPDX-License-Identifier: GPL-2.0-only
#include "blame/track.h"

#include "clock.h"

/* A run is negligible once the gap after it is this many times as long. */
#define NEGLIGIBLE 8

static_assert(KONTEND_TRACK_RUNS == 3, "the runs are moved one by one");

static __always_inline bool join(struct kontend_run *run, const struct kontend_run *earlier)
{
	if (5 * run->ticks < 2 * (run->end - earlier->end) || run->id != earlier->id ||
	    !earlier->ticks)
		return false;
	run->start = earlier->start;
	run->ticks += earlier->ticks;
	return true;
}

/* This is larger for a run that can fill less of a window. */
static u64 dilution(const struct kontend_run *run, u64 now)
{
	return div64_u64((now - run->start) * NEGLIGIBLE, run->ticks + 1);
}

/* Free the first place, at the cost of the run that matters least. */
static noinline void make_room(struct kontend_run *runs, u64 now)
{
	u64 first = dilution(&runs[0], now), second = dilution(&runs[1], now);
	u64 third = dilution(&runs[2], now);

	if (third >= max(first, second))
		runs[2] = runs[1];
	else if (first > second)
		return;
	runs[1] = runs[0];
}

void kontend_track_add(struct kontend_track *track, u64 start, u64 end, u64 id)
{
	struct kontend_run run = { start, end, end - start, id }, *runs = track->runs;

	if ((s64)run.ticks <= 0)
		return;
	if (join(&run, &runs[0])) {
		while (join(&run, &runs[1])) {
			runs[1] = runs[2];
			runs[2] = (struct kontend_run){};
		}
	} else if (NEGLIGIBLE * runs[0].ticks > start - runs[0].end) {
		make_room(runs, end);
	}
	runs[0] = run;
}

/* Returns the track's time since @from, and sets the @id of the run that has most of it. */
u64 kontend_track_sum(const struct kontend_track *track, u64 from, u64 *id)
{
	const struct kontend_run *run;
	u64 sum = 0, most = 0;

	for (run = track->runs; run < track->runs + KONTEND_TRACK_RUNS && run->end > from; run++) {
		u64 ticks = run->ticks;

		if (run->start < from)
			ticks = (run->end - from) *
				div64_u64(ticks * 256, (run->end - run->start) | 1) / 256;
		if (ticks > most) {
			most = ticks;
			*id = run->id;
		}
		sum += ticks;
	}
	return sum;
}
