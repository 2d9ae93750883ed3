// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/table_cells.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/stack_text.h"
#include "util/alloc.h"

bool figure_has_column(enum figure figure, const struct query *query)
{
	return figure_is_in(figure, FIGURES_COLUMNS) || figure == query->sort;
}

struct unit_text figure_text(const struct summary *summary, const struct stats *stats,
			     enum figure figure)
{
	uint64_t value = figure_value(figure, stats);

	if (!stats->count && figure_is_length(figure))
		return (struct unit_text){ "-" };
	switch (figure_table[figure].unit) {
	case FIGURE_UNIT_PERCENT:
		return format_percent(value, figure_value(figure, &summary->totals));
	case FIGURE_UNIT_COUNT:
		return format_count(value);
	default:
		return format_duration(value);
	}
}

bool key_has_column(enum key key)
{
	return !key_has(key, KEY_ALWAYS_SHOWN) && key_table[key].form != KEY_FORM_STACK;
}

bool query_has_stacks(const struct query *query)
{
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (key_table[query->keys[i]].form == KEY_FORM_STACK)
			return true;
	}
	return false;
}

void write_key_stacks(FILE *out, const struct capture *capture, const struct query *query,
		      uint32_t site, int indent)
{
	for (size_t i = 0; i < query->nr_keys; i++) {
		enum key key = query->keys[i];

		if (key_table[key].form != KEY_FORM_STACK)
			continue;
		if (query_has_key(query, KEY_STACK) && query_has_key(query, KEY_HOLDER_STACK))
			fprintf(out, "%*s%s:\n", indent - 2, "",
				key == KEY_STACK ? "waiter" : "holder");
		stack_text_write(out, capture, key_value(capture, key, site, 0).id, indent);
	}
}

char *group_cell(const struct ranking *ranking, const struct group *group, enum key key)
{
	const struct key_info *implied = key_table[key].implies;
	char *text;

	/* The cell would repeat what the implied key's own column shows. */
	if (implied && query_has_key(&ranking->query, implied - key_table))
		return key_label(ranking->capture, key, group->site, group->cpu);
	text = site_cell(ranking->capture, key, group->site, group->cpu);
	if (key_has(key, KEY_COUNTS_LOCKS) && group->instances > 1)
		xappendf(&text, " (%s" LOCKS_ENDING, format_count(group->instances).text);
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
