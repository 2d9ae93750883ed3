// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/chrome_overview.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/plot.h"
#include "capture/keys.h"
#include "util/alloc.h"
#include "util/units.h"

#define MAX_SHOWN 20
/* When this many locks have plots, the lighter half lose theirs. */
#define MAX_PLOTS 4096

struct lock_key {
	uint32_t node;
	uint32_t name;
	uint32_t named_by;
};

struct lock_plot {
	uint32_t node;
	bool is_light;
	char *name;
	double wait_ns;
	struct plot plot; /* on the trace's clock */
};

static const struct {
	const char *json_name;
	const char *words;
	const char *series; /* what one of them is called */
} kind_names[NR_EVENT_KINDS] = {
	[EVENT_WAIT] = { "waits", "waits" },
	[EVENT_INTERVAL] = { "intervals", "intervals and calls" },
	[EVENT_MESSAGE] = { "messages", "messages and entries", "type" },
	[EVENT_COUNTER] = { "counters", "values of counters", "counter" },
	[EVENT_PERIOD] = { "periods", "values of 'threads waiting'", "node" },
	[EVENT_LOSS] = { "losses", "marks of losses", "kind" },
};

static struct lock_plot *plot_at(const struct overview *overview, uint32_t index)
{
	return *(struct lock_plot **)intern_value(&overview->locks, index);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct lock_plot *a = *(struct lock_plot *const *)left;
	const struct lock_plot *b = *(struct lock_plot *const *)right;

	return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

/* The caller frees the array. */
static struct lock_plot **rank_plots(const struct overview *overview)
{
	struct lock_plot **ranked = xcalloc(overview->locks.count, sizeof(void *));

	for (uint32_t i = 0; i < overview->locks.count; i++)
		ranked[i] = plot_at(overview, i);
	qsort(ranked, overview->locks.count, sizeof(void *), heaviest_first);
	return ranked;
}

static void free_plot(struct lock_plot *lock)
{
	free(lock->name);
	free(lock);
}

static bool free_if_light(const void *key, void *value, void *data)
{
	struct lock_plot *lock = *(struct lock_plot **)value;

	if (!lock->is_light)
		return false;
	free_plot(lock);
	return true;
}

static void drop_lighter_half(struct overview *overview)
{
	struct lock_plot **ranked = rank_plots(overview);

	for (uint32_t i = MAX_PLOTS / 2; i < overview->locks.count; i++)
		ranked[i]->is_light = true;
	free(ranked);
	intern_remove_if(&overview->locks, free_if_light, NULL);
}

static struct lock_plot *plot_of(struct overview *overview, uint32_t node, uint32_t site)
{
	const struct capture *capture = overview->trace->tracks.capture;
	const struct capture_lock *lock = capture_lock(capture, capture_site(capture, site)->lock);
	const struct lock_key key = { node, lock->name, lock->named_by == NAMED_BY_CALLER };
	struct lock_plot **slot;

	if (overview->locks.count == MAX_PLOTS)
		drop_lighter_half(overview);
	overview->locks.value_size = sizeof(struct lock_plot *);
	slot = intern_get(&overview->locks, &key, sizeof(key), NULL);
	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->node = node;
		(*slot)->name = site_cell(capture, KEY_LOCK, site, 0);
	}
	return *slot;
}

void overview_add_row(struct overview *overview, const struct capture_period *period,
		      const struct capture_row *row)
{
	const struct tracks *tracks = &overview->trace->tracks;
	const struct row_amendment *amendment = &row->amendment;
	struct lock_plot *lock = plot_of(overview, period->node, row->site);
	uint64_t from_ns = tracks_time(tracks, period->node,
				       amendment->to_ns ? amendment->from_ns : period->start_ns);
	uint64_t to_ns = tracks_time(tracks, period->node, amendment->to_ns ?: period->end_ns);
	double ns = row->stats.wait_ns +
		    (amendment->takes_back ? -(double)amendment->wait_ns : amendment->wait_ns);

	lock->wait_ns += ns;
	plot_add(&lock->plot, from_ns, MAX(to_ns, from_ns + 1), ns);
}

