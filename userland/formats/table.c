// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/table.h"

#include <stdlib.h>

#include "formats/annotation_totals_text.h"
#include "formats/explanation.h"
#include "formats/table_cells.h"
#include "formats/grid.h"
#include "formats/headline.h"
#include "formats/text_histogram.h"
#include "formats/thread_times.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

#define DETAIL_INDENT 8

/* Open waits that differ only in their thread share a line. */
struct queue_key {
	uint32_t node;
	uint32_t lock;
	uint32_t stack;
	uint32_t holder;
	uint32_t type;
};

struct queue {
	const struct capture_waiter *longest;
	uint64_t count;
};

/* Add @group's row to @grid, or the titles if it is NULL. */
static void add_row(struct grid *grid, const struct ranking *ranking, const struct group *group)
{
	const struct query *query = &ranking->query;

	for (enum figure figure = 0; figure < NR_FIGURES; figure++) {
		if (!figure_has_column(figure, query))
			continue;
		if (group)
			grid_add_figure(grid,
					figure_text(ranking->summary, &group->stats, figure).text);
		else
			grid_add_figure(grid, figure_title(figure));
	}
	grid_add_text(grid, group ? lock_type_name(group->type) : "TYPE");
	for (size_t i = 0; i < query->nr_keys; i++) {
		enum key key = query->keys[i];

		if (key_has_column(key))
			grid_add_name(grid, group ? group_cell(ranking, group, key) :
						    xasprintf("%s", key_table[key].title));
	}
	grid_end_row(grid);
}

static void print_rows(FILE *out, const struct ranking *ranking, bool histograms)
{
	bool stacks = query_has_stacks(&ranking->query);
	struct grid grid = { 0 };

	add_row(&grid, ranking, NULL);
	for (size_t i = 0; i < ranking->nr_groups; i++)
		add_row(&grid, ranking, &ranking->groups[i]);
	grid_print_titles(&grid, out);
	for (size_t i = 0; i < ranking->nr_groups; i++) {
		const struct group *group = &ranking->groups[i];

		if (i && (stacks || histograms))
			fputc('\n', out);
		grid_print_row(&grid, out, i + 1);
		fputc('\n', out);
		write_key_stacks(out, ranking->capture, &ranking->query, group->site,
				 DETAIL_INDENT);
		if (histograms)
			text_histogram_write(out, &group->stats.histogram, DETAIL_INDENT);
	}
	grid_clear(&grid);
}

static void print_footnotes(FILE *out, const struct ranking *ranking)
{
	const struct query *query = &ranking->query;
	const struct stats *totals = &ranking->summary->totals;
	size_t nr_hidden = ranking->nr_all_groups - ranking->nr_groups;
	bool by_caller = false, inferred = false;
	uint64_t hidden_ns = ranking_omitted(ranking).wait_ns;

	for (size_t i = 0; i < ranking->nr_groups; i++) {
		const struct capture_site *site =
			capture_site(ranking->capture, ranking->groups[i].site);

		by_caller |= capture_lock(ranking->capture, site->lock)->named_by ==
			     NAMED_BY_CALLER;
		inferred |= site->holder_state == CAPTURE_HOLDER_INFERRED;
	}
	by_caller &= !!(query_site_parts(query) & SITE_PART_LOCK);
	inferred &= !!(query_site_parts(query) & SITE_PART_HOLDER);

	if (nr_hidden || by_caller || inferred || totals->failed)
		fputc('\n', out);
	if (nr_hidden)
		fprintf(out, "%s more row%s with %s (%s); '-n all' shows every row.\n",
			format_count(nr_hidden).text, plural(nr_hidden),
			format_duration(hidden_ns).text,
			format_percent(hidden_ns, totals->wait_ns).text);
	if (totals->failed)
		fprintf(out, "%s wait%s ended without the lock, on a signal or a timeout.\n",
			format_count(totals->failed).text, plural(totals->failed));
	if (by_caller)
		fputs("(in f): a lock with no known name, which the function f took.\n", out);
	if (inferred)
		fputs("(inferred): spinlocks record no owner; this is the previous contended acquirer.\n",
		      out);
}

