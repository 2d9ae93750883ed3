/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A set of a dictionary's entries, which also has all that those refer to. */
#ifndef CAPTURE_ID_SET_H
#define CAPTURE_ID_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "layout/capture_items.h"

/* Start with all zero but @capture. */
struct id_set {
	const struct capture *capture;
	size_t count;

	/* private: */
	struct {
		bool *has;
		size_t capacity;
	} kinds[CAPTURE_NR_KINDS];
};

void id_set_add(struct id_set *set, enum capture_kind kind, uint32_t id);

static inline bool id_set_has(const struct id_set *set, enum capture_kind kind, uint32_t id)
{
	return id < set->kinds[kind].capacity && set->kinds[kind].has[id];
}

/* Leaves it empty and usable. */
void id_set_clear(struct id_set *set);

#endif
