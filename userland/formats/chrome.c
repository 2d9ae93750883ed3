// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome.h"

#include <stdlib.h>

#include "formats/cells.h"
#include "formats/chrome_tracks.h"
#include "formats/event_json.h"
#include "formats/mark_text.h"
#include "formats/report_json.h"
#include "formats/site_json.h"
#include "util/alloc.h"
#include "util/output_file.h"

struct chrome {
	struct capture_sink sink;
	const struct capture *capture;
	struct json json;
	struct event_json encoder;
	struct tracks tracks;
	struct summary *summary;
	struct intern names; /* each site's slice name, as a "char *" */
	uint64_t nr_async;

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
	char **name = intern_get(&chrome->names, &site, sizeof(site), NULL);

	if (!*name)
		*name = site_cell(chrome->capture, KEY_LOCK, site, 0);
	return *name;
}

static void begin_event(struct json *json, const struct track *track, const char *name,
			const char *category, const char *phase, uint64_t time_ns)
{
	json_newline(json);
	json_object_begin(json, NULL);
	json_string(json, "name", name);
	json_string(json, "cat", category);
	json_string(json, "ph", phase);
	json_uint(json, "pid", track->pid);
	json_uint(json, "tid", track->tid);
	json_thousandths(json, "ts", time_ns);
}

/* Ends the event's "args" too. */
static int end_event(struct json *json)
{
	json_object_end(json);
	json_object_end(json);
	return stream_error(json->out);
}

/* Threads outside our pid namespace have no ids, and while they sleep their waits overlap. */
static bool may_overlap(const struct track *track, const struct capture_site *site)
{
	return !track->task && site->context == KONTEND_CONTEXT_TASK &&
	       site->type >= KONTEND_LOCK_MUTEX;
}

/* Begins the slice's "args" too. */
static void begin_slice(struct chrome *chrome, const char *category, uint32_t site, uint32_t cpu,
			uint64_t end_ns, uint64_t length_ns)
{
	const struct capture_site *entry = capture_site(chrome->capture, site);
	struct track *track = tracks_of_site(&chrome->tracks, site, cpu);
	struct span span = { .end_ns = tracks_time(&chrome->tracks, entry->node, end_ns) };
	const char *name = slice_name(chrome, site);
	struct json *json = &chrome->json;

	span.start_ns = span.end_ns > length_ns ? span.end_ns - length_ns : 0;
	if (may_overlap(track, entry)) {
		begin_event(json, track, name, category, "b", span.start_ns);
		json_uint(json, "id", ++chrome->nr_async);
		json_object_end(json);
		begin_event(json, track, name, category, "e", span.end_ns);
		json_uint(json, "id", chrome->nr_async);
	} else {
		track_nest(track, &span);
		begin_event(json, track, name, category, "X", span.start_ns);
		json_thousandths(json, "dur", span.end_ns - span.start_ns);
	}
	json_object_begin(json, "args");
}

static int write_wait(struct capture_sink *sink, const struct capture_event *event)
{
	struct chrome *chrome = chrome_of(sink);

	begin_slice(chrome, "wait", event->site, event->cpu, event->time_ns,
		    event->wait_ns + event->nested_ns);
	event_json_wait(&chrome->encoder, &chrome->json, event);
	return end_event(&chrome->json);
}

static int write_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct chrome *chrome = chrome_of(sink);
	struct json *json = &chrome->json;

	sink_loss(&chrome->summary->sink, loss);
	begin_event(json, tracks_of_cpu(&chrome->tracks, loss->node, loss->cpu), "events lost",
		    "loss", "i", tracks_time(&chrome->tracks, loss->node, loss->time_ns));
	json_string(json, "s", "t");
	json_object_begin(json, "args");
	loss_json(json, chrome->capture, loss);
	return end_event(json);
}

static int write_counter(struct chrome *chrome, uint32_t node, uint64_t time_ns, double spinning,
			 double blocked)
{
	struct json *json = &chrome->json;

	begin_event(json, tracks_of_cpu(&chrome->tracks, node, 0), "threads waiting", "period", "C",
		    tracks_time(&chrome->tracks, node, time_ns));
	json_object_begin(json, "args");
	json_double(json, "spinning", spinning);
	json_double(json, "blocked", blocked);
	return end_event(json);
}

static int begin_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct chrome *chrome = chrome_of(sink);

	chrome->period = *period;
	chrome->period_wait_ns = period->dropped_wait_ns;
	chrome->period_spin_ns = period->dropped_spin_ns;
	return sink_period(&chrome->summary->sink, period);
}

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct chrome *chrome = chrome_of(sink);

	chrome->period_wait_ns += row->wait_ns;
	chrome->period_spin_ns += row->spin_ns;
	return sink_row(&chrome->summary->sink, row);
}

static int add_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	return sink_waiter(&chrome_of(sink)->summary->sink, waiter);
}

/* The counter comes from the rows, so it is right even where events were lost or not kept. */
static int end_period(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);
	const struct capture_period *period = &chrome->period;
	double length_ns = period->end_ns - period->start_ns;

	sink_period_end(&chrome->summary->sink);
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
		.event = write_wait,
		.loss = write_loss,
		.period = begin_period,
		.row = add_row,
		.waiter = add_waiter,
		.period_end = end_period,
	};
	chrome->capture = capture;
	chrome->json.out = out;
	chrome->encoder.capture = capture;
	chrome->tracks.capture = capture;
	chrome->summary = summary_new(capture);
	chrome->names.value_size = sizeof(char *);
	json_object_begin(&chrome->json, NULL);
	json_array_begin(&chrome->json, "traceEvents");
	return &chrome->sink;
}

static void write_unfinished(struct chrome *chrome, const struct capture_waiter *waiter)
{
	bool known = waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN;

	begin_slice(chrome, "unfinished", waiter->site, waiter->cpu, waiter->time_ns,
		    known ? waiter->elapsed_ns : 0);
	json_bool(&chrome->json, "unfinished", true);
	site_json_waiter(&chrome->json, chrome->capture, waiter, false);
	end_event(&chrome->json);
}

void chrome_finish(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);
	const struct summary *summary = chrome->summary;
	struct json *json = &chrome->json;

	for (size_t i = 0; i < summary->nr_unfinished; i++)
		write_unfinished(chrome, &summary->unfinished[i]);
	/* A counter keeps its value until the next one. */
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *node = &summary->nodes[i];
		uint64_t offset_ns = capture_node(chrome->capture, node->node)->wall_offset_ns;

		write_counter(chrome, node->node, node->end_wall_ns - offset_ns, 0, 0);
	}
	tracks_write_names(&chrome->tracks, json);
	json_array_end(json);
	json_newline(json);
	json_string(json, "displayTimeUnit", "ns");
	json_object_begin(json, "otherData");
	report_json_totals(json, summary);
	json_object_end(json);
	json_object_end(json);
}

void chrome_free(struct capture_sink *sink)
{
	struct chrome *chrome = chrome_of(sink);

	for (uint32_t i = 0; i < chrome->names.count; i++)
		free(*(char **)intern_value(&chrome->names, i));
	intern_clear(&chrome->names);
	event_json_clear(&chrome->encoder);
	tracks_clear(&chrome->tracks);
	summary_free(chrome->summary);
	free(chrome);
}
