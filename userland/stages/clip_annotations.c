// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/clip_annotations.h"

#include "util/alloc.h"

static struct clip_annotations *clip_of(struct capture_sink *sink)
{
	return container_of(sink, struct clip_annotations, sink);
}

static int clip_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct clip_annotations *clip = clip_of(sink);
	int64_t offset = capture_node(clip->capture, annotation->node)->wall_offset_ns;
	bool interval = annotation->kind == ANNOTATION_INTERVAL;
	int64_t start = (interval ? annotation->interval.start_ns : annotation->time_ns) + offset;
	int64_t end = (interval ? annotation->interval.end_ns : annotation->time_ns) + offset;

	return end >= clip->since_ns && start < clip->until_ns ?
		       sink_annotation(sink->next, annotation) :
		       0;
}

static int emit_at(struct capture_sink *next, struct capture_sample sample, uint64_t time_ns)
{
	sample.time_ns = time_ns;
	return sink_sample(next, &sample);
}

static int clip_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	struct clip_annotations *clip = clip_of(sink);
	const struct series_key key = series_key(sample);
	bool first;
	struct capture_sample *latest = intern_get(&clip->latest, &key, sizeof(key), &first);
	int64_t offset = capture_node(clip->capture, sample->node)->wall_offset_ns;
	int64_t now = sample->time_ns + offset,
		before = first ? now : (int64_t)latest->time_ns + offset;
	int error = 0;

	if (before < clip->since_ns && now > clip->since_ns)
		error = emit_at(sink->next, *latest, clip->since_ns - offset);
	if (!error && before < clip->until_ns && now >= clip->until_ns)
		error = emit_at(sink->next, *latest, clip->until_ns - offset);
	if (!error && now >= clip->since_ns && now < clip->until_ns)
		error = sink_sample(sink->next, sample);
	*latest = *sample;
	return error;
}

void clip_annotations_init(struct clip_annotations *clip, const struct capture *capture,
			   int64_t since_ns, int64_t until_ns, struct capture_sink *next)
{
	*clip = (struct clip_annotations){
		.sink = { .next = next, .annotation = clip_annotation, .sample = clip_sample },
		.capture = capture,
		.since_ns = since_ns,
		.until_ns = until_ns,
		.latest.value_size = sizeof(struct capture_sample),
	};
}

void clip_annotations_clear(struct clip_annotations *clip)
{
	intern_clear(&clip->latest);
}
