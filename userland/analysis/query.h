/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a table is asked for: the keys that group its rows, their order, and how many. */
#ifndef ANALYSIS_QUERY_H
#define ANALYSIS_QUERY_H

#include "capture/labels.h"

/* Largest first. */
enum sort {
	SORT_WAIT,
	SORT_COUNT,
	SORT_MEAN,
	SORT_P50,
	SORT_P99,
	SORT_MAX,
	SORT_SPIN,
	SORT_BLOCKED,
	NR_SORTS,
};

struct query {
	enum key keys[NR_KEYS];
	size_t nr_keys; /* with none, there is a group for each lock type */
	enum sort sort;
	size_t limit; /* 0 for every group */
};

#define QUERY_DEFAULT ((struct query){ .keys = { KEY_LOCK, KEY_CALLER }, .nr_keys = 2 })

const char *sort_name(enum sort sort);
/* "lock,caller" replaces @query's keys. These return 0, or -EINVAL after a message. */
int parse_keys(const char *option, const char *text, struct query *query);
int parse_sort(const char *option, const char *text, enum sort *sort);
bool query_has_key(const struct query *query, enum key key);
/* Why statistics alone cannot be grouped by KEY_INTERVAL. */
#define INTERVAL_NEEDS_EVENTS \
	"--by interval needs each wait's event; use 'kontend stat --by interval'"
/* For views that have no events: false, after a message, if @query needs them. */
bool query_suits_statistics(const struct query *query);
/* Nothing happens if it has it already. */
void query_add_key(struct query *query, enum key key);

#endif
