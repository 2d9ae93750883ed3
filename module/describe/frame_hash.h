/* SPDX-License-Identifier: GPL-2.0-only */
/* A stack's hash: a polynomial at a random point, cheap enough to take during the walk. */
#ifndef KONTEND_DESCRIBE_FRAME_HASH_H
#define KONTEND_DESCRIBE_FRAME_HASH_H

#include "wait.h"

/* A random odd number, chosen when the module loads. */
extern u64 kontend_frame_multiplier;

static __always_inline u64 kontend_hash_frame(u64 hash, u64 frame)
{
	return (hash + frame) * kontend_frame_multiplier;
}

static __always_inline u64 kontend_hash_frames(u64 hash, const u64 *frames, unsigned int count)
{
	while (count--)
		hash = kontend_hash_frame(hash, *frames++);
	return hash;
}

/* Text differs in its words' high bits too, which a product alone would soon shift out. */
static inline u64 kontend_hash_words(const u64 *words, unsigned int count)
{
	u64 hash = 0;

	while (count--)
		hash = rol64(kontend_hash_frame(hash, *words++), 32);
	return kontend_hash_frame(hash, 0);
}

/* Note that @wait has @count kernel frames, whose hash is @hash, and whether more would follow. */
static __always_inline void kontend_stack_set(struct kontend_wait *wait, unsigned int count,
					      u64 hash, bool cut)
{
	u8 flags = cut ? KONTEND_FLAG_KERNEL_CUT : 0;

	wait->nr_kernel = count;
	wait->kernel_hash = hash + flags;
	wait->record.header.flags = flags;
}

#endif
