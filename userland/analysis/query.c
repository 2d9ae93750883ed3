// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/query.h"

#include <string.h>

#include "util/list.h"
#include "util/message.h"

int parse_sort(const char *option, const char *text, enum figure *sort)
{
	const char *names[NR_FIGURES];
	size_t nr_names = 0;
	int choice;

	for_each_figure(figure, FIGURES_SORT)
		names[nr_names++] = figure_table[figure].name;
	choice = parse_choice(option, text, strlen(text), names, nr_names);
	if (choice < 0)
		return choice;
	*sort = figure_at(FIGURES_SORT, choice);
	return 0;
}

void query_add_key(struct query *query, enum key key)
{
	if (!query_has_key(query, key))
		query->keys[query->nr_keys++] = key;
}

void query_turn_to_holders(struct query *query)
{
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (query->keys[i] == KEY_STACK && !query_has_key(query, KEY_HOLDER_STACK))
			query->keys[i] = KEY_HOLDER_STACK;
	}
	query_add_key(query, KEY_HOLDER_STACK);
}

void query_rank_sleeps(struct query *query)
{
	query->keys[0] = KEY_STACK;
	query->nr_keys = 1;
}

bool query_has_key(const struct query *query, enum key key)
{
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (query->keys[i] == key)
			return true;
	}
	return false;
}

bool query_has(const struct query *query, unsigned int flags)
{
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (key_has(query->keys[i], flags))
			return true;
	}
	return false;
}

unsigned int query_site_parts(const struct query *query)
{
	unsigned int parts = 0;

	for (size_t i = 0; i < query->nr_keys; i++)
		parts |= key_table[query->keys[i]].part;
	return parts;
}

struct query query_with_implied_keys(const struct query *query)
{
	struct query full = *query;

	for (size_t i = 0; i < query->nr_keys; i++) {
		const struct key_info *implied = key_table[query->keys[i]].implies;

		if (implied)
			query_add_key(&full, implied - key_table);
	}
	for (enum key key = 0; key < NR_KEYS; key++) {
		if (key_has(key, KEY_ALWAYS_SHOWN))
			query_add_key(&full, key);
	}
	return full;
}

bool query_check_keys(const struct query *query, unsigned int refused)
{
	for (size_t i = 0; i < query->nr_keys; i++) {
		const char *name = key_name(query->keys[i]);

		if (key_has(query->keys[i], refused & KEY_NEEDS_EVENTS)) {
			message("--by %s needs each wait's event; use 'kontend stat --by %s'", name,
				name);
			return false;
		}
		if (key_has(query->keys[i], refused & KEY_SHOWS_ADDRESS)) {
			message("--by %s cannot be compared, since addresses change; use --by lock",
				name);
			return false;
		}
	}
	return true;
}

static int parse_key(const char *option, const char *word, size_t length)
{
	const char *names[NR_KEYS];

	for (int key = 0; key < NR_KEYS; key++) {
		if (key_table[key].alias && is_word(word, length, key_table[key].alias))
			return key;
		names[key] = key_name(key);
	}
	return parse_choice(option, word, length, names, NR_KEYS);
}

int parse_keys(const char *option, const char *text, struct query *query)
{
	struct query parsed = *query;
	const char *word;
	size_t length;

	parsed.nr_keys = 0;
	while (next_list_word(&text, &word, &length)) {
		int key = parse_key(option, word, length);

		if (key < 0)
			return key;
		query_add_key(&parsed, key);
	}
	*query = parsed;
	return 0;
}
