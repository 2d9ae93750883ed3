// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/table_cells.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

const char *figure_title(enum figure figure)
{
	static const char *const titles[NR_FIGURES] = {
		[FIGURE_WAIT] = "WAIT", [FIGURE_SHARE] = "SHARE", [FIGURE_COUNT] = "COUNT",
		[FIGURE_P50] = "P50",	[FIGURE_P99] = "P99",	  [FIGURE_MAX] = "MAX",
		[FIGURE_MEAN] = "MEAN", [FIGURE_SPIN] = "SPIN",	  [FIGURE_BLOCKED] = "BLOCKED",
	};

	return titles[figure];
}

enum figure figure_of_sort(enum sort sort)
{
	static const enum figure figures[NR_SORTS] = {
		[SORT_WAIT] = FIGURE_WAIT, [SORT_COUNT] = FIGURE_COUNT,
		[SORT_MEAN] = FIGURE_MEAN, [SORT_P50] = FIGURE_P50,
		[SORT_P99] = FIGURE_P99,   [SORT_MAX] = FIGURE_MAX,
		[SORT_SPIN] = FIGURE_SPIN, [SORT_BLOCKED] = FIGURE_BLOCKED,
	};

	return figures[sort];
}

struct unit_text figure_text(const struct summary *summary, const struct stats *stats,
			     enum figure figure)
{
	switch (figure) {
	case FIGURE_SHARE:
		return format_percent(stats->wait_ns, summary->totals.wait_ns);
	case FIGURE_COUNT:
		return format_count(stats->count);
	case FIGURE_P50:
		return format_duration(stats_percentile(stats, 50));
	case FIGURE_P99:
		return format_duration(stats_percentile(stats, 99));
	case FIGURE_MAX:
		return format_duration(stats->max_ns);
	case FIGURE_MEAN:
		return format_duration(stats->count ? stats->wait_ns / stats->count : 0);
	case FIGURE_SPIN:
		return format_duration(stats->spin_ns);
	case FIGURE_BLOCKED:
		return format_duration(stats->wait_ns - stats->spin_ns);
	default:
		return format_duration(stats->wait_ns);
	}
}

struct unit_text key_title(enum key key)
{
	struct unit_text title;

	snprintf(title.text, sizeof(title.text), "%s", key_name(key));
	for (char *letter = title.text; *letter; letter++)
		*letter = toupper(*letter);
	return title;
}

static char *lock_cell(const struct capture *capture, uint32_t site)
{
	const struct capture_lock *lock = capture_lock(capture, capture_site(capture, site)->lock);
	char *name = key_label(capture, KEY_LOCK, site, 0), *marked;

	if (lock->named_by != NAMED_BY_CALLER)
		return name;
	marked = xasprintf("(in %s)", name);
	free(name);
	return marked;
}

static void append_holder_details(char **text, const struct capture *capture,
				  const struct capture_site *site)
{
	const char *cgroup = capture_string(capture, capture_task(capture, site->holder)->cgroup);

	if (site->holder_state < KONTEND_HOLDER_RUNNING)
		return;
	xappendf(text, " (%s", holder_state_name(site->holder_state));
	if (*cgroup && strcmp(cgroup, "/") != 0)
		xappendf(text, ", in %s", cgroup);
	xappendf(text, ")");
}

char *site_cell(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu)
{
	const struct capture_site *entry = capture_site(capture, site);
	uint32_t pod = capture_task(capture, entry->waiter)->pod;
	char *text;

	if (key == KEY_LOCK)
		return lock_cell(capture, site);
	text = key_label(capture, key, site, cpu);
	if (key == KEY_ADDRESS) {
		char *lock = lock_cell(capture, site);

		xappendf(&text, " %s", lock);
		free(lock);
	} else if (key == KEY_CGROUP && pod) {
		xappendf(&text, " (pod %s)", capture_string(capture, pod));
	} else if (key == KEY_HOLDER) {
		append_holder_details(&text, capture, entry);
	}
	return text;
}

char *group_cell(const struct ranking *ranking, const struct group *group, enum key key)
{
	char *text;

	if (key == KEY_ADDRESS && query_has_key(&ranking->query, KEY_LOCK))
		return key_label(ranking->capture, key, group->site, group->cpu);
	text = site_cell(ranking->capture, key, group->site, group->cpu);
	if (key == KEY_LOCK && group->instances > 1)
		xappendf(&text, " (%s locks)", format_count(group->instances).text);
	return text;
}

bool site_has_holder(const struct capture *capture, uint32_t site)
{
	const struct capture_site *entry = capture_site(capture, site);

	return entry->holder || entry->holder_state != KONTEND_HOLDER_UNKNOWN;
}

struct unit_text quantity_text(enum capture_unit unit, int64_t value)
{
	uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	struct unit_text text, negated;

	if (unit == UNIT_NS)
		text = format_duration(size);
	else if (unit == UNIT_BYTES)
		text = format_size(size);
	else if (unit == UNIT_HERTZ)
		snprintf(text.text, sizeof(text.text), "%.2f GHz", size / 1e9);
	else if (unit == UNIT_THOUSANDTHS)
		snprintf(text.text, sizeof(text.text), "%.2f", size / 1e3);
	else if (unit == UNIT_LETTER && size > ' ' && size <= '~')
		snprintf(text.text, sizeof(text.text), "%c", (char)size);
	else
		text = format_count(size);
	snprintf(negated.text, sizeof(negated.text), "-%.30s", text.text);
	return value < 0 ? negated : text;
}

struct unit_text elapsed_text(const struct capture_waiter *waiter)
{
	if (waiter->elapsed_ns == CAPTURE_ELAPSED_UNKNOWN)
		return (struct unit_text){ LABEL_UNKNOWN };
	return format_duration(waiter->elapsed_ns);
}

static void append_cell(char **text, const char *before, const struct capture *capture,
			enum key key, uint32_t site)
{
	char *cell = site_cell(capture, key, site, 0);

	xappendf(text, "%s%s", before, cell);
	free(cell);
}

char *unfinished_text(const struct capture *capture, const struct capture_waiter *waiter)
{
	char *text = site_cell(capture, KEY_THREAD, waiter->site, 0);

	append_cell(&text, " waits for ", capture, KEY_TYPE, waiter->site);
	append_cell(&text, " ", capture, KEY_LOCK, waiter->site);
	append_cell(&text, " in ", capture, KEY_CALLER, waiter->site);
	if (site_has_holder(capture, waiter->site))
		append_cell(&text, ", behind ", capture, KEY_HOLDER, waiter->site);
	if (waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
		xappendf(&text, ", for %s", elapsed_text(waiter).text);
	return text;
}
