// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_events.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "util/alloc.h"
#include "util/memstream.h"
#include "util/output_file.h"

void trace_init(struct trace *trace, const struct capture *capture, FILE *out, size_t max_bytes)
{
	*trace = (struct trace){
		.file.out = out,
		.tracks.capture = capture,
		.selection.max_bytes = max_bytes,
		.holds_back = max_bytes,
	};
	trace->json.out = xopen_memstream(&trace->text, &trace->length);
}

void trace_destroy(struct trace *trace)
{
	xclose_memstream(trace->json.out);
	free(trace->text);
	selection_destroy(&trace->selection);
	tracks_clear(&trace->tracks);
}

void trace_release(struct trace *trace)
{
	selection_write(&trace->selection, &trace->file);
	trace->holds_back = false;
}

static void start_text(struct trace *trace, struct track *track, uint64_t time_ns)
{
	rewind(trace->json.out);
	trace->json = (struct json){ .out = trace->json.out, .depth = 1 };
	trace->facts = (struct event_facts){ .track = track, .time_ns = time_ns };
}

static void begin_event(struct json *json, const struct track *track, const char *name,
			const char *category, const char *phase, uint64_t time_ns)
{
	json_object_begin(json, NULL);
	json_string(json, "name", name);
	json_string(json, "cat", category);
	json_string(json, "ph", phase);
	json_uint(json, "pid", track->pid);
	json_uint(json, "tid", track->tid);
	json_thousandths(json, "ts", time_ns);
}

void trace_begin_instant(struct trace *trace, struct track *track, const char *name,
			 const char *category, uint64_t time_ns)
{
	start_text(trace, track, time_ns);
	begin_event(&trace->json, track, name, category, "i", time_ns);
	json_string(&trace->json, "s", "t");
	json_object_begin(&trace->json, "args");
}

void trace_begin_counter(struct trace *trace, struct track *track, const char *name,
			 const char *category, uint64_t time_ns)
{
	start_text(trace, track, time_ns);
	trace->facts.series = crc32(track->pid, (const Bytef *)name, strlen(name));
	begin_event(&trace->json, track, name, category, "C", time_ns);
	json_object_begin(&trace->json, "args");
}

void trace_begin_slice(struct trace *trace, struct track *track, const char *name,
		       const char *category, const struct span *span, bool nests)
{
	struct json *json = &trace->json;

	start_text(trace, track, span->start_ns);
	trace->facts.value = span->end_ns - span->start_ns;
	if (nests) {
		begin_event(json, track, name, category, "X", span->start_ns);
		json_thousandths(json, "dur", span->end_ns - span->start_ns);
	} else {
		begin_event(json, track, name, category, "b", span->start_ns);
		json_uint(json, "id", ++trace->nr_async);
		json_object_end(json);
		json_newline(json);
		begin_event(json, track, name, category, "e", span->end_ns);
		json_uint(json, "id", trace->nr_async);
	}
	json_object_begin(json, "args");
}

static int end_text(struct trace *trace, enum event_kind kind)
{
	json_object_end(&trace->json);
	json_object_end(&trace->json);
	if (fputc('\0', trace->json.out) == EOF || fflush(trace->json.out))
		out_of_memory();
	trace->facts.kind = kind;
	if (trace->holds_back) {
		selection_add(&trace->selection, &trace->facts, trace->text, trace->length - 1);
		return 0;
	}
	trace->facts.track->nr_events++;
	json_newline(&trace->file);
	json_encoded(&trace->file, NULL, trace->text);
	return stream_error(trace->file.out);
}

int trace_end_slice(struct trace *trace, enum event_kind kind, bool is_unfinished)
{
	trace->facts.is_unfinished = is_unfinished;
	return end_text(trace, kind);
}

int trace_end_event(struct trace *trace, enum event_kind kind, uint32_t type, double value)
{
	trace->facts.series = crc32(trace->facts.series, (const Bytef *)&type, sizeof(type));
	trace->facts.value = value;
	return end_text(trace, kind);
}
