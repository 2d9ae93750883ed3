/* SPDX-License-Identifier: GPL-2.0-only */
/* A fast way through stacks on ORC kernels. Walking and learning happen inside the guard. */
#ifndef KONTEND_DESCRIBE_FRAME_CACHE_H
#define KONTEND_DESCRIBE_FRAME_CACHE_H

#include "wait.h"

#ifdef CONFIG_UNWINDER_ORC

int kontend_frame_cache_init(void);
void kontend_frame_cache_exit(void);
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

static inline bool kontend_frame_cache_walk(struct kontend_wait *wait,
					    const struct kontend_origin *origin, unsigned int depth)
{
	return false;
}

#endif

unsigned int kontend_frame_cache_learn(const struct kontend_origin *origin, u64 *frames,
				       unsigned int depth);

#endif
