// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_losses.h"

#include <stdlib.h>

#include "formats/annotation_text.h"
#include "formats/headline.h"
#include "util/alloc.h"
#include "util/units.h"

static struct chrome_losses *losses_of(struct capture_sink *sink)
{
	return container_of(sink, struct chrome_losses, sink);
}

static int write_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct trace *trace = losses_of(sink)->trace;

	losses_of(sink)->lost_events += loss->count;
	trace_begin_instant(trace,
			    tracks_of_task(&trace->tracks, loss->node, loss->task, loss->cpu),
			    "events lost", "loss",
			    tracks_time(&trace->tracks, loss->node, loss->time_ns));
	loss_json(&trace->json, trace->tracks.capture, loss);
	return trace_end_event(trace, EVENT_LOSS, 0, loss->count) ?: sink_loss(sink->next, loss);
}

/* "3 waits dropped (3.00 ms); 1 wait missed", or NULL if the period lacks nothing. */
static char *describe(const struct capture_period *period, uint64_t lost_events)
{
	char *text = NULL;
	const char *note;

	if (period->dropped_count || period->dropped_wait_ns)
		xappendf(&text, "%s wait%s dropped (%s)", format_count(period->dropped_count).text,
			 plural(period->dropped_count),
			 format_duration(period->dropped_wait_ns).text);
	if (period->missed)
		xappendf(&text, "%s%s wait%s missed", text ? "; " : "",
			 format_count(period->missed).text, plural(period->missed));
	if (lost_events)
		xappendf(&text, "%s%s event%s lost", text ? "; " : "",
			 format_count(lost_events).text, plural(lost_events));
	for (unsigned int i = 0; (note = blind_note(period->blind, i)); i++)
		xappendf(&text, "%s%s", text ? "; " : "", note);
	return text;
}

static int write_gap(struct trace *trace, const struct capture_period *period, const char *name,
		     uint64_t lost_events)
{
	struct track *track = tracks_of_losses(&trace->tracks, period->node);
	struct span span = {
		.start_ns = tracks_time(&trace->tracks, period->node, period->start_ns),
		.end_ns = tracks_time(&trace->tracks, period->node, period->end_ns),
		.exact = true,
	};
	bool nests = track_place(track, &span);

	trace_begin_slice(trace, track, name, "incomplete", &span, nests);
	json_uint(&trace->json, "dropped", period->dropped_count);
	json_uint(&trace->json, "dropped_wait_ns", period->dropped_wait_ns);
	json_uint(&trace->json, "missed", period->missed);
	json_uint(&trace->json, "lost_events", lost_events);
	/* Each kind of blindness is a series, so that none goes unseen. */
	return trace_end_event(trace, EVENT_LOSS, ~period->blind,
			       (double)period->dropped_count + period->missed + lost_events);
}

static int write_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct chrome_losses *losses = losses_of(sink);
	char *name = describe(period, losses->lost_events);
	int err = name ? write_gap(losses->trace, period, name, losses->lost_events) : 0;

	free(name);
	losses->lost_events = 0;
	return err ?: sink_period(sink->next, period);
}

void chrome_losses_init(struct chrome_losses *losses, struct trace *trace,
			struct capture_sink *next)
{
	*losses = (struct chrome_losses){
		.sink = { .next = next, .loss = write_loss, .period = write_period },
		.trace = trace,
	};
}