static void gather_queues(struct intern *queues, const struct summary *summary)
{
	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];
		const struct capture_site *site = capture_site(summary->capture, waiter->site);
		struct queue_key key = { site->node, site->lock, site->stack, site->holder,
					 site->type };
		struct queue *queue;

		/* A thread that sleeps on no lock is not stuck, and its row has its time. */
		if (site->type == KONTEND_LOCK_SLEEP)
			continue;
		queue = intern_get(queues, &key, sizeof(key), NULL);
		if (!queue->count++)
			queue->longest = waiter;
	}
}

/* Add @queue's row to @grid, or the titles if it is NULL. */
static void add_queue(struct grid *grid, const struct ranking *ranking, const struct queue *queue)
{
	enum key lock = query_has(&ranking->query, KEY_SHOWS_ADDRESS) ? KEY_ADDRESS : KEY_LOCK;
	const enum key keys[] = { KEY_TYPE, lock, KEY_CALLER, KEY_THREAD, KEY_HOLDER, KEY_NODE };
	size_t nr_keys = ARRAY_SIZE(keys) - (ranking->summary->nr_machines <= 1);

	grid_add_figure(grid, queue ? elapsed_text(queue->longest).text : "LONGEST");
	grid_add_figure(grid, queue ? format_count(queue->count).text : "WAITERS");
	for (size_t i = 0; i < nr_keys; i++) {
		if (queue)
			grid_add_name(grid, site_cell(ranking->capture, keys[i],
						      queue->longest->site, 0));
		else
			grid_add_text(grid, key_table[keys[i]].title);
	}
	grid_end_row(grid);
}

/* -n does not apply: a stuck lock is never hidden. */
static void print_unfinished(FILE *out, const struct ranking *ranking)
{
	struct intern queues = { .value_size = sizeof(struct queue) };
	struct grid grid = { 0 };

	gather_queues(&queues, ranking->summary);
	if (!queues.count)
		return;
	add_queue(&grid, ranking, NULL);
	for (uint32_t i = 0; i < queues.count; i++)
		add_queue(&grid, ranking, intern_value(&queues, i));

	fputs("\nStill waiting at the end (unfinished: in the time above, but not counted):\n\n",
	      out);
	grid_print_titles(&grid, out);
	for (uint32_t i = 0; i < queues.count; i++) {
		const struct queue *queue = intern_value(&queues, i);

		grid_print_row(&grid, out, i + 1);
		fputc('\n', out);
		write_key_stacks(out, ranking->capture, &ranking->query, queue->longest->site,
				 DETAIL_INDENT);
	}
	grid_clear(&grid);
	intern_clear(&queues);
}

/* Frees @text. */
static void print_line(FILE *out, char *text)
{
	escape_print(out, text, 0);
	fputc('\n', out);
	free(text);
}

static void print_headline(FILE *out, const struct summary *summary)
{
	const char *note, *hint = thread_times_hint(summary);
	char *hit, *times = thread_times_text(summary), *watch = headline_spin_watch(summary);

	for (size_t i = 0; (hit = headline_hit(summary, i)); i++)
		print_line(out, hit);
	print_line(out, headline_text(summary));
	if (summary->nr_nodes)
		print_line(out, headline_range(summary));
	if (times)
		print_line(out, times);
	if (hint)
		fprintf(out, "%s\n", hint);
	if (watch)
		print_line(out, watch);
	for (unsigned int i = 0; (note = headline_note(summary, i)); i++)
		fprintf(out, "%s\n", note);
}

void table_write(FILE *out, const struct ranking *ranking, bool histograms)
{
	const struct summary *summary = ranking->summary;
	const char *verdict = headline_verdict(summary);

	print_headline(out, summary);
	if (ranking->nr_groups) {
		fputc('\n', out);
		print_rows(out, ranking, histograms);
		print_footnotes(out, ranking);
		explanation_write(out, summary);
		if (query_has_key(&ranking->query, KEY_INTERVAL))
			interval_waits_write_text(out, summary);
	} else if (verdict) {
		fprintf(out, "\n%s\n", verdict);
		if (!summary->is_filtered &&
		    annotation_totals_is_empty(&summary->annotation_totals))
			fputs("Measure while the machine is busy, or for longer.\n", out);
	}
	print_unfinished(out, ranking);
	annotation_totals_write_text(out, summary, ranking->query.limit);
}
