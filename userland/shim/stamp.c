// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A lock is stamped with a number when it is first waited for. The stamp goes in a field that glibc
 * does not use for that kind of lock, and that every way of making a lock sets to 0. So a new lock
 * at the same address gets a new stamp, whether or not the old one was destroyed.
 */
#include "lib/trace/internal.h"
#include "lib/trace/system.h"
#include "shim/glibc.h"
#include "shim/shim.h"

#define SPINLOCK_BITS 10
#define GOLDEN_RATIO 0x9e3779b1U

/* A spinlock has no room for a stamp. One that is pushed out of this table gets a new one. */
static struct spinlock {
	const void *lock;
	uint32_t stamp;
} spinlocks[1 << SPINLOCK_BITS];

/* Processes can share a lock, so each counts from elsewhere. An odd stamp is never cut to 0. */
static uint32_t new_stamp(void)
{
	static uint32_t count;

	return (add_relaxed(count, 1) + kontend_process_id() * GOLDEN_RATIO) * 2 + 1;
}

/* The stamp in the integer @field, which gets one if it has none. */
#define STAMP(field)                                                                     \
	({                                                                               \
		__typeof__(field) seen = load_relaxed(field);                            \
		if (!seen)                                                               \
			__atomic_compare_exchange_n(&(field), &seen, new_stamp(), false, \
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
		(uint32_t) load_relaxed(field);                                          \
	})

/* Only robust mutexes are put on a list, and only adaptive ones that are not robust count spins. */
static uint32_t stamp_mutex(pthread_mutex_t *mutex)
{
#if __PTHREAD_MUTEX_HAVE_PREV
	uintptr_t *link = (uintptr_t *)&mutex->__data.__list;

	if (PEEK(mutex, __kind) & MUTEX_ROBUST)
		return STAMP(mutex->__data.__spins);
	return STAMP(*link);
#else /* the two fields share their place */
	return 0;
#endif
}

static struct spinlock *spinlock_entry(const void *lock)
{
	return &spinlocks[(uint32_t)((uintptr_t)lock / sizeof(int)) * GOLDEN_RATIO >>
			  (32 - SPINLOCK_BITS)];
}

static uint32_t stamp_spinlock(const void *lock)
{
	struct spinlock *entry = spinlock_entry(lock);

	if (load_acquire(entry->lock) != lock) {
		store_relaxed(entry->stamp, new_stamp());
		store_release(entry->lock, lock);
	}
	return STAMP(entry->stamp);
}

void shim_forget_spinlock(const void *lock)
{
	struct spinlock *entry = spinlock_entry(lock);

	if (load_relaxed(entry->lock) == lock)
		store_relaxed(entry->stamp, 0);
}

uint32_t shim_stamp(const struct shim_call *call)
{
	pthread_rwlock_t *rwlock = call->lock;

	if (call->type == KONTEND_LOCK_PTHREAD_MUTEX)
		return stamp_mutex(call->lock);
	if (call->type == KONTEND_LOCK_PTHREAD_SPINLOCK)
		return stamp_spinlock(call->lock);
	return STAMP(rwlock->__data.__pad3);
}
