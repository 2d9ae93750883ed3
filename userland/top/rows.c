// SPDX-License-Identifier: GPL-2.0-or-later
/* Which groups top lists, and which of them is picked. */
#include <stdlib.h>
#include <string.h>

#include "formats/table_cells.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "top/state.h"

/* "mutex  a_lock  do_work": the same for a group from one interval to the next. */
static char *group_title(const struct top *top, const struct group *group)
{
	char *title = xasprintf("%s", lock_type_name(group->type)), *escaped;

	for (size_t i = 0; i < top->query.nr_keys; i++) {
		enum key key = top->query.keys[i];
		char *cell;

		if (key_has(key, KEY_ALWAYS_SHOWN))
			continue;
		cell = site_cell(top->summary->capture, key, group->site, group->cpu);
		xappendf(&title, "  %s", cell);
		free(cell);
	}
	escaped = escape_terminal(title);
	free(title);
	return escaped;
}

static bool has_all_words(const char *title, const char *filter)
{
	char words[TOP_INPUT_BYTES], *rest = words;

	snprintf(words, sizeof(words), "%s", filter);
	while (rest)
		if (!strcasestr(title, strsep(&rest, " ")))
			return false;
	return true;
}

static char *title_at_cursor(const struct top *top)
{
	return group_title(top, &top->ranking->groups[top->listed[top->cursor]]);
}

void top_rank(struct top *top)
{
	bool found = false;

	if (top->feed)
		top->summary = top_feed_summary(top->feed, top->cumulative);
	if (top->feed || !top->answer)
		top_write_answer(top);
	ranking_free(top->ranking);
	top->ranking = ranking_new(top->summary, &top->query);
	top->listed = xreallocarray(top->listed, top->ranking->nr_groups, sizeof(*top->listed));
	top->nr_listed = 0;

	for (size_t i = 0; i < top->ranking->nr_groups; i++) {
		bool seeking = top->picked && !found;
		char *title = seeking || *top->filter ? group_title(top, &top->ranking->groups[i]) :
							NULL;

		if (!title || has_all_words(title, top->filter)) {
			if (seeking && title && !strcmp(title, top->picked)) {
				top->cursor = top->nr_listed;
				found = true;
			}
			top->listed[top->nr_listed++] = i;
		}
		free(title);
	}
	if (top->cursor >= top->nr_listed)
		top->cursor = top->nr_listed ? top->nr_listed - 1 : 0;
}

void top_unpick(struct top *top)
{
	free(top->picked);
	top->picked = NULL;
	top->cursor = 0;
}

void top_move(struct top *top, long rows)
{
	long target = (long)top->cursor + rows, last = (long)top->nr_listed - 1;

	top_unpick(top);
	if (last < 0)
		return;
	top->cursor = target < 0 ? 0 : target > last ? last : target;
	top->picked = title_at_cursor(top);
}

const struct group *top_picked_group(const struct top *top)
{
	char *title;
	bool same;

	if (!top->picked || !top->nr_listed)
		return NULL;
	title = title_at_cursor(top);
	same = !strcmp(title, top->picked);
	free(title);
	return same ? &top->ranking->groups[top->listed[top->cursor]] : NULL;
}
