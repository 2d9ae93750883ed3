// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_tracks.h"

#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "util/alloc.h"
#include "util/units.h"

/* Real ids stay below 2^22, so these keep nodes and CPUs apart, and ids readable. */
#define IDS_PER_NODE 10000000
#define CPUS_PID 5000000

/* Clocks never disagree by this much: time going back further means another recording. */
#define MAX_SKEW_NS NS_PER_MS

static uint32_t node_index(struct tracks *tracks, uint32_t node)
{
	if (!tracks->nodes.count)
		tracks->wall_offset_ns = capture_node(tracks->capture, node)->wall_offset_ns;
	return intern_add(&tracks->nodes, &node, sizeof(node));
}

uint64_t tracks_time(struct tracks *tracks, uint32_t node, uint64_t time_ns)
{
	int64_t shifted;

	node_index(tracks, node);
	shifted = time_ns + capture_node(tracks->capture, node)->wall_offset_ns -
		  tracks->wall_offset_ns;
	return shifted > 0 ? shifted : 0;
}

static struct track *find_track(struct tracks *tracks, uint32_t node, uint32_t pid, uint32_t tid)
{
	uint32_t base = node_index(tracks, node) * IDS_PER_NODE;
	uint32_t key[] = { base + pid, base + tid };
	struct track *track;

	tracks->tracks.value_size = sizeof(*track);
	track = intern_get(&tracks->tracks, key, sizeof(key), NULL);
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

struct track *tracks_of_site(struct tracks *tracks, uint32_t site, uint32_t cpu)
{
	const struct capture_site *entry = capture_site(tracks->capture, site);
	const struct capture_task *task = capture_task(tracks->capture, entry->waiter);
	struct track *track;

	if (!task->tid)
		return tracks_of_cpu(tracks, entry->node, cpu);
	track = find_track(tracks, entry->node, task->pid, task->tid);
	track->task = entry->waiter;
	return track;
}

void track_nest(struct track *track, struct span *span)
{
	uint64_t last_ns = track->nr_spans ? track->spans[track->nr_spans - 1].end_ns : 0;

	if (span->end_ns + MAX_SKEW_NS < last_ns)
		track->nr_spans = 0;
	else if (span->end_ns < last_ns)
		span->end_ns = last_ns;

	while (track->nr_spans && track->spans[track->nr_spans - 1].start_ns >= span->start_ns)
		track->nr_spans--;
	if (track->nr_spans && track->spans[track->nr_spans - 1].end_ns > span->start_ns)
		span->start_ns = track->spans[track->nr_spans - 1].end_ns;

	if (track->nr_spans == TRACK_MEMORY)
		memmove(track->spans, track->spans + 1, --track->nr_spans * sizeof(*span));
	track->spans[track->nr_spans++] = *span;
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

	if (!*name)
		name = LABEL_UNKNOWN;
	if (tracks->nodes.count == 1)
		return xasprintf("%s", name);
	return xasprintf("%s on %s", name,
			 capture_string(capture, capture_node(capture, track->node)->name));
}

static char *thread_name(const struct capture *capture, const struct track *track)
{
	if (!track->task)
		return xasprintf("CPU %u", track->cpu);
	return xasprintf("%s", capture_string(capture, capture_task(capture, track->task)->comm));
}

void tracks_write_names(const struct tracks *tracks, struct json *json)
{
	struct intern named = { 0 };

	for (uint32_t i = 0; i < tracks->tracks.count; i++) {
		const struct track *track = intern_value(&tracks->tracks, i);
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
	intern_clear(&tracks->nodes);
	intern_clear(&tracks->tracks);
}
