// SPDX-License-Identifier: GPL-2.0-or-later
/* What each key does in top. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

#include "util/alloc.h"
#include "top/terminal.h"
#include "top/state.h"

#define ESCAPE CONTROL('[')

static const struct grouping {
	size_t nr_keys;
	enum key keys[2];
} groupings[] = {
	{ 2, { KEY_LOCK, KEY_CALLER } }, { 1, { KEY_LOCK } },	{ 1, { KEY_CALLER } },
	{ 1, { KEY_PROCESS } },		 { 1, { KEY_THREAD } }, { 2, { KEY_LOCK, KEY_HOLDER } },
	{ 1, { KEY_CGROUP } },		 { 1, { KEY_CPU } },	{ 1, { KEY_TYPE } },
};

static void open_page(struct top *top, enum top_page page)
{
	top->page = page;
	top->first_line = 0;
	top_write_page(top);
}

/* Show the table from its top, after a change to the query or the filter. */
static void start_over(struct top *top)
{
	top_unpick(top);
	top_rank(top);
	open_page(top, PAGE_TABLE);
}

static void step_grouping(struct top *top, int step)
{
	struct query *query = &top->query;
	size_t next = 0, count = ARRAY_SIZE(groupings);

	for (size_t i = 0; i < count; i++)
		if (groupings[i].nr_keys == query->nr_keys &&
		    !memcmp(groupings[i].keys, query->keys, query->nr_keys * sizeof(*query->keys)))
			next = (i + count + step) % count;
	query->nr_keys = groupings[next].nr_keys;
	memcpy(query->keys, groupings[next].keys, sizeof(groupings[next].keys));
	start_over(top);
}

static void step_sort(struct top *top, int step)
{
	unsigned int index = figure_table[top->query.sort].places[FIGURES_SORT] - 1;
	unsigned int count = index + 1;

	while (figure_at(FIGURES_SORT, count) != NR_FIGURES)
		count++;
	top->query.sort = figure_at(FIGURES_SORT, (index + count + step) % count);
	start_over(top);
}

static void set_filter(struct top *top, const char *words)
{
	snprintf(top->filter, sizeof(top->filter), "%s", words);
	start_over(top);
}

static void set_keys(struct top *top)
{
	struct query query = top->query;

	if (parse_keys("by", top->input, &query) || (!summary_is_split_by_interval(top->summary) &&
						     !query_check_keys(&query, KEY_NEEDS_EVENTS))) {
		top->notice = terminal_take_message();
		return;
	}
	top->query = query;
	start_over(top);
}

static void open_prompt(struct top *top, enum top_prompt prompt, const char *input)
{
	top->prompt = prompt;
	snprintf(top->input, sizeof(top->input), "%s", input);
}

static void edit_input(char *input, int key)
{
	size_t length = strlen(input);
	char bytes[MB_LEN_MAX];
	int nr_bytes;

	if (key == CONTROL('U')) {
		*input = '\0';
	} else if (key == '\b') {
		/* Back over UTF-8's continuation bytes too. */
		while (length && (input[--length] & 0xc0) == 0x80)
			continue;
		input[length] = '\0';
	} else if (key > 0 && iswprint(key)) {
		nr_bytes = wctomb(bytes, key);
		if (nr_bytes > 0 && length + nr_bytes < TOP_INPUT_BYTES)
			*(char *)mempcpy(input + length, bytes, nr_bytes) = '\0';
	}
}

static void handle_prompt_key(struct top *top, int key)
{
	enum top_prompt prompt = top->prompt;

	if (key == ESCAPE)
		*top->input = '\0';
	if (key == ESCAPE || key == '\n')
		top->prompt = PROMPT_NONE;
	else
		edit_input(top->input, key);

	if (prompt == PROMPT_FILTER)
		set_filter(top, top->input);
	else if (top->prompt == PROMPT_NONE && *top->input)
		set_keys(top);
}

/* top_draw() keeps a page's first line within its text. */
static void move_by(struct top *top, long lines)
{
	if (top->page != PAGE_TABLE) {
		lines += top->first_line;
		top->first_line = lines > 0 ? lines : 0;
		return;
	}
	top_move(top, lines);
	/* At the top, the cursor stays with the first place rather than with a group. */
	if (!top->cursor)
		top_unpick(top);
}

static long lines_for_key(const struct top *top, int key)
{
	switch (key) {
	case 'j':
	case PRESSED_DOWN:
		return 1;
	case 'k':
	case PRESSED_UP:
		return -1;
	case PRESSED_PAGE_DOWN:
		return top->body_lines;
	case PRESSED_PAGE_UP:
		return -top->body_lines;
	case PRESSED_END:
		return INT_MAX / 2;
	case PRESSED_HOME:
		return INT_MIN / 2;
	default:
		return 0;
	}
}

static void go_back(struct top *top)
{
	if (top->page == PAGE_TABLE) {
		set_filter(top, "");
		return;
	}
	open_page(top, PAGE_TABLE);
	move_by(top, 0);
}

static void handle_refresh_key(struct top *top, int key)
{
	if (!top->feed) {
		top->notice = xasprintf("A capture does not change: that key is for the live view");
	} else if (key == 'c') {
		top->cumulative = !top->cumulative;
		top_rank(top);
		top_write_page(top);
	} else {
		top->paused = !top->paused;
	}
}

static void handle_command_key(struct top *top, int key)
{
	switch (key) {
	case 'q':
		top->quit = true;
		break;
	case '\n':
	case PRESSED_RIGHT:
		if (top->page == PAGE_TABLE && top->nr_listed) {
			top_move(top, 0);
			open_page(top, PAGE_ROW);
		}
		break;
	case ESCAPE:
	case PRESSED_LEFT:
		go_back(top);
		break;
	case 's':
	case 'S':
		step_sort(top, key == 's' ? 1 : -1);
		break;
	case 'g':
	case 'G':
		step_grouping(top, key == 'g' ? 1 : -1);
		break;
	case 'b':
		open_prompt(top, PROMPT_KEYS, "");
		break;
	case '/':
		open_prompt(top, PROMPT_FILTER, top->filter);
		break;
	case 'a':
		open_page(top, top->page == PAGE_ANSWER ? PAGE_TABLE : PAGE_ANSWER);
		break;
	case 'w':
		open_page(top, top->page == PAGE_UNFINISHED ? PAGE_TABLE : PAGE_UNFINISHED);
		break;
	case '?':
	case 'h':
		open_page(top, top->page == PAGE_HELP ? PAGE_TABLE : PAGE_HELP);
		break;
	case ' ':
	case 'p':
	case 'c':
		handle_refresh_key(top, key);
		break;
	}
}

void top_handle_key(struct top *top, int key)
{
	if (key == PRESSED_OTHER)
		return;
	free(top->notice);
	top->notice = NULL;
	if (top->prompt)
		handle_prompt_key(top, key);
	else if (lines_for_key(top, key))
		move_by(top, lines_for_key(top, key));
	else
		handle_command_key(top, key);
}
