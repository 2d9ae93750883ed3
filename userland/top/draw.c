// SPDX-License-Identifier: GPL-2.0-or-later
/* Top's screen: the headline, the table and the answer or a page, and a line for keys and prompts. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "formats/table_cells.h"
#include "formats/headline.h"
#include "formats/thread_times.h"
#include "util/alloc.h"
#include "util/memstream.h"
#include "util/units.h"
#include "util/escape.h"
#include "top/state.h"
#include "top/text.h"

/* Frees @text, which may be NULL. */
static int put_and_free(int line, enum style style, char *text)
{
	if (text)
		line = text_put_paragraph(line, style, text);
	free(text);
	return line;
}

/* A page needs the room, so it gets only the totals and what they leave out. */
static int draw_headline(const struct top *top)
{
	const struct summary *summary = top->summary;
	const struct capture_waiter *stuck = stuck_waiter(summary);
	bool lost = summary->dropped.count || summary->missed, is_table = top->page == PAGE_TABLE;
	int line = put_and_free(0, lost ? STYLE_ALARM : STYLE_STRONG,
				top->feed && !summary->nr_nodes ? xasprintf("Measuring...") :
								  headline_text(summary));

	if (is_table && !top->feed && summary->nr_nodes)
		line = put_and_free(line, STYLE_PLAIN, headline_range(summary));
	if (is_table)
		line = put_and_free(line, STYLE_PLAIN, thread_times_text(summary));
	for (unsigned int i = 0; headline_note(summary, i); i++)
		line = text_put_paragraph(line, STYLE_ALARM, headline_note(summary, i));
	/* Notes come and go, so leave room for one. Otherwise the table would jump. */
	if (top->feed && line < 2)
		line = 2;
	if (is_table && stuck) {
		char *wait = unfinished_text(summary->capture, stuck);

		line = put_and_free(line, STYLE_ALARM, xasprintf("Unfinished: %s", wait));
		free(wait);
		return line;
	}
	return line + is_table;
}

/* The time of day shows that the figures are fresh, or how old they are. */
static void write_interval(FILE *out, const struct top *top)
{
	time_t end = top->summary->end_wall_ns / (int64_t)NS_PER_SECOND;
	struct tm tm;

	fprintf(out, "%s%s", top->paused ? "PAUSED, " : "",
		top->cumulative ? "all intervals" : "last interval");
	if (top->summary->nr_nodes && localtime_r(&end, &tm))
		fprintf(out, " to %02d:%02d:%02d", tm.tm_hour, tm.tm_min, tm.tm_sec);
	fputs(", ", out);
}

static void draw_settings(const struct top *top, int line)
{
	size_t length;
	char *text;
	FILE *out = xopen_memstream(&text, &length);

	if (top->feed)
		write_interval(out, top);
	if (top->nr_listed < top->ranking->nr_all_groups)
		fprintf(out, "%s of ", format_count(top->nr_listed).text);
	fprintf(out, "%s row%s by ", format_count(top->ranking->nr_all_groups).text,
		plural(top->ranking->nr_all_groups));
	for (size_t i = 0; i < top->query.nr_keys; i++)
		fprintf(out, "%s,", key_name(top->query.keys[i]));
	fprintf(out, " sorted by %s", figure_table[top->query.sort].name);
	if (*top->filter)
		fprintf(out, ", filter: %s", top->filter);
	xclose_memstream(out);
	text_put_line(line, top->paused ? STYLE_ALARM : STYLE_PLAIN, text);
	free(text);
}

/* The start of @answer that fits in @room lines, in whole sentences and with a line to say so. */
static char *fit_answer(const char *answer, int room)
{
	size_t length = 0;

	if (text_count_lines(answer) <= room)
		return xasprintf("%s", answer);
	for (;;) {
		size_t bytes = strcspn(answer + length, "\n") + 1;
		char *sentence = xasprintf("%.*s", (int)bytes, answer + length);

		room -= text_count_lines(sentence);
		free(sentence);
		if (room < 1)
			break;
		length += bytes;
	}
	return xasprintf("%.*s  Press a for the whole answer.\n", (int)length, answer);
}

/*
 * As in a report, the answer follows the rows. It takes up to three fifths of their room, and gives
 * that back when the cursor goes further down.
 */
static void draw_table_and_answer(struct top *top, int line)
{
	int room = MAX(terminal_height() - 2 - line, 1);
	int spare = room - MIN(MAX(top->nr_listed, 1), (size_t)(room - room * 3 / 5)) - 1;
	char *watch = headline_spin_watch(top->summary);
	int watch_lines = watch ? text_count_lines(watch) : 0;
	char *answer = fit_answer(top->answer, MAX(spare - watch_lines, 0));
	int below = text_count_lines(answer) + watch_lines;
	bool fits = below && below <= spare && top->cursor < (size_t)(room - below - 1);

	line = top_draw_table(top, line, fits ? room - below - 1 : room);
	if (fits)
		line = text_put_page(line + 1, 0, answer);
	if (fits && watch)
		text_put_paragraph(line, STYLE_PLAIN, watch);
	free(answer);
	free(watch);
}

/* Returns whether there is more below. */
static bool draw_page(struct top *top, int line)
{
	size_t length = text_count_lines(top->text), room;

	top->body_lines = room = terminal_height() - 1 > line ? terminal_height() - 1 - line : 1;
	if (top->first_line + room > length)
		top->first_line = length > room ? length - room : 0;
	text_put_page(line - top->first_line, line, top->text);
	return top->first_line + room < length;
}

/* Returns the column after the prompt, where the cursor goes. */
static int draw_prompt(const struct top *top)
{
	char *text = xasprintf("%s: %s",
			       top->prompt == PROMPT_FILTER ? "Filter" :
							      "Group by (such as lock,process)",
			       top->input);
	int width = escape_width(text);

	text_put_line(terminal_height() - 1, STYLE_STRONG, text);
	free(text);
	return width;
}

static const char *key_hints(const struct top *top, bool more)
{
	if (top->page != PAGE_TABLE)
		return more ? "Esc back  ? help  q quit  Down more" : "Esc back  ? help  q quit";
	if (top->feed)
		return "Enter open  s sort  g group  / filter  p pause  c sum  w waiting  ? help  q quit";
	return "Enter open  s sort  g group  / filter  w waiting  ? help  q quit";
}

void top_draw(struct top *top)
{
	bool more = false;
	int line;

	terminal_clear();
	line = draw_headline(top);
	if (top->page == PAGE_TABLE || top->feed)
		draw_settings(top, line++);
	if (top->page == PAGE_TABLE)
		draw_table_and_answer(top, line);
	else
		more = draw_page(top, line + 1);

	if (top->notice)
		text_put_paragraph(terminal_height() - 1 - text_count_lines(top->notice),
				   STYLE_ALARM, top->notice);
	if (!top->prompt)
		text_put_line(terminal_height() - 1, STYLE_TITLES, key_hints(top, more));
	terminal_show(top->prompt ? draw_prompt(top) : -1);
}
