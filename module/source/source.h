/* SPDX-License-Identifier: GPL-2.0-only */
/* A source sees the waits of some lock types begin and end, and reports them to timing/. */
#ifndef KONTEND_SOURCE_SOURCE_H
#define KONTEND_SOURCE_SOURCE_H

#include <linux/types.h>

/**
 * struct kontend_source - an entry in the list of sources
 * @types: the mask of the lock types whose waits it can report
 * @attach: starts reporting. It sleeps, and a failure leaves nothing attached.
 * @detach: stops reporting. It sleeps until no CPU is inside the source.
 * @check: returns the KONTEND_BLIND_* bits of what it cannot see while attached; may be NULL
 *
 * The open waits are forgotten when the last source is detached. A source with no spinning
 * type can be detached before that, and must then pop its own waits from the sleeper table.
 */
struct kontend_source {
	u32 types;
	int (*attach)(void);
	void (*detach)(void);
	u32 (*check)(void);
};

extern const struct kontend_source kontend_slow_path_source;
extern const struct kontend_source kontend_tracepoint_source;
extern const struct kontend_source kontend_rwsem_source;
extern const struct kontend_source kontend_scheduler_source;

#endif
