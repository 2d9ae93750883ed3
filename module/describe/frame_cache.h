/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fast way through x86 stacks. Walking and learning happen inside the guard. With frame pointers
 * there is nothing to learn, and the walk is in frame_pointers.h.
 */
#ifndef KONTEND_DESCRIBE_FRAME_CACHE_H
#define KONTEND_DESCRIBE_FRAME_CACHE_H

#include <linux/atomic.h>

#include "wait.h"

#ifdef CONFIG_UNWINDER_ORC

/* This changes before a module's addresses can be reused for other code. */
extern atomic_long_t kontend_frame_generation;

int kontend_frame_cache_init(void);
void kontend_frame_cache_exit(void);
const struct kontend_frame_rule *kontend_frame_cache_rule(unsigned long ip);
bool kontend_frame_cache_is_system_call(unsigned long ip);
bool kontend_frame_cache_walk(struct kontend_wait *wait, const struct kontend_origin *origin,
			      unsigned int depth);

#else

static inline int kontend_frame_cache_init(void)
{
	return 0;
}

static inline void kontend_frame_cache_exit(void)
{
}

#endif

#ifndef KONTEND_X86_UNWINDER

static inline bool kontend_frame_cache_walk(struct kontend_wait *wait,
					    const struct kontend_origin *origin, unsigned int depth)
{
	return false;
}

#endif

unsigned int kontend_frame_cache_learn(const struct kontend_origin *origin, u64 *frames,
				       unsigned int depth);

#endif
