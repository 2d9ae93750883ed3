// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/remap_ids.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* @id holds only while @nr_forgets is the map's. */
struct mapped_id {
	uint32_t id;
	uint32_t nr_forgets;
};

/* NOLINTBEGIN(misc-no-recursion): an entry refers only to earlier ones */
static uint32_t copy_entry(struct id_map *map, enum capture_kind kind, uint32_t id)
{
	size_t size;
	const void *entry = capture_entry(map->from, kind, id, &size);
	void *copy = memcpy(xcalloc(1, size + 1), entry, size);

	entry_visit_ids(kind, copy, size, remap_id, map);
	id = map->add ? map->add(map, kind, copy, size) :
			capture_add_entry(map->to, kind, copy, size);
	free(copy);
	return id;
}

void remap_id(void *data, enum capture_kind kind, uint32_t *id)
{
	struct id_map *map = data;
	typeof(&map->kinds[0]) known = &map->kinds[kind];
	struct mapped_id *mapped;

	if (!*id)
		return;
	if (kind == CAPTURE_NODE && map->node) {
		*id = map->node;
		return;
	}
	if (capture_was_reset(map->from, &map->generation))
		id_map_forget(map);
	if (*id >= known->capacity)
		known->ids = xgrow(known->ids, &known->capacity, *id + 1UL, sizeof(*known->ids));
	mapped = &known->ids[*id];
	if (!mapped->id || mapped->nr_forgets != map->nr_forgets)
		*mapped = (struct mapped_id){ copy_entry(map, kind, *id), map->nr_forgets };
	*id = mapped->id;
}
/* NOLINTEND(misc-no-recursion) */

void id_map_forget(struct id_map *map)
{
	map->nr_forgets++;
}

void id_map_clear(struct id_map *map)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		free(map->kinds[kind].ids);
	*map = (struct id_map){ 0 };
}
