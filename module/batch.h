/* SPDX-License-Identifier: GPL-2.0-only */
/* Filling a struct kontend_batch. Its cursor holds a part and a position within it. */
#ifndef KONTEND_BATCH_H
#define KONTEND_BATCH_H

#include <linux/bits.h>
#include <linux/kontend.h>
#include <linux/types.h>

/* This bit tells position 0 of part 0 from a cursor of 0, which means the end. */
#define KONTEND_BATCH_UNDER_WAY BIT_ULL(63)

static inline u32 kontend_batch_part(const struct kontend_batch *batch)
{
	return (batch->cursor & ~KONTEND_BATCH_UNDER_WAY) >> 32;
}

static inline u32 kontend_batch_position(const struct kontend_batch *batch)
{
	return batch->cursor;
}

static inline void kontend_batch_resume_at(struct kontend_batch *batch, u32 part, u32 position)
{
	batch->cursor = KONTEND_BATCH_UNDER_WAY | (u64)part << 32 | position;
}

static inline bool kontend_batch_has_room(const struct kontend_batch *batch, size_t bytes)
{
	return batch->capacity - batch->used >= bytes;
}

int kontend_batch_start(struct kontend_batch *batch);
bool kontend_batch_is_writable(const struct kontend_batch *batch, size_t bytes);
int kontend_batch_append(struct kontend_batch *batch, const void *records, size_t bytes);

#endif
