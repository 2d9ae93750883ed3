// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/nearest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define MAX_OFFERED 3
#define MAX_COMPARED_BYTES 64

struct candidate {
	const char *name;
	size_t length;
	size_t edits;
};

/* The fewest edits that turn @typed into any part of @name, by Sellers's algorithm. */
static size_t count_edits(const char *typed, const char *name)
{
	size_t length = strnlen(typed, MAX_COMPARED_BYTES), fewest = length;
	size_t edits[MAX_COMPARED_BYTES + 1];

	for (size_t i = 0; i <= length; i++)
		edits[i] = i;
	for (; *name; name++) {
		size_t diagonal = 0;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (tolower((unsigned char)typed[i - 1]) !=
						      tolower((unsigned char)*name));

			diagonal = edits[i];
			edits[i] = MIN(replaced, MIN(edits[i - 1], edits[i]) + 1);
		}
		fewest = MIN(fewest, edits[length]);
	}
	return fewest;
}

static int nearest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->edits != b->edits)
		return a->edits < b->edits ? -1 : 1;
	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	return strverscmp(a->name, b->name);
}

char *nearest_names(const char *typed, const struct intern *names)
{
	struct candidate *all = xcalloc(names->count, sizeof(*all));
	char *list = NULL;

	for (uint32_t i = 0; i < names->count; i++) {
		all[i].name = intern_key(names, i, &all[i].length);
		all[i].edits = count_edits(typed, all[i].name);
	}
	qsort(all, names->count, sizeof(*all), nearest_first);
	/* A name that is much further off than the best would only distract. */
	for (uint32_t i = 0; i < MIN(names->count, MAX_OFFERED); i++) {
		if (all[i].edits <= 2 * all[0].edits)
			xappendf(&list, "%s%s", i ? ", " : "", all[i].name);
	}
	free(all);
	return list;
}
