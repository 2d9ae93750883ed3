/* SPDX-License-Identifier: GPL-2.0-only */
/* Hooks that see every unlock of some lock types, and report those of the watched locks. */
#ifndef KONTEND_SOURCE_UNLOCKS_H
#define KONTEND_SOURCE_UNLOCKS_H

#include <linux/bits.h>
#include <linux/kontend.h>

#define KONTEND_RWLOCKS (BIT(KONTEND_LOCK_RWLOCK_READ) | BIT(KONTEND_LOCK_RWLOCK_WRITE))

u32 kontend_unlocks_hook(u32 types);

#endif
