/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where on a Chrome timeline each event goes. Start with the capture set, and all else zero. */
#ifndef FORMATS_CHROME_TRACKS_H
#define FORMATS_CHROME_TRACKS_H

#include "capture/capture.h"
#include "util/intern.h"
#include "util/json.h"

struct span {
	uint64_t start_ns;
	uint64_t end_ns;
	bool exact; /* a program gave both times; a wait's start is only worked out */
};

/* A thread, or a CPU for the waits that belong to no known thread. */
struct track {
	uint32_t pid; /* as the trace has them */
	uint32_t tid;
	uint32_t node;
	uint32_t cpu;
	uint32_t task; /* the last seen; 0 on a CPU's track */
	const char *name; /* if it is neither, but shows what the trace lacks */
	size_t nr_events; /* that are in the trace, as things stand */
	bool has_calls; /* something points to it that outlasts its events */
	bool has_exact;
	struct span *spans; /* the outermost slices in order, some of them merged */
	size_t nr_spans;
	size_t capacity;
};

struct tracks {
	const struct capture *capture;
	/* private: */
	struct intern nodes;
	struct intern tracks; /* of struct track * */
};

struct track *tracks_of_cpu(struct tracks *tracks, uint32_t node, uint32_t cpu);
struct track *tracks_of_losses(struct tracks *tracks, uint32_t node);
struct track *tracks_of_summary(struct tracks *tracks, uint32_t node);
/* The track of @task, or that of @cpu if @task has no id. */
struct track *tracks_of_task(struct tracks *tracks, uint32_t node, uint32_t task, uint32_t cpu);
/*
 * A time of @node on the trace's clock. That counts from the capture's start, since viewers read
 * times as doubles. They drop negative ones, so anything earlier is put at the start.
 */
uint64_t tracks_time(const struct tracks *tracks, uint32_t node, uint64_t time_ns);
/* Free the tracks that have neither events nor calls. */
void tracks_drop_empty(struct tracks *tracks);
void tracks_keep_ids(const struct tracks *tracks, struct id_set *kept);

/* The events that name the processes and threads. */
void tracks_write_names(const struct tracks *tracks, struct json *json);
void tracks_clear(struct tracks *tracks);

/*
 * Slices on a track must nest. Make room for @span, or return false if it cannot nest. A
 * wait's start is worked out from its length, on another clock than its end, so a slight
 * overlap with a wait is corrected by changing @span.
 */
bool track_place(struct track *track, struct span *span);

#endif
