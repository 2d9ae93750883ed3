// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/html/html_data.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/breakdown.h"
#include "formats/table_cells.h"
#include "formats/headline.h"
#include "formats/counter_text.h"
#include "formats/explanation.h"
#include "formats/html/html_blame.h"
#include "formats/html/html_text.h"
#include "formats/site_json.h"
#include "formats/thread_times.h"
#include "util/alloc.h"

#define MAX_DURATIONS 1000
#define PLOT_POINTS 240

struct page {
	struct json json;
	const struct ranking *ranking;
	const struct summary *summary;
	const struct capture *capture;
	/* Frames and threads are written once, and referred to by index. */
	struct intern frames;
	struct intern threads;
};

enum frame_kind {
	FRAME_KERNEL,
	FRAME_USER,
	FRAME_LOCK,
	FRAME_NONE,
};

static void put_header(struct page *page)
{
	const struct summary *summary = page->summary;
	const struct capture *capture = page->capture;
	struct json *json = &page->json;
	char *times = thread_times_text(summary), *watch = headline_spin_watch(summary);

	json_string(json, "version", KONTEND_VERSION);
	json_int(json, "start_ms", summary->start_wall_ns / (int64_t)NS_PER_MS);
	json_int(json, "end_ms", summary->end_wall_ns / (int64_t)NS_PER_MS);
	json_uint(json, "wait_ns", summary->totals.wait_ns);
	put_and_free(json, "headline", headline_text(summary));
	if (times)
		put_and_free(json, "thread_time", times);
	if (thread_times_hint(summary))
		put_text(json, "hint", thread_times_hint(summary));
	if (watch)
		put_and_free(json, "spin_watch", watch);
	json_bool(json, "is_stuck", stuck_waiter(summary));
	json_string(json, "title", summary_is_of_sleeps(summary) ? "Sleep" : "Lock contention");

	json_array_begin(json, "hits");
	for (size_t i = 0; i < summary->nr_hits; i++) {
		json_object_begin(json, NULL);
		json_int(json, "ms", summary->hits[i].wall_ns / (int64_t)NS_PER_MS);
		put_text(json, "text", summary->hits[i].text);
		put_and_free(json, "node", worker_label(capture, summary->hits[i].node));
		json_object_end(json);
	}
	json_array_end(json);
	json_uint(json, "more_hits", summary->nr_more_hits);

	json_array_begin(json, "warnings");
	for (unsigned int i = 0; headline_note(summary, i); i++)
		put_text(json, NULL, headline_note(summary, i));
	json_array_end(json);

	json_array_begin(json, "nodes");
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct capture_node *node = capture_node(capture, summary->nodes[i].node);

		json_object_begin(json, NULL);
		put_and_free(json, "name", worker_label(capture, summary->nodes[i].node));
		put_text(json, "kernel", capture_string(capture, node->kernel_release));
		put_text(json, "cpu_model", capture_string(capture, node->cpu_model));
		json_uint(json, "cpus", node->nr_cpus);
		json_bool(json, "is_old", !node->types && !node->is_worker);
		json_object_end(json);
	}
	json_array_end(json);
}

/* Paragraphs, each an array of sentences. */
static void put_answer(struct json *json, const struct summary *summary)
{
	const char *no_waits = headline_verdict(summary);
	struct explanation explanation;
	char *text;

	explain(&explanation, summary);
	json_array_begin(json, "answer");
	text = no_waits ? xasprintf("%s", no_waits) : explanation_verdict(&explanation);
	if (text) {
		json_array_begin(json, NULL);
		put_and_free(json, NULL, text);
		json_array_end(json);
	}
	for (size_t i = 0; i < explanation.nr_locks; i++) {
		json_array_begin(json, NULL);
		for (unsigned int j = 0;
		     (text = explanation_sentence(summary, &explanation.locks[i], j)); j++)
			put_and_free(json, NULL, text);
		json_array_end(json);
	}
	json_array_end(json);
}

static void put_row(struct page *page, const struct group *group)
{
	const struct query *query = &page->ranking->query;
	const struct stats *stats = &group->stats;
	struct json *json = &page->json;

	json_newline(json);
	json_object_begin(json, NULL);
	json_string(json, "type", lock_type_name(group->type));
	json_array_begin(json, "labels");
	for (size_t i = 0; i < query->nr_keys; i++)
		if (!key_has(query->keys[i], KEY_ALWAYS_SHOWN))
			put_and_free(json, NULL, group_cell(page->ranking, group, query->keys[i]));
	json_array_end(json);
	figures_json(json, FIGURES_HTML, stats);
	json_uint(json, "first_bucket", stats->histogram.first);
	json_array_begin(json, "buckets");
	for (uint32_t i = 0; i < stats->histogram.nr; i++)
		json_uint(json, NULL, stats->histogram.counts[i]);
	json_array_end(json);
	json_object_end(json);
}

