// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/folded.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/table_cells.h"
#include "util/alloc.h"
#include "util/escape.h"

struct line {
	char *text;
	uint64_t wait_ns;
};

/* The format has no quoting: flamegraph.pl would take a last word like "12" for a weight. */
static void make_frame_safe(char *frame)
{
	char *word = strrchr(frame, ' ');

	if (word && strspn(word, " 0123456789.") == strlen(word))
		*word = '_';
	for (char *separator = frame; (separator = strchr(separator, ';'));)
		*separator = ':';
}

/* Frees @name. */
static void add_frame(struct line *line, char *name, const char *suffix)
{
	char *frame = escape_terminal(*name ? name : LABEL_UNKNOWN);

	make_frame_safe(frame);
	xappendf(&line->text, "%s%s%s", line->text ? ";" : "", frame, suffix);
	free(frame);
	free(name);
}

static void add_stack(struct line *line, const struct capture *capture, uint32_t stack,
		      bool mark_kernel)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, stack, &nr_frames);

	if (!nr_frames)
		add_frame(line, xasprintf(LABEL_UNKNOWN), "");
	while (nr_frames--) {
		bool marked = mark_kernel && !capture_frame(capture, frames[nr_frames])->user;

		add_frame(line, frame_label(capture, frames[nr_frames]), marked ? "_[k]" : "");
	}
}

static void fold(struct line *line, const struct ranking *ranking, const struct group *group,
		 bool mark_kernel)
{
	const struct capture *capture = ranking->capture;

	for (size_t i = 0; i < ranking->query.nr_keys; i++) {
		enum key key = ranking->query.keys[i];
		uint32_t id = key_value(capture, key, group->site, group->cpu).id;

		if (key_table[key].form == KEY_FORM_STACK)
			add_stack(line, capture, id, mark_kernel);
		else if (key_table[key].form == KEY_FORM_NUMBER)
			add_frame(line, xasprintf("%s%u", key_name(key), id), "");
		else
			add_frame(line, site_cell(capture, key, group->site, group->cpu), "");
	}
	line->wait_ns = group->stats.wait_ns;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->text, ((const struct line *)b)->text);
}

void folded_write(FILE *out, const struct ranking *ranking, bool mark_kernel)
{
	const struct summary_slot *dropped = &ranking->summary->dropped;
	size_t nr_lines = ranking->nr_all_groups;
	struct line *lines = xcalloc(nr_lines + 1, sizeof(*lines));

	for (size_t i = 0; i < nr_lines; i++)
		fold(&lines[i], ranking, &ranking->groups[i], mark_kernel);
	if (dropped->count) {
		add_frame(&lines[nr_lines], xasprintf(DROPPED_FRAME), "");
		lines[nr_lines++].wait_ns = dropped->wait_ns;
	}
	qsort(lines, nr_lines, sizeof(*lines), by_text);
	for (size_t i = 0; i < nr_lines; i++) {
		if (i + 1 < nr_lines && !by_text(&lines[i], &lines[i + 1]))
			lines[i + 1].wait_ns += lines[i].wait_ns;
		else
			fprintf(out, "%s %" PRIu64 "\n", lines[i].text, lines[i].wait_ns);
		free(lines[i].text);
	}
	free(lines);
}
