/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of a Chrome trace. Each is begun, given its arguments, and ended. */
#ifndef FORMATS_CHROME_EVENTS_H
#define FORMATS_CHROME_EVENTS_H

#include "formats/chrome_selection.h"

struct trace {
	struct json json; /* of the event at hand */
	struct json file;
	struct tracks tracks;
	struct selection selection;

	/* private: */
	bool holds_back;
	struct event_facts facts; /* of the event at hand */
	char *text; /* likewise */
	size_t length;
	uint64_t nr_async;
};

/* Events go into a selection of @max_bytes, or with 0 straight to @out. */
void trace_init(struct trace *trace, const struct capture *capture, FILE *out, size_t max_bytes);
void trace_destroy(struct trace *trace);

/* Write the selection. Later events go straight to the file. */
void trace_release(struct trace *trace);

/* Times are on the trace's clock. These begin the event's "args" too. */
void trace_begin_instant(struct trace *trace, struct track *track, const char *name,
			 const char *category, uint64_t time_ns);
void trace_begin_counter(struct trace *trace, struct track *track, const char *name,
			 const char *category, uint64_t time_ns);
/* A slice on @track if it @nests there; else an async pair, which may overlap anything. */
void trace_begin_slice(struct trace *trace, struct track *track, const char *name,
		       const char *category, const struct span *span, bool nests);
/*
 * These return the file's error. The first is for a slice that is selected by its length. The second
 * is for an event that is selected by its @value, among those of its counter or else of its @type.
 */
int trace_end_slice(struct trace *trace, enum event_kind kind, bool is_unfinished);
int trace_end_event(struct trace *trace, enum event_kind kind, uint32_t type, double value);

#endif