static void put_rows(struct page *page)
{
	const struct ranking *ranking = page->ranking;
	struct json *json = &page->json;

	json_array_begin(json, "keys");
	for (size_t i = 0; i < ranking->query.nr_keys; i++)
		if (!key_has(ranking->query.keys[i], KEY_ALWAYS_SHOWN))
			json_string(json, NULL, key_name(ranking->query.keys[i]));
	json_array_end(json);
	json_string(json, "sort", figure_table[ranking->query.sort].name);

	json_array_begin(json, "bucket_floors");
	for (unsigned int i = 0; i < KONTEND_NR_BUCKETS; i++)
		json_uint(json, NULL, kontend_bucket_floor(i));
	json_array_end(json);

	json_uint(json, "nr_rows", ranking->nr_all_groups);
	json_array_begin(json, "rows");
	for (size_t i = 0; i < ranking->nr_groups; i++)
		put_row(page, &ranking->groups[i]);
	json_array_end(json);
}

static void put_timeline(struct page *page)
{
	const struct summary_timeline *timeline = &page->summary->timeline;
	struct json *json = &page->json;

	json_object_begin(json, "timeline");
	json_int(json, "start_ms", timeline->start_wall_ns / (int64_t)NS_PER_MS);
	json_uint(json, "slot_ns", timeline->slot_ns);
	json_array_begin(json, "slots");
	for (size_t i = 0; i < timeline->nr_slots; i++) {
		json_array_begin(json, NULL);
		json_uint(json, NULL, timeline->slots[i].count);
		json_uint(json, NULL, timeline->slots[i].wait_ns);
		json_uint(json, NULL, timeline->slots[i].spin_ns);
		json_array_end(json);
	}
	json_array_end(json);
	json_object_end(json);
}

static void put_origin(struct json *json, const struct annotation_totals *totals, uint32_t node)
{
	if (annotation_totals_needs_origins(totals))
		put_and_free(json, "node", worker_label(totals->capture, node));
}

static void put_durations(struct json *json, const char *key,
			  const struct annotation_totals *totals, const struct intern *sums)
{
	const struct duration_sum **ranked = durations_ranked(sums);

	json_object_begin(json, key);
	json_uint(json, "count", sums->count);
	json_array_begin(json, "rows");
	for (uint32_t i = 0; i < sums->count && i < MAX_DURATIONS; i++) {
		json_newline(json);
		json_object_begin(json, NULL);
		put_text(json, "name", capture_string(totals->capture, ranked[i]->name));
		put_origin(json, totals, ranked[i]->node);
		json_uint(json, "count", ranked[i]->stats.count);
		json_uint(json, "total_ns", ranked[i]->stats.wait_ns);
		figures_json(json, FIGURES_SPREAD, &ranked[i]->stats);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
	free(ranked);
}

/* A plot's points span the same time as the chart of waiting. One with no data is null. */
static void put_points(struct json *json, const struct summary_timeline *timeline,
		       const struct counter_sum *sum, bool mean)
{
	double step_ns = (double)timeline->slot_ns * timeline->nr_slots / PLOT_POINTS;
	double scale = sum->info.cumulative ? 1e9 : mean ? 1.0 / sum->nr_series : 1;

	json_array_begin(json, "points");
	for (int i = 0; i < PLOT_POINTS; i++) {
		double rate = plot_rate(sum->plot, timeline->start_wall_ns + (int64_t)(i * step_ns),
					timeline->start_wall_ns + (int64_t)((i + 1) * step_ns));

		json_double(json, NULL, rate * scale);
	}
	json_array_end(json);
}

static void put_plot(struct json *json, const struct summary *summary,
		     const struct counter_sum *sum)
{
	bool mean = !sum->info.cumulative && sum->info.scope == SCOPE_CPU;

	json_newline(json);
	json_object_begin(json, NULL);
	put_text(json, "name", capture_string(summary->capture, sum->info.name));
	put_and_free(json, "title", counter_title(summary->capture, sum));
	json_string(json, "scope",
		    sum->info.scope == SCOPE_NAMED ? "named" : scope_name(sum->info.scope));
	put_origin(json, &summary->annotation_totals, sum->info.node);
	put_and_free(json, "most", subject_label(summary->capture, &sum->most->last));
	json_uint(json, "subjects", sum->nr_series);
	json_string(json, "unit", unit_name(sum->info.unit));
	json_bool(json, "rate", sum->info.cumulative);
	json_bool(json, "mean", mean);
	json_bool(json, "telling",
		  sum->info.scope == SCOPE_NAMED || counter_is_telling(summary->capture, sum));
	put_points(json, &summary->timeline, sum, mean);
	json_object_end(json);
}

static bool has_plot(const struct counter_sum *sum)
{
	return sum->plot && (!sum->info.cumulative || sum->increase);
}

/* Intervals, timers and counters. A counter has one plot for all its subjects, to bound the size. */
static void put_annotation_totals(struct json *json, const struct summary *summary)
{
	const struct annotation_totals *totals = &summary->annotation_totals;
	char **notes = absence_notes(totals);
	size_t unplotted = 0;

	put_durations(json, "intervals", totals, &totals->intervals);
	put_durations(json, "timers", totals, &totals->timers);
	json_array_begin(json, "plots");
	for (uint32_t i = 0; i < totals->counters.count; i++) {
		const struct counter_sum *sum = intern_value(&totals->counters, i);

		if (has_plot(sum))
			put_plot(json, summary, sum);
		else
			unplotted += !!sum->nr_series;
	}
	json_array_end(json);
	json_uint(json, "unplotted", unplotted);
	json_array_begin(json, "absent");
	for (size_t i = 0; notes[i]; i++)
		put_and_free(json, NULL, notes[i]);
	json_array_end(json);
	free(notes);
}

/* Frees @name. The key is a digit for the kind, then the name. */
static void put_frame(struct page *page, enum frame_kind kind, char *name)
{
	char *key = xasprintf("%d%s", kind, name);

	json_uint(&page->json, NULL, intern_add(&page->frames, key, strlen(key)));
	free(key);
	free(name);
}

static void put_frames(struct page *page, uint32_t stack)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(page->capture, stack, &nr_frames);

	for (size_t i = 0; i < nr_frames; i++)
		put_frame(page,
			  capture_frame(page->capture, frames[i])->user ? FRAME_USER : FRAME_KERNEL,
			  frame_label(page->capture, frames[i]));
}

