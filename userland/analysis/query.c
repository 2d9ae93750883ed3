// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/query.h"

#include <string.h>

#include "util/list.h"
#include "util/message.h"

static const char *const sort_names[NR_SORTS] = {
	[SORT_WAIT] = "wait", [SORT_COUNT] = "count",	  [SORT_MEAN] = "mean",
	[SORT_P50] = "p50",   [SORT_P99] = "p99",	  [SORT_MAX] = "max",
	[SORT_SPIN] = "spin", [SORT_BLOCKED] = "blocked",
};

const char *sort_name(enum sort sort)
{
	return sort_names[sort];
}

int parse_sort(const char *option, const char *text, enum sort *sort)
{
	int choice = parse_choice(option, text, strlen(text), sort_names, NR_SORTS);

	if (choice < 0)
		return choice;
	*sort = choice;
	return 0;
}

void query_add_key(struct query *query, enum key key)
{
	if (!query_has_key(query, key))
		query->keys[query->nr_keys++] = key;
}

bool query_has_key(const struct query *query, enum key key)
{
	for (size_t i = 0; i < query->nr_keys; i++) {
		if (query->keys[i] == key)
			return true;
	}
	return false;
}

bool query_suits_statistics(const struct query *query)
{
	if (!query_has_key(query, KEY_INTERVAL))
		return true;
	message(INTERVAL_NEEDS_EVENTS);
	return false;
}

int parse_keys(const char *option, const char *text, struct query *query)
{
	const char *names[NR_KEYS], *word;
	struct query parsed = *query;
	size_t length;

	for (int key = 0; key < NR_KEYS; key++)
		names[key] = key_name(key);
	parsed.nr_keys = 0;
	while (next_list_item(&text, &word, &length)) {
		int key = parse_choice(option, word, length, names, NR_KEYS);

		if (key < 0)
			return key;
		query_add_key(&parsed, key);
	}
	*query = parsed;
	return 0;
}
