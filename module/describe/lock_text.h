/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's own lock code: the frames between a lock's caller and us. */
#ifndef KONTEND_DESCRIBE_LOCK_TEXT_H
#define KONTEND_DESCRIBE_LOCK_TEXT_H

#include "symbol.h"

extern struct kontend_text kontend_lock_text;
/* With CONFIG_DEBUG_SPINLOCK, do_raw_spin_lock() and its like, which are ordinary text. */
extern struct kontend_text kontend_debug_lock_text;

static inline bool kontend_is_lock_text(unsigned long ip)
{
	return kontend_text_has(&kontend_lock_text, ip) ||
	       (IS_ENABLED(CONFIG_DEBUG_SPINLOCK) &&
		kontend_text_has(&kontend_debug_lock_text, ip));
}

void kontend_lock_text_init(void);

#endif
