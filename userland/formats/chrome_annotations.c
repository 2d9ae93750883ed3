// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_annotations.h"

#include <stdlib.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "formats/annotation_text.h"
#include "util/alloc.h"
#include "util/units.h"

/* Calls deeper than this, and their returns, are written as instants. */
#define MAX_OPEN_CALLS 1024

struct call {
	uint64_t start_ns;
	uint32_t name;
};

/* The open calls on one track. */
struct call_stack {
	struct track *track;
	struct call *calls;
	size_t depth;
	size_t capacity;
	uint64_t too_deep;
	uint64_t latest_ns; /* of any annotation on the track */
};

struct chrome_annotations {
	struct capture_sink sink;
	const struct capture *capture;
	struct trace *trace;
	struct intern stacks; /* struct call_stack, by track */
	struct intern cumulative; /* the series_key() of each such counter, with id 0 */
	struct intern latest; /* their last samples, by series_key() */
};

static struct chrome_annotations *annotations_of(struct capture_sink *sink)
{
	return container_of(sink, struct chrome_annotations, sink);
}

static const char *name_of(const struct chrome_annotations *annotations, uint32_t name)
{
	return name ? capture_string(annotations->capture, name) : LABEL_UNKNOWN;
}

static int write_instant(struct chrome_annotations *annotations, struct track *track,
			 const struct capture_annotation *annotation, uint64_t time_ns)
{
	struct message_text buffer;
	const char *name = annotation->kind == ANNOTATION_MESSAGE ?
				   message_text(&buffer, annotation) :
				   name_of(annotations, annotation->name);

	trace_begin_instant(annotations->trace, track, name, annotation_kind_name(annotation->kind),
			    time_ns);
	annotation_json_body(&annotations->trace->json, annotations->capture, annotation);
	return trace_end_event(annotations->trace, EVENT_MESSAGE, annotation->name, 0);
}

static int write_interval(struct chrome_annotations *annotations, struct track *track,
			  const struct capture_annotation *annotation)
{
	struct trace *trace = annotations->trace;
	struct span span = {
		.start_ns = tracks_time(&trace->tracks, annotation->node,
					annotation->interval.start_ns),
		.end_ns =
			tracks_time(&trace->tracks, annotation->node, annotation->interval.end_ns),
		.exact = true,
	};
	bool nests;

	if (selection_omits(&trace->selection, EVENT_INTERVAL, span.end_ns - span.start_ns))
		return 0;
	nests = track_place(track, &span);
	trace_begin_slice(trace, track, name_of(annotations, annotation->name), "interval", &span,
			  nests);
	annotation_json_body(&trace->json, annotations->capture, annotation);
	return trace_end_slice(trace, EVENT_INTERVAL, false);
}

static int end_call(struct chrome_annotations *annotations, struct call_stack *stack, bool returned)
{
	const struct call *call = &stack->calls[--stack->depth];
	struct span span = { call->start_ns, MAX(call->start_ns, stack->latest_ns), true };
	bool nests = track_place(stack->track, &span);

	trace_begin_slice(annotations->trace, stack->track, name_of(annotations, call->name),
			  "call", &span, nests);
	if (!returned)
		json_bool(&annotations->trace->json, "unfinished", true);
	return trace_end_slice(annotations->trace, EVENT_INTERVAL, !returned);
}

static int take_call(struct chrome_annotations *annotations, struct call_stack *stack,
		     const struct capture_annotation *annotation)
{
	if (stack->depth == MAX_OPEN_CALLS) {
		stack->too_deep++;
		return write_instant(annotations, stack->track, annotation, stack->latest_ns);
	}
	stack->calls =
		xgrow(stack->calls, &stack->capacity, stack->depth + 1, sizeof(*stack->calls));
	stack->calls[stack->depth++] = (struct call){ stack->latest_ns, annotation->name };
	return 0;
}

/* Events may have been lost, so a return may have no call, and inner calls no return. */
static int take_return(struct chrome_annotations *annotations, struct call_stack *stack,
		       const struct capture_annotation *annotation)
{
	size_t depth = stack->too_deep ? 0 : stack->depth;

	stack->too_deep -= !!stack->too_deep;
	while (depth && stack->calls[depth - 1].name != annotation->name)
		depth--;
	if (!depth)
		return write_instant(annotations, stack->track, annotation, stack->latest_ns);
	while (stack->depth > depth)
		end_call(annotations, stack, false);
	return end_call(annotations, stack, true);
}

static int write_named_counter(struct chrome_annotations *annotations, struct track *track,
			       const struct capture_annotation *annotation, uint64_t time_ns)
{
	struct trace *trace = annotations->trace;

	/* A viewer gives each process its own counter of a name, but the kernel has only one. */
	if (annotation->flags & ANNOTATION_FROM_KERNEL)
		track = tracks_of_cpu(&trace->tracks, annotation->node, 0);
	trace_begin_counter(trace, track, name_of(annotations, annotation->name), "counter",
			    time_ns);
	json_int(&trace->json, "value", annotation->value);
	return trace_end_event(trace, EVENT_COUNTER, 0, annotation->value);
}

