/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies entries of one machine's dictionary into another dictionary, as they are needed. */
#ifndef CAPTURE_REMAP_IDS_H
#define CAPTURE_REMAP_IDS_H

#include "capture/capture.h"

/* Set the first two. If @node is set too, it stands for every node of @from. */
struct id_map {
	const struct capture *from;
	struct capture *to;
	uint32_t node;
	/* private: */
	struct {
		uint32_t *ids;
		size_t capacity;
	} maps[CAPTURE_NR_KINDS];
};

/* Replace *@id, which is @from's, by @to's. */
void remap_id(struct id_map *map, enum capture_kind kind, uint32_t *id);
void id_map_clear(struct id_map *map);

#endif
