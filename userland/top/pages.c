// SPDX-License-Identifier: GPL-2.0-or-later
/* The text of top's pages. */
#include <stdlib.h>

#include "analysis/breakdown.h"
#include "capture/labels.h"
#include "formats/explanation.h"
#include "formats/table_cells.h"
#include "formats/stack_text.h"
#include "formats/text_histogram.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/memstream.h"
#include "top/state.h"

#define MOST_PARTS 10
#define MOST_UNFINISHED 500
/* Lines are wrapped as they are drawn, since the window may change. */
#define UNWRAPPED SIZE_MAX

static const char help[] =
	"Keys\n"
	"  Up Down j k     move; also PgUp, PgDn, Home and End\n"
	"  Enter           open a row: the answer in words, holders, waiters and stacks\n"
	"  Esc             go back, or clear the filter\n"
	"  s S             sort by the next or the previous figure\n"
	"  g G             the next or the previous of the usual groupings\n"
	"  b               group by keys that you type, as for --by\n"
	"  /               list only rows that hold the words you type\n"
	"  a               the whole answer in words\n"
	"  w               the unfinished waits, with their stacks\n"
	"  Space p         pause the screen; measuring goes on\n"
	"  c               show the last interval, or the sum of all\n"
	"  ? h             this help\n"
	"  q               quit\n"
	"\n"
	"Columns\n"
	"  WAIT SHARE      time spent waiting, and its part of all waiting\n"
	"  P50 P99 MAX     the median wait, the 99th percentile, the longest\n"
	"  Time shows as it passes. A wait is counted when it ends.\n";

static void write_and_free(FILE *out, char *text)
{
	escape_print(out, text, 0);
	fputc('\n', out);
	free(text);
}

static void write_parts(FILE *out, const struct top *top, const struct group *group, enum key key,
			const char *heading)
{
	const struct capture *capture = top->summary->capture;
	struct query query = { .keys = { key }, .nr_keys = 1 };
	struct breakdown *breakdown = breakdown_new(top->ranking, &query);
	size_t nr_parts = 0;

	fprintf(out, "\n%s\n", heading);
	for (size_t i = 0; i < breakdown->nr_cells; i++) {
		const struct breakdown_cell *cell = &breakdown->cells[i];

		if (cell->group != group || ++nr_parts > MOST_PARTS)
			continue;
		fprintf(out, "  %8s %5s %10s %-5s  ", format_duration(cell->wait_ns).text,
			format_percent(cell->wait_ns, group->stats.wait_ns).text,
			cell->count ? format_count(cell->count).text : "not",
			!cell->count	 ? "ended" :
			cell->count == 1 ? "wait" :
					   "waits");
		if (key_table[key].form == KEY_FORM_STACK) {
			fprintf(out, "%s\n",
				key_value(capture, key, cell->part->site, 0).id ? "" :
										  LABEL_UNKNOWN);
			write_key_stacks(out, capture, &query, cell->part->site, 6);
		} else {
			write_and_free(out,
				       site_cell(capture, key, cell->part->site, cell->part->cpu));
		}
	}
	if (nr_parts > MOST_PARTS)
		fprintf(out, "  and %s more\n", format_count(nr_parts - MOST_PARTS).text);
	breakdown_free(breakdown);
}

/* Three to a line. */
static void write_figures(FILE *out, const struct summary *summary, const struct stats *stats)
{
	unsigned int count = 0;

	for (enum figure figure = 0; figure < NR_FIGURES; figure++) {
		if (!figure_title(figure))
			continue;
		if (count)
			fputs(count % 3 ? "    " : "\n", out);
		fprintf(out, "  %-7s %10s", figure_title(figure),
			figure_text(summary, stats, figure).text);
		count++;
	}
	fputc('\n', out);
}

/* This is about the whole lock, of which the row may be a part. A row may also have several. */
static void write_row_answer(FILE *out, const struct top *top, const struct group *group)
{
	struct explained_lock lock;

	if (group->type == KONTEND_LOCK_SLEEP || !group->stats.wait_ns)
		return;
	if (top->verdict)
		write_and_free(out, xasprintf("%s", top->verdict));
	explain_lock(&lock, top->summary, group->site);
	explanation_write_lock(out, top->summary, &lock, UNWRAPPED);
	fputc('\n', out);
}

static void write_row_page(FILE *out, const struct top *top)
{
	const struct group *group = top_picked_group(top);

	if (group)
		write_row_answer(out, top, group);
	fprintf(out, "%s\n", top->picked);
	if (!group) {
		fputs("  No waits in this interval. Press c for the sum of all.\n", out);
		return;
	}
	write_figures(out, top->summary, &group->stats);
	if (group->stats.failed)
		fprintf(out, "  %s did not get the lock\n", format_count(group->stats.failed).text);
	write_parts(out, top, group, KEY_HOLDER, "Holders");
	write_parts(out, top, group, KEY_THREAD, "Waiters");
	write_parts(out, top, group, KEY_HOLDER_STACK, "Holders' stacks");
	write_parts(out, top, group, KEY_STACK, "Waiters' stacks");
	if (group->stats.count) {
		fputs("\nLength of waits\n", out);
		text_histogram_write(out, &group->stats.histogram, 2);
	}
}

static void write_unfinished(FILE *out, const struct summary *summary)
{
	const struct capture *capture = summary->capture;

	if (!summary->nr_unfinished)
		fputs("No unfinished waits\n", out);
	for (size_t i = 0; i < summary->nr_unfinished && i < MOST_UNFINISHED; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];

		write_and_free(out, unfinished_text(capture, waiter));
		stack_text_write(out, capture, capture_site(capture, waiter->site)->stack, 4);
		if (waiter->holder_stack) {
			fputs("  The holder is in:\n", out);
			stack_text_write(out, capture, waiter->holder_stack, 4);
		}
		fputc('\n', out);
	}
	if (summary->nr_unfinished > MOST_UNFINISHED)
		fprintf(out, "and %s more\n",
			format_count(summary->nr_unfinished - MOST_UNFINISHED).text);
}

void top_write_answer(struct top *top)
{
	struct explanation explanation;
	size_t length;
	FILE *out;

	free(top->verdict);
	free(top->answer);
	explain(&explanation, top->summary);
	top->verdict = explanation_verdict(&explanation);
	out = xopen_memstream(&top->answer, &length);
	if (top->verdict)
		write_and_free(out, xasprintf("%s", top->verdict));
	for (size_t i = 0; i < explanation.nr_locks; i++)
		explanation_write_lock(out, top->summary, &explanation.locks[i], UNWRAPPED);
	xclose_memstream(out);
}

void top_write_page(struct top *top)
{
	size_t length;
	FILE *out;

	free(top->text);
	out = xopen_memstream(&top->text, &length);
	if (top->page == PAGE_ROW)
		write_row_page(out, top);
	else if (top->page == PAGE_ANSWER)
		fputs(*top->answer ? top->answer : "There are no waits to explain\n", out);
	else if (top->page == PAGE_UNFINISHED)
		write_unfinished(out, top->summary);
	else if (top->page == PAGE_HELP)
		fputs(help, out);
	xclose_memstream(out);
}
