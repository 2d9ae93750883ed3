// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_waits.h"

#include <stdlib.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "formats/site_json.h"
#include "util/alloc.h"
#include "util/units.h"

/* A wait that has been in no list for this long has ended, and its event will not come. */
#define STALE_NS (10 * NS_PER_SECOND)

/* The wait that a thread was last seen in. One older than the recorder may never get an event. */
struct open_wait {
	bool pending; /* it has no slice yet */
	uint64_t start_ns;
	struct capture_waiter last; /* as it was last seen */
	uint64_t ended_ns; /* the time of the thread's latest event of this type */
};

struct chrome_waits {
	struct capture_sink sink;
	const struct capture *capture;
	struct trace *trace;
	struct site_cache names; /* of the slices */
	struct site_cache arguments;
	struct intern open; /* struct open_wait, by thread and lock type */
	uint32_t period_node;
	uint64_t period_start_ns;
};

static struct chrome_waits *waits_of(struct capture_sink *sink)
{
	return container_of(sink, struct chrome_waits, sink);
}

static const char *slice_name(struct chrome_waits *waits, uint32_t site)
{
	char **name = site_cache_slot(&waits->names, waits->capture, site);

	if (!*name)
		*name = site_cell(waits->capture, KEY_LOCK, site, 0);
	return *name;
}

static struct track *track_of(struct chrome_waits *waits, uint32_t site, uint32_t cpu)
{
	const struct capture_site *entry = capture_site(waits->capture, site);

	return tracks_of_task(&waits->trace->tracks, entry->node, entry->waiter, cpu);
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

/* Begin a wait's slice and its "args". The times are on the node's clock. */
static void begin_slice(struct chrome_waits *waits, struct track *track, const char *category,
			uint32_t site, uint64_t start_ns, uint64_t end_ns)
{
	struct tracks *tracks = &waits->trace->tracks;
	struct span span = { .end_ns = tracks_time(tracks, track->node, end_ns) };
	bool nests;

	span.start_ns = span.end_ns - MIN(span.end_ns, end_ns - start_ns);
	nests = !may_overlap(track, capture_site(waits->capture, site)) &&
		track_place(track, &span);
	trace_begin_slice(waits->trace, track, slice_name(waits, site), category, &span, nests);
}

/* NULL for a CPU's track, whose waits cannot be told apart. */
static struct open_wait *open_wait_of(struct chrome_waits *waits, const struct track *track,
				      uint32_t site)
{
	const uint32_t key[] = { track->tid, capture_site(waits->capture, site)->type };

	return track->task ? intern_get(&waits->open, key, sizeof(key), NULL) : NULL;
}

static int write_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct chrome_waits *waits = waits_of(sink);
	struct track *track = track_of(waits, wait->site, wait->cpu);
	struct open_wait *open = open_wait_of(waits, track, wait->site);
	uint64_t start_ns = wait->time_ns - MIN(wait->time_ns, wait->wait_ns + wait->nested_ns);

	if (open) {
		open->pending &= start_ns > open->last.time_ns;
		open->ended_ns = wait->time_ns;
	}
	if (selection_omits(&waits->trace->selection, EVENT_WAIT, wait->time_ns - start_ns))
		return sink_wait(sink->next, wait);
	begin_slice(waits, track, "wait", wait->site, start_ns, wait->time_ns);
	site_json_wait(&waits->trace->json, waits->capture, wait, &waits->arguments);
	return trace_end_slice(waits->trace, EVENT_WAIT, false) ?: sink_wait(sink->next, wait);
}

/* The slice ends where the wait was last seen. */
static int write_waiter(struct chrome_waits *waits, const struct capture_waiter *waiter,
			uint64_t start_ns, bool unfinished)
{
	begin_slice(waits, track_of(waits, waiter->site, waiter->cpu),
		    unfinished ? "unfinished" : "seen-open", waiter->site,
		    MIN(start_ns, waiter->time_ns), waiter->time_ns);
	if (unfinished)
		json_bool(&waits->trace->json, "unfinished", true);
	site_json_waiter(&waits->trace->json, waits->capture, waiter, false);
	return trace_end_slice(waits->trace, EVENT_WAIT, unfinished);
}

