/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The line between the heaviest of many things and the rest. */
#ifndef UTIL_WEIGHTS_H
#define UTIL_WEIGHTS_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static inline int compare_weights(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

static inline void weights_sort(uint64_t *weights, size_t count)
{
	qsort(weights, count, sizeof(*weights), compare_weights);
}

/* No more than @nr_above of the sorted @weights are above this. */
static inline uint64_t weights_bar(const uint64_t *weights, size_t count, size_t nr_above)
{
	return nr_above < count ? weights[nr_above] : 0;
}

#endif
