// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/id_set.h"

#include <stdlib.h>

#include "capture/references.h"
#include "util/alloc.h"

/* NOLINTBEGIN(misc-no-recursion): an entry refers only to earlier ones */
static void add_reference(void *set, enum capture_kind kind, uint32_t *id)
{
	id_set_add(set, kind, *id);
}

void id_set_add(struct id_set *set, enum capture_kind kind, uint32_t id)
{
	typeof(&set->kinds[0]) ids = &set->kinds[kind];
	const void *entry;
	size_t size;

	if (!id || id == CAPTURE_INTERVAL_UNKNOWN || id_set_has(set, kind, id))
		return;
	ids->has = xgrow(ids->has, &ids->capacity, id + 1UL, sizeof(*ids->has));
	ids->has[id] = true;
	set->count++;
	entry = capture_entry(set->capture, kind, id, &size);
	entry_visit_ids(kind, (void *)entry, size, add_reference, set);
}
/* NOLINTEND(misc-no-recursion) */

void id_set_clear(struct id_set *set)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		free(set->kinds[kind].has);
	*set = (struct id_set){ .capture = set->capture };
}
