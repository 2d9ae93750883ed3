/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A release wakes no spinner, so it is seen only while its lock is *watched*. The spinners of such
 * a lock share a ledger, apart from that of its sleepers. control/spin_watch.c chooses the locks,
 * by each CPU's tally of its spinning.
 */
#ifndef KONTEND_BLAME_SPINNERS_H
#define KONTEND_BLAME_SPINNERS_H

#include <linux/percpu.h>
#include <linux/time64.h>

#include "wait.h"

#define KONTEND_WATCHED_LOCKS 4
#define KONTEND_TALLY_BITS 3
/* To find the holder behind a shorter spin would cost about as much as that spin. */
#define KONTEND_MIN_TALLIED_NS NSEC_PER_USEC

extern struct kontend_watched {
	unsigned long locks[KONTEND_WATCHED_LOCKS]; /* 0 where there is none */
	bool is_armed;
	unsigned long window; /* the number of the stretch of time that is being tallied */
} kontend_watched;

struct kontend_tally {
	unsigned long unlocks; /* that the hooks have seen */
	unsigned long releases; /* those among them that had spinners */
	unsigned long window; /* that the rest belongs to */
	struct kontend_tallied_lock {
		unsigned long lock;
		u64 spin_ns; /* a lower bound */
		u32 type;
	} locks[1 << KONTEND_TALLY_BITS];
};

DECLARE_PER_CPU(struct kontend_tally, kontend_tallies);

void kontend_spinners_watch(unsigned int slot, unsigned long lock);
void __kontend_spinners_tally(const struct kontend_wait *wait);
void __kontend_spinners_join(struct kontend_wait *wait);
void kontend_spinners_quit(struct kontend_wait *wait);
void kontend_spinners_release(unsigned long lock, const struct kontend_origin *origin);

/* Returns -1 if @lock is not watched. */
static __always_inline int kontend_watched_slot(unsigned long lock)
{
	int slot;

	for (slot = 0; slot < KONTEND_WATCHED_LOCKS; slot++) {
		if (unlikely(READ_ONCE(kontend_watched.locks[slot]) == lock))
			return slot;
	}
	return -1;
}

static __always_inline bool kontend_is_watched(unsigned long lock)
{
	return kontend_watched_slot(lock) >= 0;
}

/* @wait has ended, and never slept. This and the next two run inside the guard. */
static __always_inline void kontend_spinners_tally(const struct kontend_wait *wait)
{
	if (unlikely(wait->record.spin_ns >= KONTEND_MIN_TALLIED_NS))
		__kontend_spinners_tally(wait);
}

/* @wait has just been opened, and spins. If its lock is watched, its claim says so afterwards. */
static __always_inline void kontend_spinners_join(struct kontend_wait *wait)
{
	/* A stale answer only leaves one wait without its holder. */
	if (unlikely(data_race(kontend_watched.is_armed)))
		__kontend_spinners_join(wait);
}

/* @wait is ending. If the watch has left its lock meanwhile, the ledger lacks some releases. */
static __always_inline void kontend_spinners_end(struct kontend_wait *wait)
{
	if (unlikely(wait->claim.spins) && !kontend_is_watched(wait->record.key.lock))
		kontend_spinners_quit(wait);
}

#endif
