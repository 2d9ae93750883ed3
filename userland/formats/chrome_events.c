// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_events.h"

#include "util/output_file.h"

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

void trace_begin_instant(struct trace *trace, const struct track *track, const char *name,
			 const char *category, uint64_t time_ns)
{
	begin_event(&trace->json, track, name, category, "i", time_ns);
	json_string(&trace->json, "s", "t");
	json_object_begin(&trace->json, "args");
}

void trace_begin_counter(struct trace *trace, const struct track *track, const char *name,
			 const char *category, uint64_t time_ns)
{
	begin_event(&trace->json, track, name, category, "C", time_ns);
	json_object_begin(&trace->json, "args");
}

void trace_begin_slice(struct trace *trace, const struct track *track, const char *name,
		       const char *category, const struct span *span, bool nests)
{
	struct json *json = &trace->json;

	if (nests) {
		begin_event(json, track, name, category, "X", span->start_ns);
		json_thousandths(json, "dur", span->end_ns - span->start_ns);
	} else {
		begin_event(json, track, name, category, "b", span->start_ns);
		json_uint(json, "id", ++trace->nr_async);
		json_object_end(json);
		begin_event(json, track, name, category, "e", span->end_ns);
		json_uint(json, "id", trace->nr_async);
	}
	json_object_begin(json, "args");
}

int trace_end_event(struct trace *trace)
{
	json_object_end(&trace->json);
	json_object_end(&trace->json);
	return stream_error(trace->json.out);
}
