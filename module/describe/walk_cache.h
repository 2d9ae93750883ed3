/* SPDX-License-Identifier: GPL-2.0-only */
/* Most sleeps come with an application's stack that their CPU has walked before. */
#ifndef KONTEND_DESCRIBE_WALK_CACHE_H
#define KONTEND_DESCRIBE_WALK_CACHE_H

#include <linux/percpu.h>

#include "describe/fingerprint.h"
#include "wait.h"

#define KONTEND_CACHED_WALK_BITS 6
#define KONTEND_CACHED_FRAMES 32

struct kontend_cached_walk {
	u64 key; /* of the layout, the first frame and the rules' generation; 0 if unused */
	u64 lr; /* the second frame, if that was in the link register; else 0 */
	u8 nr_frames;
	u8 mark; /* the one that decides */
	u8 end; /* an enum kontend_walk_end */
	bool cannot_go_on; /* the last frame's rule ended it, and no depth */
	bool is_idle; /* no mark makes a lock wait of a sleep that looks idle */
	struct kontend_frame_hashes hashes;
	u64 id; /* see kontend_app_stack_id() */
	struct kontend_fingerprint print;
	u64 frames[KONTEND_CACHED_FRAMES];
};

struct kontend_walk_cache {
	struct kontend_cached_walk walks[1 << KONTEND_CACHED_WALK_BITS];
	struct kontend_trail trail; /* of the walk at hand */
};

static_assert(sizeof(struct kontend_walk_cache) <= PCPU_MIN_UNIT_SIZE,
	      "alloc_percpu() has a limit");

#endif
