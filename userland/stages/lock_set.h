/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The locks of the waits that a stage has kept. A hold has no waiter to be judged by, so it is kept
 * if its lock is among them. An all-zero set is empty.
 */
#ifndef STAGES_LOCK_SET_H
#define STAGES_LOCK_SET_H

#include "capture/capture.h"

struct lock_set {
	/* private: */
	struct intern locks;
};

void lock_set_add(struct lock_set *set, const struct capture *capture, uint32_t site);
/* A lock without an address may be any of its name, and dropped holds may be of any at all. */
bool lock_set_may_have(const struct lock_set *set, const struct capture *capture, uint32_t site);

/* A set that has grown large starts afresh. The waits that a hold delayed bring its lock back. */
void lock_set_keep_ids(struct lock_set *set, struct id_set *kept);

static inline void lock_set_clear(struct lock_set *set)
{
	intern_clear(&set->locks);
}

#endif
