// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_tracks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "util/alloc.h"
#include "util/units.h"

/* Real ids stay below 2^22, so these keep nodes and CPUs apart, and ids readable. */
#define IDS_PER_NODE 10000000
#define CPUS_PID 5000000
#define LOSSES_PID 6000000
#define SUMMARY_PID 7000000

/* Clocks never disagree by this much: time going back further means another recording. */
#define MAX_SKEW_NS NS_PER_MS
/* How far the start of a slice may be moved, on a track that has exact spans. */
#define MAX_CORRECTION_NS (10 * NS_PER_US)
#define TRACK_MEMORY 256

static uint32_t node_index(struct tracks *tracks, uint32_t node)
{
	return intern_add(&tracks->nodes, &node, sizeof(node));
}

uint64_t tracks_time(const struct tracks *tracks, uint32_t node, uint64_t time_ns)
{
	const struct capture *capture = tracks->capture;
	int64_t shifted =
		time_ns + capture_node(capture, node)->wall_offset_ns - capture->start_wall_ns;

	return shifted > 0 ? shifted : 0;
}

static struct track *find_track(struct tracks *tracks, uint32_t node, uint32_t pid, uint32_t tid)
{
	uint32_t base = node_index(tracks, node) * IDS_PER_NODE;
	uint32_t key[] = { base + pid, base + tid };
	struct track **slot, *track;

	tracks->tracks.value_size = sizeof(struct track *);
	slot = intern_get(&tracks->tracks, key, sizeof(key), NULL);
	track = *slot ?: xcalloc(1, sizeof(*track));
	*slot = track;
	track->pid = key[0];
	track->tid = key[1];
	track->node = node;
	return track;
}

struct track *tracks_of_cpu(struct tracks *tracks, uint32_t node, uint32_t cpu)
{
	struct track *track = find_track(tracks, node, CPUS_PID, CPUS_PID + 1 + cpu);

	track->cpu = cpu;
	return track;
}

struct track *tracks_of_losses(struct tracks *tracks, uint32_t node)
{
	struct track *track = find_track(tracks, node, LOSSES_PID, LOSSES_PID);

	track->name = "Not recorded";
	return track;
}

struct track *tracks_of_summary(struct tracks *tracks, uint32_t node)
{
	struct track *track = find_track(tracks, node, SUMMARY_PID, SUMMARY_PID);

	track->name = "Summarised";
	return track;
}

struct track *tracks_of_task(struct tracks *tracks, uint32_t node, uint32_t task, uint32_t cpu)
{
	const struct capture_task *entry = capture_task(tracks->capture, task);
	struct track *track;

	if (!entry->tid)
		return tracks_of_cpu(tracks, node, cpu);
	track = find_track(tracks, node, entry->pid, entry->tid);
	track->task = task;
	return track;
}

/* Put @span in the place of the spans from @first up to @end. */
static void replace_spans(struct track *track, size_t first, size_t end, struct span span)
{
	track->spans = xgrow(track->spans, &track->capacity, track->nr_spans + 1, sizeof(span));
	memmove(track->spans + first + 1, track->spans + end,
		(track->nr_spans - end) * sizeof(span));
	track->spans[first] = span;
	track->nr_spans += first + 1 - end;
}

/*
 * Bound a track's memory by merging spans from its middle. An outer slice that is still to
 * come most likely starts among the oldest or the newest, so those are kept.
 */
static void merge_middle(struct track *track)
{
	size_t first = TRACK_MEMORY / 4, end = TRACK_MEMORY / 2;

	replace_spans(track, first, end,
		      (struct span){ track->spans[first].start_ns, track->spans[end - 1].end_ns,
				     true });
}

/* On a track of waits alone, they come in the order of their ends. Correct any clock skew. */
static void follow_last_wait(struct track *track, struct span *span)
{
	uint64_t last_ns = track->nr_spans ? track->spans[track->nr_spans - 1].end_ns : 0;

	if (span->end_ns + MAX_SKEW_NS < last_ns)
		track->nr_spans = 0;
	else if (span->end_ns < last_ns)
		span->end_ns = last_ns;
}

