/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where on a Chrome timeline each wait goes. Start with the capture set, and all else zero. */
#ifndef FORMATS_CHROME_TRACKS_H
#define FORMATS_CHROME_TRACKS_H

#include "capture/capture.h"
#include "util/intern.h"
#include "util/json.h"

#define TRACK_MEMORY 16

struct span {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* A thread, or a CPU for the waits that are no thread's. */
struct track {
	uint32_t pid; /* as the trace has them */
	uint32_t tid;
	uint32_t node;
	uint32_t cpu;
	uint32_t task; /* the last seen; 0 on a CPU's track */
	uint32_t nr_spans;
	struct span spans[TRACK_MEMORY]; /* the latest outermost slices, oldest first */
};

struct tracks {
	const struct capture *capture;
	/* private: */
	struct intern nodes;
	struct intern tracks;
	int64_t wall_offset_ns;
};

struct track *tracks_of_cpu(struct tracks *tracks, uint32_t node, uint32_t cpu);
struct track *tracks_of_site(struct tracks *tracks, uint32_t site, uint32_t cpu);
/* A time of @node on the trace's clock, which is that of the first node seen. */
uint64_t tracks_time(struct tracks *tracks, uint32_t node, uint64_t time_ns);
/* The events that name the processes and threads. */
void tracks_write_names(const struct tracks *tracks, struct json *json);
void tracks_clear(struct tracks *tracks);

/*
 * Slices on a track must nest, but a wait's start is worked out from its length, on
 * another clock than its end. Trim @span, the next to end, by what makes it overlap.
 */
void track_nest(struct track *track, struct span *span);

#endif