static int write_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct chrome_annotations *annotations = annotations_of(sink);
	struct tracks *tracks = &annotations->trace->tracks;
	struct track *track =
		tracks_of_task(tracks, annotation->node, annotation->task, annotation->cpu);
	const uint32_t key[] = { track->pid, track->tid };
	struct call_stack *stack = intern_get(&annotations->stacks, key, sizeof(key), NULL);

	stack->track = track;
	track->has_calls = true;
	stack->latest_ns = tracks_time(tracks, annotation->node, annotation->time_ns);
	switch (annotation->kind) {
	case ANNOTATION_INTERVAL:
		return write_interval(annotations, track, annotation);
	case ANNOTATION_CALL:
		return take_call(annotations, stack, annotation);
	case ANNOTATION_RETURN:
		return take_return(annotations, stack, annotation);
	case ANNOTATION_COUNTER:
		return write_named_counter(annotations, track, annotation, stack->latest_ns);
	default:
		return write_instant(annotations, track, annotation, stack->latest_ns);
	}
}

static int note_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	const struct series_key key = { counter->node, counter->name, counter->scope, 0 };

	if (counter->cumulative)
		intern_add(&annotations_of(sink)->cumulative, &key, sizeof(key));
	return sink_counter(sink->next, counter);
}

static void begin_sample(struct chrome_annotations *annotations,
			 const struct capture_sample *sample)
{
	struct tracks *tracks = &annotations->trace->tracks;
	bool of_task = sample->scope == SCOPE_THREAD || sample->scope == SCOPE_PROCESS;
	char *subject = NULL, *name = NULL;

	if (sample->scope != SCOPE_PROCESS && sample->scope != SCOPE_SYSTEM) {
		subject = subject_label(annotations->capture, sample);
		name = xasprintf("%s (%s)", name_of(annotations, sample->name), subject);
	}
	trace_begin_counter(annotations->trace,
			    tracks_of_task(tracks, sample->node, of_task ? sample->subject : 0, 0),
			    name ?: name_of(annotations, sample->name), scope_name(sample->scope),
			    tracks_time(tracks, sample->node, sample->time_ns));
	free(subject);
	free(name);
}

/* A cumulative counter would plot as a slope at best, so its rate is written instead. */
static int write_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	struct chrome_annotations *annotations = annotations_of(sink);
	struct series_key key = series_key(sample), counter = key;
	struct capture_sample *latest, before;
	double rate;
	bool first;

	counter.id = 0;
	if (!intern_find(&annotations->cumulative, &counter, sizeof(counter))) {
		begin_sample(annotations, sample);
		json_int(&annotations->trace->json, "value", sample->value);
		return trace_end_event(annotations->trace, EVENT_COUNTER, 0, sample->value);
	}
	latest = intern_get(&annotations->latest, &key, sizeof(key), &first);
	before = *latest;
	*latest = *sample;
	if (first || sample->time_ns <= before.time_ns)
		return 0;
	begin_sample(annotations, &before);
	rate = (double)sample_rise(&before, sample) * NS_PER_SECOND /
	       (sample->time_ns - before.time_ns);
	json_double(&annotations->trace->json, "per_second", rate);
	return trace_end_event(annotations->trace, EVENT_COUNTER, 0, rate);
}

struct capture_sink *chrome_annotations_new(struct trace *trace, struct capture_sink *next)
{
	struct chrome_annotations *annotations = xcalloc(1, sizeof(*annotations));

	annotations->sink = (struct capture_sink){
		.next = next,
		.annotation = write_annotation,
		.counter = note_counter,
		.sample = write_sample,
	};
	annotations->capture = trace->tracks.capture;
	annotations->trace = trace;
	annotations->stacks.value_size = sizeof(struct call_stack);
	annotations->latest.value_size = sizeof(struct capture_sample);
	return &annotations->sink;
}

void chrome_annotations_finish(struct capture_sink *sink)
{
	struct chrome_annotations *annotations = annotations_of(sink);

	for (uint32_t i = 0; i < annotations->stacks.count; i++) {
		struct call_stack *stack = intern_value(&annotations->stacks, i);

		while (stack->depth)
			end_call(annotations, stack, false);
	}
}

void chrome_annotations_free(struct capture_sink *sink)
{
	struct chrome_annotations *annotations = annotations_of(sink);

	for (uint32_t i = 0; i < annotations->stacks.count; i++)
		free(((struct call_stack *)intern_value(&annotations->stacks, i))->calls);
	intern_clear(&annotations->stacks);
	intern_clear(&annotations->cumulative);
	intern_clear(&annotations->latest);
	free(annotations);
}
