// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/remap_ids.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define FIELD(type, field) offsetof(struct capture_##type, field)

/* Where entries refer to others, apart from stacks, which hold nothing but frames. */
static const struct reference {
	enum capture_kind kind;
	unsigned int offset;
	enum capture_kind target;
} references[] = {
	{ CAPTURE_NODE, FIELD(node, name), CAPTURE_STRING },
	{ CAPTURE_NODE, FIELD(node, kernel_release), CAPTURE_STRING },
	{ CAPTURE_NODE, FIELD(node, cpu_model), CAPTURE_STRING },
	{ CAPTURE_NODE, FIELD(node, command), CAPTURE_STRING },
	{ CAPTURE_NODE, FIELD(node, worker_type), CAPTURE_STRING },
	{ CAPTURE_NODE, FIELD(node, tag), CAPTURE_STRING },
	{ CAPTURE_FRAME, FIELD(frame, function), CAPTURE_STRING },
	{ CAPTURE_FRAME, FIELD(frame, object), CAPTURE_STRING },
	{ CAPTURE_LOCK, FIELD(lock, name), CAPTURE_STRING },
	{ CAPTURE_TASK, FIELD(task, comm), CAPTURE_STRING },
	{ CAPTURE_TASK, FIELD(task, process_comm), CAPTURE_STRING },
	{ CAPTURE_TASK, FIELD(task, cgroup), CAPTURE_STRING },
	{ CAPTURE_TASK, FIELD(task, pod), CAPTURE_STRING },
	{ CAPTURE_SITE, FIELD(site, node), CAPTURE_NODE },
	{ CAPTURE_SITE, FIELD(site, lock), CAPTURE_LOCK },
	{ CAPTURE_SITE, FIELD(site, stack), CAPTURE_STACK },
	{ CAPTURE_SITE, FIELD(site, waiter), CAPTURE_TASK },
	{ CAPTURE_SITE, FIELD(site, holder), CAPTURE_TASK },
	{ CAPTURE_SITE, FIELD(site, interval), CAPTURE_STRING },
};

/* NOLINTBEGIN(misc-no-recursion): an entry refers only to kinds before its own */
static uint32_t copy_entry(struct id_map *map, enum capture_kind kind, uint32_t id)
{
	size_t size;
	const void *entry = capture_entry(map->from, kind, id, &size);
	uint32_t *words = memcpy(xcalloc(size / sizeof(*words) + 1, sizeof(*words)), entry, size);

	for (size_t i = 0; kind == CAPTURE_STACK && i < size / sizeof(*words); i++)
		remap_id(map, CAPTURE_FRAME, &words[i]);
	for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
		if (references[i].kind == kind)
			remap_id(map, references[i].target,
				      &words[references[i].offset / sizeof(*words)]);
	}
	id = capture_add_entry(map->to, kind, words, size);
	free(words);
	return id;
}

void remap_id(struct id_map *map, enum capture_kind kind, uint32_t *id)
{
	uint32_t *ids;

	if (!*id)
		return;
	if (kind == CAPTURE_NODE && map->node) {
		*id = map->node;
		return;
	}
	ids = xgrow(map->maps[kind].ids, &map->maps[kind].capacity, *id + 1UL,
		    sizeof(*ids));
	map->maps[kind].ids = ids;
	if (!ids[*id])
		ids[*id] = copy_entry(map, kind, *id);
	*id = ids[*id];
}
/* NOLINTEND(misc-no-recursion) */

void id_map_clear(struct id_map *map)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		free(map->maps[kind].ids);
	*map = (struct id_map){ 0 };
}
