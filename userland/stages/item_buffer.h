/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Items of a stream, packed in memory to be passed on later. An all-zero parcel is empty. */
#ifndef STAGES_ITEM_BUFFER_H
#define STAGES_ITEM_BUFFER_H

#include "capture/stream.h"
#include "capture/remap_ids.h"

enum item_kind {
	ITEM_WAIT,
	ITEM_LOSS,
	ITEM_ANNOTATION,
	ITEM_PERIOD,
	ITEM_ROW,
	ITEM_TIMER,
	ITEM_WAITER,
	ITEM_SAMPLE,
};

struct parcel {
	char *bytes; /* the owner frees it */
	size_t used;
	size_t capacity;
};

/* Add a copy of @item and of what it points to, with the ids that @transplant gives it. */
void parcel_add(struct parcel *parcel, enum item_kind kind, const void *item,
		struct id_map *transplant);
void parcel_transplant(struct parcel *parcel, struct id_map *transplant);
int parcel_emit(const struct parcel *parcel, struct capture_sink *sink);

#endif
