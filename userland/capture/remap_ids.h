/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies the entries of a dictionary elsewhere, as they are needed. */
#ifndef CAPTURE_REMAP_IDS_H
#define CAPTURE_REMAP_IDS_H

#include "capture/references.h"

/* Start with all zero but @from, and @to or @add. The map notices when @from is reset. */
struct id_map {
	const struct capture *from;
	struct capture *to;
	/* Takes an entry whose references have been replaced, and returns its new id. */
	uint32_t (*add)(struct id_map *map, enum capture_kind kind, const void *entry, size_t size);
	uint32_t node; /* if set, it stands for every node of @from */
	/* private: */
	uint32_t generation;
	uint32_t nr_forgets;
	struct {
		struct mapped_id *ids;
		size_t capacity;
	} kinds[CAPTURE_NR_KINDS];
};

/* An id_visitor, whose data is the map. It replaces *@id, which is @from's, by the copy's. */
void remap_id(void *data, enum capture_kind kind, uint32_t *id);
/* From now on, copy each entry again. */
void id_map_forget(struct id_map *map);
void id_map_clear(struct id_map *map);

#endif
