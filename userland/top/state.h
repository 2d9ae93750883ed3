/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of top share. */
#ifndef TOP_STATE_H
#define TOP_STATE_H

#include "analysis/ranking.h"
#include "top/feed.h"

#define TOP_INPUT_BYTES 256

enum top_page {
	PAGE_TABLE,
	PAGE_ROW,
	PAGE_ANSWER,
	PAGE_UNFINISHED,
	PAGE_HELP
};
enum top_prompt {
	PROMPT_NONE,
	PROMPT_FILTER,
	PROMPT_KEYS
};

struct top {
	struct top_feed *feed; /* NULL for captures */
	const struct summary *summary;
	struct query query;
	char filter[TOP_INPUT_BYTES];
	bool refreshes; /* @summary changes at each interval, so it can be paused and summed */
	bool paused;
	bool cumulative;
	bool quit;

	char *verdict; /* on all of @summary's locks, or NULL */
	char *answer; /* that and the sentences on each lock, in the form of @text */

	struct ranking *ranking;
	size_t *listed; /* the indexes of the groups that match the filter */
	size_t nr_listed;
	size_t cursor; /* among those */
	size_t first_listed; /* the first on the screen */
	/* The title of the group that was picked, by which it is found in the next interval. */
	char *picked;

	enum top_page page;
	char *text; /* of any page but the table: escaped lines, of which headings are not indented */
	size_t first_line;
	int body_lines; /* as last drawn */

	enum top_prompt prompt;
	char input[TOP_INPUT_BYTES];
	char *notice; /* shown until the next key */
};

/* rows.c */
/* Rank the summary again, and keep the cursor on the picked group. */
void top_rank(struct top *top);
/* Move the cursor by @rows, and pick the group there. */
void top_move(struct top *top, long rows);
void top_unpick(struct top *top);
/* NULL if nothing is picked, or it had no waits in this interval. */
const struct group *top_picked_group(const struct top *top);

/* pages.c */
void top_write_page(struct top *top);
/* Put the answer into words, once for each summary. */
void top_write_answer(struct top *top);

/* keys.c: @key is from terminal_read_key(). */
void top_handle_key(struct top *top, int key);

/* table.c: the titles at @line, and up to @room rows. Returns the line after them. */
int top_draw_table(struct top *top, int line, size_t room);

/* draw.c */
void top_draw(struct top *top);

#endif
