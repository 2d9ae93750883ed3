// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/lock_series.h"

#include <stdlib.h>
#include <string.h>

#include "capture/keys.h"
#include "capture/lock_types.h"
#include "util/alloc.h"
#include "util/escape.h"

#define OTHER_LOCKS "[other]"

static char *labels_of(const char *name, unsigned int type)
{
	char *escaped = escape_terminal(name), *labels;
	char *quoted = xcalloc(strlen(escaped) + 1, 2), *end = quoted;

	for (const char *next = escaped; *next; next++) {
		if (*next == '"' || *next == '\\')
			*end++ = '\\';
		*end++ = *next;
	}
	labels = xasprintf("lock=\"%s\",type=\"%s\"", quoted, lock_type_name(type));
	free(quoted);
	free(escaped);
	return labels;
}

char *lock_series_labels(const struct capture *capture, uint32_t site)
{
	char *name = site_cell(capture, KEY_LOCK, site, 0);
	char *labels = labels_of(name, capture_site(capture, site)->type);

	free(name);
	return labels;
}

void lock_sum_add(struct lock_sum *sum, const struct lock_sum *other)
{
	sum->count += other->count;
	sum->wait_ns += other->wait_ns;
	sum->open += other->open;
}

void lock_series_add(struct intern *series, const char *labels, unsigned int type,
		     const struct lock_sum *sum)
{
	char *rest = labels ? NULL : labels_of(OTHER_LOCKS, type);
	const char *key = labels ?: rest;

	lock_sum_add(intern_get(series, key, strlen(key), NULL), sum);
	free(rest);
}

/* In a tie the lock that has a series keeps it. */
static int most_lasting_first(const void *left, const void *right)
{
	const struct lock_claim *a = *(const struct lock_claim *const *)left;
	const struct lock_claim *b = *(const struct lock_claim *const *)right;

	if (a->lasting_ns != b->lasting_ns)
		return a->lasting_ns < b->lasting_ns ? 1 : -1;
	return b->named - a->named ?: strcmp(a->labels, b->labels);
}

static int most_recent_first(const void *left, const void *right)
{
	const struct lock_claim *a = *(const struct lock_claim *const *)left;
	const struct lock_claim *b = *(const struct lock_claim *const *)right;

	if (a->recent_ns != b->recent_ns)
		return a->recent_ns < b->recent_ns ? 1 : -1;
	return most_lasting_first(left, right);
}

void lock_series_choose(struct lock_claim **claims, size_t nr_claims, size_t places)
{
	size_t nr_recent = 0;

	qsort(claims, nr_claims, sizeof(void *), most_recent_first);
	while (nr_recent < nr_claims && nr_recent < places - places / 2 &&
	       claims[nr_recent]->recent_ns)
		nr_recent++;
	qsort(claims + nr_recent, nr_claims - nr_recent, sizeof(void *), most_lasting_first);
	for (size_t i = 0; i < nr_claims; i++)
		claims[i]->named = i < places;
}
