/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a table is asked for: the keys that group its rows, their order, and how many. */
#ifndef ANALYSIS_QUERY_H
#define ANALYSIS_QUERY_H

#include "analysis/figures.h"
#include "capture/labels.h"

struct query {
	enum key keys[NR_KEYS];
	size_t nr_keys; /* with none, there is a group for each lock type */
	enum figure sort; /* largest first */
	size_t limit; /* 0 for every group */
};

#define QUERY_DEFAULT ((struct query){ .keys = { KEY_LOCK, KEY_CALLER }, .nr_keys = 2 })

/* "lock,caller" replaces @query's keys. These return 0, or -EINVAL after a message. */
int parse_keys(const char *option, const char *text, struct query *query);
int parse_sort(const char *option, const char *text, enum figure *sort);

/* Nothing happens if @query has @key already. */
void query_add_key(struct query *query, enum key key);
/* Put the holder's stack in the place of the waiter's, or else at the end. */
void query_turn_to_holders(struct query *query);
/* Replace the keys by the default for sleeps, which have no lock and no telling caller. */
void query_rank_sleeps(struct query *query);
bool query_has_key(const struct query *query, enum key key);
/* Whether any of @query's keys has any of these KEY_* bits. */
bool query_has(const struct query *query, unsigned int flags);
/* The SITE_PART_* that @query's keys read. A recorder may merge away the others. */
unsigned int query_site_parts(const struct query *query);
/* @query's keys, then those that its rows show all the same: an address's lock, the type. */
struct query query_with_implied_keys(const struct query *query);

/*
 * Returns false, after a message, if a key has one of the @refused bits. They may be
 * KEY_NEEDS_EVENTS and KEY_SHOWS_ADDRESS.
 */
bool query_check_keys(const struct query *query, unsigned int refused);
#define query_suits_statistics(query) query_check_keys(query, KEY_NEEDS_EVENTS)
#define INTERVAL_NEEDS_EVENTS \
	"--by interval needs each wait's event; use 'kontend stat --by interval'"

#endif
