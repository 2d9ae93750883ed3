// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_marks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "formats/mark_text.h"
#include "util/alloc.h"
#include "util/units.h"

/* Deeper calls and their returns are instants. */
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
	uint64_t latest_ns; /* of any mark on the track */
};

struct chrome_marks {
	struct capture_sink sink;
	const struct capture *capture;
	struct trace *trace;
	struct intern stacks; /* struct call_stack, by track */
	struct intern cumulative; /* the series_key() of each such counter, with id 0 */
	struct intern latest; /* their last samples, by series_key() */
};

static struct chrome_marks *marks_of(struct capture_sink *sink)
{
	return container_of(sink, struct chrome_marks, sink);
}

static const char *name_of(const struct chrome_marks *marks, uint32_t name)
{
	return name ? capture_string(marks->capture, name) : LABEL_UNKNOWN;
}

static int write_instant(struct chrome_marks *marks, const struct track *track,
			 const struct capture_mark *mark, uint64_t time_ns)
{
	struct message_text buffer;
	const char *name = mark->kind == MARK_MESSAGE ? message_text(&buffer, mark) :
							name_of(marks, mark->name);

	trace_begin_instant(marks->trace, track, name, mark_kind_name(mark->kind), time_ns);
	mark_json_body(&marks->trace->json, marks->capture, mark);
	return trace_end_event(marks->trace);
}

static int write_interval(struct chrome_marks *marks, struct track *track,
			  const struct capture_mark *mark)
{
	struct trace *trace = marks->trace;
	struct span span = {
		.start_ns = tracks_time(&trace->tracks, mark->node, mark->interval.start_ns),
		.end_ns = tracks_time(&trace->tracks, mark->node, mark->interval.end_ns),
		.exact = true,
	};
	bool nests = track_place(track, &span);

	trace_begin_slice(trace, track, name_of(marks, mark->name), "interval", &span, nests);
	mark_json_body(&trace->json, marks->capture, mark);
	return trace_end_event(trace);
}

static int end_call(struct chrome_marks *marks, struct call_stack *stack, bool returned)
{
	const struct call *call = &stack->calls[--stack->depth];
	struct span span = { call->start_ns, MAX(call->start_ns, stack->latest_ns), true };
	bool nests = track_place(stack->track, &span);

	trace_begin_slice(marks->trace, stack->track, name_of(marks, call->name), "call", &span,
			  nests);
	if (!returned)
		json_bool(&marks->trace->json, "unfinished", true);
	return trace_end_event(marks->trace);
}

static int take_call(struct chrome_marks *marks, struct call_stack *stack,
		     const struct capture_mark *mark)
{
	if (stack->depth == MAX_OPEN_CALLS) {
		stack->too_deep++;
		return write_instant(marks, stack->track, mark, stack->latest_ns);
	}
	stack->calls =
		xgrow(stack->calls, &stack->capacity, stack->depth + 1, sizeof(*stack->calls));
	stack->calls[stack->depth++] = (struct call){ stack->latest_ns, mark->name };
	return 0;
}

/* A return may have lost its call, and calls inside it their returns. */
static int take_return(struct chrome_marks *marks, struct call_stack *stack,
		       const struct capture_mark *mark)
{
	size_t depth = stack->too_deep ? 0 : stack->depth;

	stack->too_deep -= !!stack->too_deep;
	while (depth && stack->calls[depth - 1].name != mark->name)
		depth--;
	if (!depth)
		return write_instant(marks, stack->track, mark, stack->latest_ns);
	while (stack->depth > depth)
		end_call(marks, stack, false);
	return end_call(marks, stack, true);
}

static int write_named_counter(struct chrome_marks *marks, const struct track *track,
			       const struct capture_mark *mark, uint64_t time_ns)
{
	struct trace *trace = marks->trace;

	/* A viewer gives each process its own counter of a name, but the kernel has only one. */
	if (mark->flags & MARK_FROM_KERNEL)
		track = tracks_of_cpu(&trace->tracks, mark->node, 0);
	trace_begin_counter(trace, track, name_of(marks, mark->name), "counter", time_ns);
	json_int(&trace->json, "value", mark->value);
	return trace_end_event(trace);
}