/* @span starts inside @other and ends no sooner. Move its start out, if clock skew explains that. */
static bool correct_start(const struct track *track, struct span *span, const struct span *other)
{
	uint64_t inside_ns = span->start_ns - other->start_ns;
	uint64_t overlap_ns = other->end_ns - span->start_ns;

	if (track->has_exact &&
	    ((span->exact && other->exact) || MIN(inside_ns, overlap_ns) > MAX_CORRECTION_NS))
		return false;
	span->start_ns = track->has_exact && inside_ns < overlap_ns ? other->start_ns :
								      other->end_ns;
	return true;
}

bool track_place(struct track *track, struct span *span)
{
	const struct span *spans = track->spans;
	size_t first, end;

	track->has_exact |= span->exact;
	if (!track->has_exact)
		follow_last_wait(track, span);
	for (end = track->nr_spans; end && spans[end - 1].end_ns > span->end_ns; end--) {
		if (spans[end - 1].start_ns < span->end_ns)
			return false;
	}
	for (first = end; first && spans[first - 1].start_ns >= span->start_ns;)
		first--;
	if (first && spans[first - 1].end_ns > span->start_ns) {
		if (!correct_start(track, span, &spans[first - 1]))
			return false;
		first -= span->start_ns == spans[first - 1].start_ns;
	}
	replace_spans(track, first, end, *span);
	if (track->nr_spans == TRACK_MEMORY)
		merge_middle(track);
	return true;
}

/* Frees @name. */
static void write_name(struct json *json, const struct track *track, const char *what, char *name)
{
	json_newline(json);
	json_object_begin(json, NULL);
	json_string(json, "name", what);
	json_string(json, "ph", "M");
	json_uint(json, "pid", track->pid);
	json_uint(json, "tid", track->tid);
	json_object_begin(json, "args");
	json_string(json, "name", name);
	json_object_end(json);
	json_object_end(json);
	free(name);
}

static char *process_name(const struct tracks *tracks, const struct track *track)
{
	const struct capture *capture = tracks->capture;
	const struct capture_task *task = capture_task(capture, track->task);
	const char *name = track->task ? capture_string(capture, task->process_comm) : "CPUs";
	char *node, *text;

	if (track->name)
		name = track->name;
	if (!*name)
		name = LABEL_UNKNOWN;
	if (tracks->nodes.count == 1 && !capture_node(capture, track->node)->is_worker)
		return xasprintf("%s", name);
	node = worker_label(capture, track->node);
	text = xasprintf("%s on %s", name, node);
	free(node);
	return text;
}

static char *thread_name(const struct capture *capture, const struct track *track)
{
	if (track->name)
		return xasprintf("%s", track->name);
	if (!track->task)
		return xasprintf("CPU %u", track->cpu);
	return xasprintf("%s", capture_string(capture, capture_task(capture, track->task)->comm));
}

static struct track *track_at(const struct tracks *tracks, uint32_t index)
{
	return *(struct track **)intern_value(&tracks->tracks, index);
}

static void free_track(struct track *track)
{
	free(track->spans);
	free(track);
}

static bool free_if_empty(const void *key, void *value, void *data)
{
	struct track *track = *(struct track **)value;

	if (track->nr_events || track->has_calls)
		return false;
	free_track(track);
	return true;
}

void tracks_drop_empty(struct tracks *tracks)
{
	intern_remove_if(&tracks->tracks, free_if_empty, NULL);
}

void tracks_keep_ids(const struct tracks *tracks, struct id_set *kept)
{
	for (uint32_t i = 0; i < tracks->tracks.count; i++)
		id_set_add(kept, CAPTURE_TASK, track_at(tracks, i)->task);
}

void tracks_write_names(const struct tracks *tracks, struct json *json)
{
	struct intern named = { 0 };

	for (uint32_t i = 0; i < tracks->tracks.count; i++) {
		const struct track *track = track_at(tracks, i);
		bool first;

		intern_get(&named, &track->pid, sizeof(track->pid), &first);
		if (first)
			write_name(json, track, "process_name", process_name(tracks, track));
		write_name(json, track, "thread_name", thread_name(tracks->capture, track));
	}
	intern_clear(&named);
}

void tracks_clear(struct tracks *tracks)
{
	for (uint32_t i = 0; i < tracks->tracks.count; i++)
		free_track(track_at(tracks, i));
	intern_clear(&tracks->nodes);
	intern_clear(&tracks->tracks);
}