static void put_stack(struct page *page, const char *key, uint32_t stack)
{
	json_array_begin(&page->json, key);
	put_frames(page, stack);
	json_array_end(&page->json);
}

static bool is_stack(enum key key)
{
	return key_table[key].form == KEY_FORM_STACK;
}

/* A part is a stack, which gets the lock as its leaf, or else a thread. */
static void put_part(struct page *page, enum key key, const struct group *part)
{
	char *cell =
		site_cell(page->capture, is_stack(key) ? KEY_LOCK : key, part->site, part->cpu);
	uint32_t stack = key_value(page->capture, key, part->site, part->cpu).id;

	if (is_stack(key)) {
		json_array_begin(&page->json, NULL);
		put_frame(page, FRAME_LOCK, xasprintf("%s %s", cell, lock_type_name(part->type)));
		if (key == KEY_HOLDER_STACK && !stack)
			put_frame(page, FRAME_NONE, xasprintf(LABEL_UNKNOWN));
		put_frames(page, stack);
		json_array_end(&page->json);
	} else {
		json_uint(&page->json, NULL, intern_add(&page->threads, cell, strlen(cell)));
	}
	free(cell);
}

/* Each cell is [row, count, wait_ns, part]. */
static void put_breakdown(struct page *page, const char *name, enum key key)
{
	struct query query = { .keys = { key, KEY_LOCK }, .nr_keys = is_stack(key) ? 2 : 1 };
	struct breakdown *breakdown = breakdown_new(page->ranking, &query);
	struct json *json = &page->json;

	json_array_begin(json, name);
	for (size_t i = 0; i < breakdown->nr_cells; i++) {
		const struct breakdown_cell *cell = &breakdown->cells[i];
		size_t row = cell->group - page->ranking->groups;

		if (row >= page->ranking->nr_groups)
			break;
		json_newline(json);
		json_array_begin(json, NULL);
		json_uint(json, NULL, row);
		json_uint(json, NULL, cell->count);
		json_uint(json, NULL, cell->wait_ns);
		put_part(page, key, cell->part);
		json_array_end(json);
	}
	json_array_end(json);
	breakdown_free(breakdown);
}

static void put_unfinished(struct page *page, const struct capture_waiter *waiter)
{
	static const enum key keys[] = { KEY_NODE, KEY_THREAD, KEY_TYPE,
					 KEY_LOCK, KEY_CALLER, KEY_HOLDER };
	struct json *json = &page->json;

	json_newline(json);
	json_object_begin(json, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		put_and_free(json, key_name(keys[i]),
			     site_cell(page->capture, keys[i], waiter->site, waiter->cpu));
	if (waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
		json_uint(json, "elapsed_ns", waiter->elapsed_ns);
	put_stack(page, "frames", capture_site(page->capture, waiter->site)->stack);
	put_stack(page, "holder_frames", waiter->holder_stack);
	json_object_end(json);
}

void html_data_write(FILE *out, const struct ranking *ranking, const struct stall *stall)
{
	struct page page = { .json = { .out = out },
			     .ranking = ranking,
			     .summary = ranking->summary,
			     .capture = ranking->capture };

	json_object_begin(&page.json, NULL);
	put_header(&page);
	put_answer(&page.json, page.summary);
	put_timeline(&page);
	put_annotation_totals(&page.json, page.summary);
	put_rows(&page);
	put_breakdown(&page, "stacks", KEY_STACK);
	put_breakdown(&page, "holder_stacks", KEY_HOLDER_STACK);
	put_breakdown(&page, "waiters", KEY_THREAD);
	put_breakdown(&page, "holders", KEY_HOLDER);
	html_blame_write(&page.json, ranking, stall);
	json_array_begin(&page.json, "unfinished");
	for (size_t i = 0; i < page.summary->nr_unfinished; i++)
		put_unfinished(&page, &page.summary->unfinished[i]);
	json_array_end(&page.json);
	put_and_clear(&page.json, "frames", &page.frames);
	put_and_clear(&page.json, "threads", &page.threads);
	json_object_end(&page.json);
}
