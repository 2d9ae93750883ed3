/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's lock code, whose frames lie between a lock's caller and the module. */
#ifndef KONTEND_DESCRIBE_LOCK_TEXT_H
#define KONTEND_DESCRIBE_LOCK_TEXT_H

#include "symbol.h"
#include "wait.h"

extern struct kontend_text kontend_lock_text;
/* With CONFIG_DEBUG_SPINLOCK, the do_raw_*() functions, which are outside the lock sections. */
extern struct kontend_text kontend_debug_lock_text;

/* The contention_begin tracepoint calls its probes from this function, if it has several. */
extern struct kontend_text kontend_iterator_text;

/* Count the frames that are lock code, wherever they were linked, at that tracepoint's @origin. */
static __always_inline void kontend_skip_tracepoint(struct kontend_origin *origin)
{
	origin->lock_frames = 1;
	if (unlikely(kontend_text_has(&kontend_iterator_text, origin->ip)))
		WRITE_ONCE(origin->lock_frames, 2);
}

static inline bool kontend_is_lock_text(unsigned long ip)
{
	return kontend_text_has(&kontend_lock_text, ip) ||
	       (IS_ENABLED(CONFIG_DEBUG_SPINLOCK) &&
		kontend_text_has(&kontend_debug_lock_text, ip));
}

void kontend_lock_text_init(void);

#endif
