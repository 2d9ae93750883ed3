/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which parts of a process's memory others can map too. */
#ifndef NAMES_AREAS_H
#define NAMES_AREAS_H

#include "names/maps.h"

struct area {
	uint64_t start;
	uint64_t end;
	/* Only a shared area has the rest. */
	char *name; /* the file's path, or else the kind of memory */
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
};

/* All zeros is an empty list. */
struct areas {
	struct area *areas;
	size_t count;
	size_t capacity;
};

/* Add lines in their order. */
void areas_add(struct areas *areas, const struct maps_area *line);
void areas_clear(struct areas *areas);
const struct area *areas_find(const struct areas *areas, uint64_t address);

#endif