void overview_keep_ids(const struct overview *overview, struct id_set *kept)
{
	for (uint32_t i = 0; i < overview->locks.count; i++) {
		const struct lock_key *key = intern_key(&overview->locks, i, NULL);

		id_set_add(kept, CAPTURE_STRING, key->name);
	}
}

static void write_point(struct trace *trace, const struct lock_plot *lock, uint64_t time_ns,
			double threads)
{
	trace_begin_counter(trace, tracks_of_summary(&trace->tracks, lock->node), lock->name,
			    "summary", time_ns);
	json_double(&trace->json, "threads waiting", fmax(threads, 0));
	trace_end_event(trace, EVENT_COUNTER, 0, threads);
}

static void write_plot(struct trace *trace, struct lock_plot *lock, const struct span *whole)
{
	struct plot *plot = &lock->plot;

	/* This gives all locks the same slots. */
	plot_add(plot, whole->start_ns, whole->end_ns, 0);
	for (int64_t from = plot->start_ns, to; from < plot->end_ns; from = to) {
		to = ((from >> plot->shift) + 1) << plot->shift;
		write_point(trace, lock, from, plot_rate(plot, from, to));
	}
	write_point(trace, lock, plot->end_ns, 0);
}

char *overview_note(const struct selection *selection, enum event_kind kind)
{
	const struct kind_selection *of_kind = &selection->kinds[kind];
	char *note;

	if (!of_kind->nr_omitted)
		return NULL;
	note = xasprintf("%s of %s %s are left out", format_count(of_kind->nr_omitted).text,
			 format_count(of_kind->count).text, kind_names[kind].words);
	if (event_goes_by_length(kind))
		xappendf(&note, ", none longer than %s",
			 format_duration(of_kind->longest_omitted_ns).text);
	else if (of_kind->series_shift)
		xappendf(&note, ", among them all of some %ss", kind_names[kind].series);
	else
		xappendf(&note, "; each %s keeps its %s in every %s", kind_names[kind].series,
			 kind == EVENT_MESSAGE ? "first and last" : "lowest, highest and last",
			 format_duration(of_kind->slot_ns).text);
	return note;
}

void overview_write(struct overview *overview, const struct summary *summary)
{
	struct trace *trace = overview->trace;
	int64_t start_ns = summary->capture->start_wall_ns;
	struct span whole = { MAX(summary->start_wall_ns - start_ns, 0),
			      MAX(summary->end_wall_ns - start_ns, 0), true };
	struct track *track =
		tracks_of_summary(&trace->tracks, summary->nr_nodes ? summary->nodes->node : 0);
	struct lock_plot **ranked = rank_plots(overview);

	for (enum event_kind kind = 0; kind < NR_EVENT_KINDS; kind++) {
		char *note = overview_note(&trace->selection, kind);

		if (!note)
			continue;
		trace_begin_slice(trace, track, note, "summary", &whole, true);
		json_string(&trace->json, "more",
			    "kontend export --since TIME --until TIME, or --full");
		trace_end_slice(trace, EVENT_INTERVAL, false);
		free(note);
	}
	for (uint32_t i = 0; i < MIN(overview->locks.count, MAX_SHOWN); i++)
		write_plot(trace, ranked[i], &whole);
	free(ranked);
}

void overview_json(struct json *json, const struct selection *selection)
{
	json_object_begin(json, "summarised");
	for (enum event_kind kind = 0; kind < NR_EVENT_KINDS; kind++) {
		const struct kind_selection *of_kind = &selection->kinds[kind];

		json_object_begin(json, kind_names[kind].json_name);
		json_uint(json, "count", of_kind->count);
		json_uint(json, "omitted", of_kind->nr_omitted);
		if (event_goes_by_length(kind))
			json_uint(json, "longest_omitted_ns", of_kind->longest_omitted_ns);
		else
			json_uint(json, "slot_ns", of_kind->slot_ns);
		json_object_end(json);
	}
	json_object_end(json);
}

void overview_destroy(struct overview *overview)
{
	for (uint32_t i = 0; i < overview->locks.count; i++)
		free_plot(plot_at(overview, i));
	intern_clear(&overview->locks);
}
