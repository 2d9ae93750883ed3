/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A track has the time that one thread lately spent in one state, as a few runs. A run grows
 * backwards over a gap only if the state then still fills 2/5 of it. So it fills that much of any
 * window that begins inside the run, and a state that took most of a window is not forgotten,
 * however many pieces it came in. Times are in ticks.
 */
#ifndef KONTEND_BLAME_TRACK_H
#define KONTEND_BLAME_TRACK_H

#include <linux/types.h>

#define KONTEND_TRACK_RUNS 3

struct kontend_run {
	u64 start;
	u64 end;
	u64 ticks; /* without its gaps */
	u64 id; /* of its cause; runs with different causes stay apart */
};

struct kontend_track {
	struct kontend_run runs[KONTEND_TRACK_RUNS]; /* the latest first */
};

void kontend_track_add(struct kontend_track *track, u64 start, u64 end, u64 id);
u64 kontend_track_sum(const struct kontend_track *track, u64 from, u64 *id);

#endif
