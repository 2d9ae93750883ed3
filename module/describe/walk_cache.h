/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Most sleeps come with a stack that their CPU has walked before. A walk depends only on the rules
 * and on the words that it reads, so finding those words again is enough, and needs no rule.
 */
#ifndef KONTEND_DESCRIBE_WALK_CACHE_H
#define KONTEND_DESCRIBE_WALK_CACHE_H

#include "wait.h"

#define KONTEND_CACHED_WALK_BITS 6
#define KONTEND_CACHED_FRAMES 32

/* A frame pointer on the stack: where it lies, and where it points. */
struct kontend_saved_fp {
	u16 place;
	u16 target;
};

/* Places count from the stack pointer, so one walk serves all threads that sleep in that code. */
struct kontend_cached_walk {
	u64 key; /* of the layout, the first frame and the rules' generation; 0 if unused */
	u64 lr; /* the second frame, if that was in the link register; else 0 */
	u16 last_place; /* no word that it read lies farther up */
	u16 fp; /* 1 more than where the frame pointer's register pointed; 0 if it was not used */
	u8 nr_frames;
	u8 nr_fps;
	u8 mark; /* the one that decides */
	u8 end; /* an enum kontend_walk_end */
	bool cannot_go_on; /* the last frame's rule ended it, and no depth */
	bool is_idle; /* no mark makes a lock wait of a sleep that looks idle */
	struct kontend_frame_hashes hashes;

	u16 places[KONTEND_CACHED_FRAMES]; /* of each frame's address, but the first's */
	struct kontend_saved_fp fps[KONTEND_CACHED_FRAMES]; /* those that it used */
	u64 frames[KONTEND_CACHED_FRAMES];
};

struct kontend_walk_cache {
	struct kontend_cached_walk walks[1 << KONTEND_CACHED_WALK_BITS];
};

#endif
