/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of a Chrome trace. Each is begun, given its arguments, and ended. */
#ifndef FORMATS_CHROME_EVENTS_H
#define FORMATS_CHROME_EVENTS_H

#include "formats/chrome_tracks.h"

/* Start with the stream and the tracks' capture set. */
struct trace {
	struct json json;
	struct tracks tracks;
	uint64_t nr_async;
};

/* Times are on the trace's clock. These begin the event's "args" too. */
void trace_begin_instant(struct trace *trace, const struct track *track, const char *name,
			 const char *category, uint64_t time_ns);
void trace_begin_counter(struct trace *trace, const struct track *track, const char *name,
			 const char *category, uint64_t time_ns);
/* A slice on @track if it @nests there; else an async pair, which may overlap anything. */
void trace_begin_slice(struct trace *trace, const struct track *track, const char *name,
		       const char *category, const struct span *span, bool nests);
/* Returns the stream's error. */
int trace_end_event(struct trace *trace);

#endif