static int write_pending(struct chrome_waits *waits, struct open_wait *open)
{
	if (!open->pending)
		return 0;
	open->pending = false;
	return write_waiter(waits, &open->last, open->start_ns, false);
}

static bool has_age(const struct capture_waiter *waiter)
{
	return waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN;
}

static uint64_t start_of(const struct capture_waiter *waiter, uint64_t if_unknown_ns)
{
	return has_age(waiter) ? waiter->time_ns - MIN(waiter->time_ns, waiter->elapsed_ns) :
				 if_unknown_ns;
}

static int note_period(struct capture_sink *sink, const struct capture_period *period)
{
	waits_of(sink)->period_node = period->node;
	waits_of(sink)->period_start_ns = period->start_ns;
	return sink_period(sink->next, period);
}

static int note_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct chrome_waits *waits = waits_of(sink);
	struct open_wait *open =
		open_wait_of(waits, track_of(waits, waiter->site, waiter->cpu), waiter->site);
	uint64_t start_ns = start_of(waiter, waits->period_start_ns);
	int err = 0;

	/* A wait can end, and have its event, between being seen and the end of its period. */
	if (!open || open->ended_ns >= waiter->time_ns)
		return sink_waiter(sink->next, waiter);
	if (has_age(waiter) ? start_ns > open->last.time_ns : has_age(&open->last))
		err = write_pending(waits, open);
	if (!open->pending || has_age(waiter))
		open->start_ns = start_ns;
	open->pending = true;
	open->last = *waiter;
	return err ?: sink_waiter(sink->next, waiter);
}

static bool finish_if_over(const void *key, void *value, void *data)
{
	struct chrome_waits *waits = data;
	struct open_wait *open = value;

	if (open->pending && open->last.time_ns + STALE_NS < waits->period_start_ns &&
	    capture_site(waits->capture, open->last.site)->node == waits->period_node)
		write_pending(waits, open);
	return !open->pending;
}

static void keep_ids(struct capture_sink *sink, struct id_set *kept)
{
	struct chrome_waits *waits = waits_of(sink);

	intern_remove_if(&waits->open, finish_if_over, waits);
	for (uint32_t i = 0; i < waits->open.count; i++)
		waiters_keep_ids(&((struct open_wait *)intern_value(&waits->open, i))->last, 1,
				 kept);
	site_cache_clear(&waits->names);
	site_cache_clear(&waits->arguments);
	sink_keep_ids(sink->next, kept);
}

struct capture_sink *chrome_waits_new(struct trace *trace, struct capture_sink *next)
{
	struct chrome_waits *waits = xcalloc(1, sizeof(*waits));

	waits->sink = (struct capture_sink){
		.next = next,
		.wait = write_wait,
		.period = note_period,
		.waiter = note_waiter,
		.keep_ids = keep_ids,
	};
	waits->capture = trace->tracks.capture;
	waits->trace = trace;
	waits->open.value_size = sizeof(struct open_wait);
	return &waits->sink;
}

void chrome_waits_finish(struct capture_sink *sink, const struct summary *summary)
{
	struct chrome_waits *waits = waits_of(sink);

	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];
		struct open_wait *open = open_wait_of(
			waits, track_of(waits, waiter->site, waiter->cpu), waiter->site);
		uint64_t seen_ns = open && open->pending ? open->start_ns : waiter->time_ns;

		if (open)
			open->pending = false;
		write_waiter(waits, waiter, start_of(waiter, seen_ns), true);
	}
	for (uint32_t i = 0; i < waits->open.count; i++)
		write_pending(waits, intern_value(&waits->open, i));
}

void chrome_waits_free(struct capture_sink *sink)
{
	struct chrome_waits *waits = waits_of(sink);

	site_cache_clear(&waits->names);
	site_cache_clear(&waits->arguments);
	intern_clear(&waits->open);
	free(waits);
}
