// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome.h"

#include <stdlib.h>

#include "formats/annotation_totals_json.h"
#include "formats/table_cells.h"
#include "formats/chrome_annotations.h"
#include "formats/annotation_text.h"
#include "formats/report_json.h"
#include "formats/site_json.h"
#include "util/alloc.h"

struct chrome {
	struct capture_sink sink;
	const struct capture *capture;
	struct trace trace;
	struct summary *summary;
	struct site_cache names; /* of the slices */
	struct site_cache arguments;

	struct capture_period period;
	uint64_t period_wait_ns;
	uint64_t period_spin_ns;
};

static struct chrome *chrome_of(struct capture_sink *sink)
{
	return container_of(sink, struct chrome, sink);
}

static const char *slice_name(struct chrome *chrome, uint32_t site)
{
	char **name = site_cache_slot(&chrome->names, chrome->capture, site);

	if (!*name)
		*name = site_cell(chrome->capture, KEY_LOCK, site, 0);
	return *name;
}

/*
 * Threads outside our pid namespace have no ids, so they share their CPU's track. Their waits
 * can overlap there, unless they spin in the kernel and so keep the CPU.
 */
static bool may_overlap(const struct track *track, const struct capture_site *site)
{
	return !track->task && site->context == KONTEND_CONTEXT_TASK &&
	       !lock_type_in(site->type, KONTEND_SPINNING_TYPES & KONTEND_KERNEL_TYPES);
}

/* Begin a wait's slice and its "args". */
static void begin_slice(struct chrome *chrome, const char *category, uint32_t site, uint32_t cpu,
			uint64_t end_ns, uint64_t length_ns)
{
	const struct capture_site *entry = capture_site(chrome->capture, site);
	struct tracks *tracks = &chrome->trace.tracks;
	struct track *track = tracks_of_task(tracks, entry->node, entry->waiter, cpu);
	struct span span = { .end_ns = tracks_time(tracks, entry->node, end_ns) };
	bool nests;

	span.start_ns = span.end_ns > length_ns ? span.end_ns - length_ns : 0;
	nests = !may_overlap(track, entry) && track_place(track, &span);
	trace_begin_slice(&chrome->trace, track, slice_name(chrome, site), category, &span, nests);
}

static int write_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct chrome *chrome = chrome_of(sink);

	begin_slice(chrome, "wait", wait->site, wait->cpu, wait->time_ns,
		    wait->wait_ns + wait->nested_ns);
	site_json_wait(&chrome->trace.json, chrome->capture, wait, &chrome->arguments);
	return trace_end_event(&chrome->trace);
}

static int write_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct trace *trace = &chrome_of(sink)->trace;

	sink_loss(sink->next, loss);
	trace_begin_instant(trace,
			    tracks_of_task(&trace->tracks, loss->node, loss->task, loss->cpu),
			    "events lost", "loss",
			    tracks_time(&trace->tracks, loss->node, loss->time_ns));
	loss_json(&trace->json, trace->tracks.capture, loss);
	return trace_end_event(trace);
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
	return trace_end_event(trace);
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

struct capture_sink *chrome_new(const struct capture *capture, FILE *out)
{
	struct chrome *chrome = xcalloc(1, sizeof(*chrome));

	chrome->sink = (struct capture_sink){
		.wait = write_wait,
		.loss = write_loss,
		.period = begin_period,
		.row = add_row,
		.period_end = end_period,
	};
	chrome->capture = capture;
	chrome->trace.json.out = out;
	chrome->trace.tracks.capture = capture;
	chrome->summary = summary_new(capture);
	chrome->sink.next = chrome_annotations_new(&chrome->trace, &chrome->summary->sink);
	json_object_begin(&chrome->trace.json, NULL);
	json_array_begin(&chrome->trace.json, "traceEvents");
	return &chrome->sink;
}

static void write_unfinished(struct chrome *chrome, const struct capture_waiter *waiter)
{
	bool known = waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN;

	begin_slice(chrome, "unfinished", waiter->site, waiter->cpu, waiter->time_ns,
		    known ? waiter->elapsed_ns : 0);
	json_bool(&chrome->trace.json, "unfinished", true);
	site_json_waiter(&chrome->trace.json, chrome->capture, waiter, false);
	trace_end_event(&chrome->trace);
}

void chrome_finish(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);
	const struct summary *summary = chrome->summary;
	struct json *json = &chrome->trace.json;

	chrome_annotations_finish(sink->next);
	for (size_t i = 0; i < summary->nr_unfinished; i++)
		write_unfinished(chrome, &summary->unfinished[i]);
	/* A counter keeps its value until the next one. */
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *node = &summary->nodes[i];
		uint64_t offset_ns = capture_node(chrome->capture, node->node)->wall_offset_ns;

		write_counter(chrome, node->node, node->end_wall_ns - offset_ns, 0, 0);
	}
	tracks_write_names(&chrome->trace.tracks, json);
	json_array_end(json);
	json_newline(json);
	json_string(json, "displayTimeUnit", "ns");
	json_object_begin(json, "otherData");
	report_json_totals(json, summary);
	annotation_totals_json(json, &summary->annotation_totals);
	json_object_end(json);
	json_object_end(json);
}

void chrome_free(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);

	site_cache_clear(&chrome->names);
	site_cache_clear(&chrome->arguments);
	chrome_annotations_free(sink->next);
	tracks_clear(&chrome->trace.tracks);
	summary_free(chrome->summary);
	free(chrome);
}
