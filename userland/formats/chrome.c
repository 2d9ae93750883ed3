// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome.h"

#include <stdlib.h>

#include "formats/annotation_totals_json.h"
#include "formats/chrome_annotations.h"
#include "formats/chrome_losses.h"
#include "formats/chrome_overview.h"
#include "formats/chrome_waits.h"
#include "formats/report_json.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* No rows are shown, and each site at hand has a track and a text as well. */
#define ROOM (SUMMARY_USUAL_ROOM / 4)

struct chrome {
	struct capture_sink sink;
	const struct capture *capture;
	struct trace trace;
	struct overview overview;
	struct summary *summary;
	/* The stages that follow this one, in order. The summary is last. */
	struct capture_sink *waits;
	struct chrome_losses losses;
	struct capture_sink *annotations;

	struct capture_period period;
	uint64_t period_wait_ns;
	uint64_t period_spin_ns;
};

static struct chrome *chrome_of(struct capture_sink *sink)
{
	return container_of(sink, struct chrome, sink);
}

static int write_counter(struct chrome *chrome, uint32_t node, uint64_t time_ns, double spinning,
			 double blocked)
{
	struct trace *trace = &chrome->trace;

	if (capture_node(chrome->capture, node)->is_worker)
		return 0;
	trace_begin_counter(trace, tracks_of_cpu(&trace->tracks, node, 0), "threads waiting",
			    "period", tracks_time(&trace->tracks, node, time_ns));
	json_double(&trace->json, "spinning", spinning);
	json_double(&trace->json, "blocked", blocked);
	return trace_end_event(trace, EVENT_PERIOD, 0, spinning + blocked);
}

static int begin_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct chrome *chrome = chrome_of(sink);

	chrome->period = *period;
	chrome->period_wait_ns = period->dropped_wait_ns;
	chrome->period_spin_ns = period->dropped_spin_ns;
	return sink_period(sink->next, period);
}

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct chrome *chrome = chrome_of(sink);

	chrome->period_wait_ns += row->stats.wait_ns;
	chrome->period_spin_ns += row->stats.spin_ns;
	if (chrome->trace.selection.max_bytes)
		overview_add_row(&chrome->overview, &chrome->period, row);
	return sink_row(sink->next, row);
}

/* The counter comes from the rows, so it is right even where events were lost or not kept. */
static int end_period(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);
	const struct capture_period *period = &chrome->period;
	double length_ns = period->end_ns - period->start_ns;

	sink_period_end(sink->next);
	if (period->end_ns <= period->start_ns)
		return 0;
	return write_counter(chrome, period->node, period->start_ns,
			     chrome->period_spin_ns / length_ns,
			     (chrome->period_wait_ns - chrome->period_spin_ns) / length_ns);
}

/* The later stages come first, since they may write waits, which makes tracks. */
static void keep_ids(struct capture_sink *sink, struct id_set *kept)
{
	struct chrome *chrome = chrome_of(sink);

	sink_keep_ids(sink->next, kept);
	if (chrome->trace.selection.nr_omitted)
		tracks_drop_empty(&chrome->trace.tracks);
	tracks_keep_ids(&chrome->trace.tracks, kept);
	overview_keep_ids(&chrome->overview, kept);
}

struct capture_sink *chrome_new(struct capture *capture, FILE *out, size_t max_bytes)
{
	struct chrome *chrome = xcalloc(1, sizeof(*chrome));

	chrome->sink = (struct capture_sink){
		.period = begin_period,
		.row = add_row,
		.period_end = end_period,
		.keep_ids = keep_ids,
	};
	chrome->capture = capture;
	trace_init(&chrome->trace, capture, out, max_bytes);
	chrome->overview.trace = &chrome->trace;
	chrome->summary = summary_new(capture);
	summary_bound(chrome->summary, capture, &(struct query){ 0 }, false, ROOM);
	chrome->annotations = chrome_annotations_new(&chrome->trace, &chrome->summary->sink);
	chrome_losses_init(&chrome->losses, &chrome->trace, chrome->annotations);
	chrome->waits = chrome_waits_new(&chrome->trace, &chrome->losses.sink);
	chrome->sink.next = chrome->waits;
	json_object_begin(&chrome->trace.file, NULL);
	json_array_begin(&chrome->trace.file, "traceEvents");
	return &chrome->sink;
}

void chrome_finish(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);
	const struct summary *summary = chrome->summary;
	struct json *json = &chrome->trace.file;

	chrome_annotations_finish(chrome->annotations);
	chrome_waits_finish(chrome->waits, summary);
	/* A counter keeps its value until the next one. */
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *node = &summary->nodes[i];
		uint64_t offset_ns = capture_node(chrome->capture, node->node)->wall_offset_ns;

		write_counter(chrome, node->node, node->end_wall_ns - offset_ns, 0, 0);
	}
	trace_release(&chrome->trace);
	if (chrome->trace.selection.nr_omitted) {
		overview_write(&chrome->overview, summary);
		tracks_drop_empty(&chrome->trace.tracks);
	}
	tracks_write_names(&chrome->trace.tracks, json);
	json_array_end(json);
	json_newline(json);
	json_string(json, "displayTimeUnit", "ns");
	json_object_begin(json, "otherData");
	json_int(json, "start_unix_ns", chrome->capture->start_wall_ns);
	if (chrome->trace.selection.nr_omitted)
		overview_json(json, &chrome->trace.selection);
	report_json_totals(json, summary);
	annotation_totals_json(json, &summary->annotation_totals);
	json_object_end(json);
	json_object_end(json);
}

void chrome_explain(struct capture_sink *sink)
{
	const struct selection *selection = &chrome_of(sink)->trace.selection;

	if (!selection->nr_omitted)
		return;
	message("the trace would exceed %s, so it is summarised for viewers to open it; for every event, choose a time with --since and --until, or add --full",
		format_size(selection->max_bytes).text);
	for (enum event_kind kind = 0; kind < NR_EVENT_KINDS; kind++) {
		char *note = overview_note(selection, kind);

		if (note)
			message("%s", note);
		free(note);
	}
}

void chrome_free(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);

	chrome_waits_free(chrome->waits);
	chrome_annotations_free(chrome->annotations);
	overview_destroy(&chrome->overview);
	trace_destroy(&chrome->trace);
	summary_free(chrome->summary);
	free(chrome);
}