static int write_mark(struct capture_sink *sink, const struct capture_mark *mark)
{
	struct chrome_marks *marks = marks_of(sink);
	struct tracks *tracks = &marks->trace->tracks;
	struct track *track = tracks_of_task(tracks, mark->node, mark->task, mark->cpu);
	const uint32_t key[] = { track->pid, track->tid };
	struct call_stack *stack = intern_get(&marks->stacks, key, sizeof(key), NULL);

	stack->track = track;
	stack->latest_ns = tracks_time(tracks, mark->node, mark->time_ns);
	switch (mark->kind) {
	case MARK_INTERVAL:
		return write_interval(marks, track, mark);
	case MARK_CALL:
		return take_call(marks, stack, mark);
	case MARK_RETURN:
		return take_return(marks, stack, mark);
	case MARK_COUNTER:
		return write_named_counter(marks, track, mark, stack->latest_ns);
	default:
		return write_instant(marks, track, mark, stack->latest_ns);
	}
}

static int note_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	const struct series_key key = { counter->node, counter->name, counter->scope, 0 };

	if (counter->cumulative)
		intern_add(&marks_of(sink)->cumulative, &key, sizeof(key));
	return sink_counter(sink->next, counter);
}

static void begin_sample(struct chrome_marks *marks, const struct capture_sample *sample)
{
	struct tracks *tracks = &marks->trace->tracks;
	bool of_task = sample->scope == SCOPE_THREAD || sample->scope == SCOPE_PROCESS;
	char *subject = NULL, *name = NULL;

	if (sample->scope != SCOPE_PROCESS && sample->scope != SCOPE_SYSTEM) {
		subject = subject_label(marks->capture, sample);
		name = xasprintf("%s (%s)", name_of(marks, sample->name), subject);
	}
	trace_begin_counter(marks->trace,
			    tracks_of_task(tracks, sample->node, of_task ? sample->subject : 0, 0),
			    name ?: name_of(marks, sample->name), scope_name(sample->scope),
			    tracks_time(tracks, sample->node, sample->time_ns));
	free(subject);
	free(name);
}

/* A cumulative counter would plot as a slope at best, so its rate is written instead. */
static int write_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	struct chrome_marks *marks = marks_of(sink);
	struct series_key key = series_key(sample), counter = key;
	struct capture_sample *latest, before;
	bool first;

	counter.id = 0;
	if (!intern_find(&marks->cumulative, &counter, sizeof(counter))) {
		begin_sample(marks, sample);
		json_int(&marks->trace->json, "value", sample->value);
		return trace_end_event(marks->trace);
	}
	latest = intern_get(&marks->latest, &key, sizeof(key), &first);
	before = *latest;
	*latest = *sample;
	if (first || sample->time_ns <= before.time_ns)
		return 0;
	begin_sample(marks, &before);
	json_double(&marks->trace->json, "per_second",
		    (double)sample_rise(&before, sample) * NS_PER_SECOND /
			    (sample->time_ns - before.time_ns));
	return trace_end_event(marks->trace);
}

struct capture_sink *chrome_marks_new(struct trace *trace, struct capture_sink *next)
{
	struct chrome_marks *marks = xcalloc(1, sizeof(*marks));

	marks->sink = (struct capture_sink){
		.next = next,
		.mark = write_mark,
		.counter = note_counter,
		.sample = write_sample,
	};
	marks->capture = trace->tracks.capture;
	marks->trace = trace;
	marks->stacks.value_size = sizeof(struct call_stack);
	marks->latest.value_size = sizeof(struct capture_sample);
	return &marks->sink;
}

void chrome_marks_finish(struct capture_sink *sink)
{
	struct chrome_marks *marks = marks_of(sink);

	for (uint32_t i = 0; i < marks->stacks.count; i++) {
		struct call_stack *stack = intern_value(&marks->stacks, i);

		while (stack->depth)
			end_call(marks, stack, false);
	}
}

void chrome_marks_free(struct capture_sink *sink)
{
	struct chrome_marks *marks = marks_of(sink);

	for (uint32_t i = 0; i < marks->stacks.count; i++)
		free(((struct call_stack *)intern_value(&marks->stacks, i))->calls);
	intern_clear(&marks->stacks);
	intern_clear(&marks->cumulative);
	intern_clear(&marks->latest);
	free(marks);
}
