/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that keeps only the newest events. */
#ifndef STAGES_TAIL_H
#define STAGES_TAIL_H

#include "capture/stream.h"

struct tail {
	struct capture_sink sink;
	/* private: */
	struct tail_item *items; /* circular, once there are @limit */
	size_t capacity;
	uint64_t count; /* ever taken */
	uint64_t limit;
};

/* @limit is at least 1. Memory is taken only as items come. */
void tail_init(struct tail *tail, uint64_t limit);
void tail_destroy(struct tail *tail);

/* When the oldest item that it holds was written; 0 unless it is full. */
uint64_t tail_start_ns(const struct tail *tail);
/* Emit what it holds, oldest first. */
int tail_emit(const struct tail *tail, struct capture_sink *sink);

#endif
