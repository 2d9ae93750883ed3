/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Calls to the C library's own functions. They are inline, to keep the uncontended path short. */
#ifndef SHIM_NEXT_H
#define SHIM_NEXT_H

#include <errno.h>
#include <sys/single_threaded.h>

#include "lib/trace/system.h"
#include "shim/glibc.h"
#include "shim/shim.h"

#pragma GCC visibility push(hidden)

#define NOT_TRIED (-1)

/* The C library's pthread_@name(). */
#define NEXT(name) ((__typeof__(&pthread_##name))load_relaxed(shim_next[name]))

enum function {
	mutex_trylock,
	mutex_lock,
	mutex_timedlock,
	mutex_clocklock,
	spin_init,
	spin_trylock,
	spin_lock,
	rwlock_tryrdlock,
	rwlock_rdlock,
	rwlock_timedrdlock,
	rwlock_clockrdlock,
	rwlock_trywrlock,
	rwlock_wrlock,
	rwlock_timedwrlock,
	rwlock_clockwrlock,
	NR_FUNCTIONS,
};

extern void *shim_next[NR_FUNCTIONS];
/* Acquire this before any use of NEXT(), and call shim_find_next() if it is false. */
extern bool shim_ready;
/* Returns false if the shim stands aside. NEXT() is then only for passing calls on. */
__attribute__((cold)) bool shim_find_next(void);

pid_t shim_own_tid(void);

static __always_inline int try_mutex(pthread_mutex_t *mutex)
{
	int kind = PEEK(mutex, __kind), owner;

	/*
	 * In a process with one thread, glibc's lock needs no atomic instruction but trylock does.
	 */
	if (__libc_single_threaded && !(kind & MUTEX_SHARED) && !PEEK(mutex, __lock))
		return NOT_TRIED;
	if (likely(!(kind & (MUTEX_ROBUST | MUTEX_PROTECTS))))
		return NEXT(mutex_trylock)(mutex);
	/* Trying would leave an unrecoverable mutex locked, or change our priority twice. */
	owner = mutex_owner(mutex);
	return owner && owner != shim_own_tid() ? EBUSY : NOT_TRIED;
}

/* Try the lock: 0 if it is taken, EBUSY if that means waiting. Otherwise call shim_forward(). */
static __always_inline int shim_try(const struct shim_call *call)
{
	switch (call->type) {
	case KONTEND_LOCK_PTHREAD_MUTEX:
		return try_mutex(call->lock);
	case KONTEND_LOCK_PTHREAD_SPINLOCK:
		return NEXT(spin_trylock)(call->lock);
	case KONTEND_LOCK_PTHREAD_RWLOCK_READ:
		return NEXT(rwlock_tryrdlock)(call->lock);
	default:
		return NEXT(rwlock_trywrlock)(call->lock);
	}
}

#define FORWARD(call, plain, timed, clocked)                                           \
	((call)->variant == SHIM_PLAIN ? NEXT(plain)((call)->lock) :                   \
	 (call)->variant == SHIM_TIMED ? NEXT(timed)((call)->lock, (call)->deadline) : \
					 NEXT(clocked)((call)->lock, (call)->clock,    \
						       (call)->deadline))

/* Make @call to the C library. */
static __always_inline int shim_forward(const struct shim_call *call)
{
	switch (call->type) {
	case KONTEND_LOCK_PTHREAD_MUTEX:
		return FORWARD(call, mutex_lock, mutex_timedlock, mutex_clocklock);
	case KONTEND_LOCK_PTHREAD_SPINLOCK:
		return NEXT(spin_lock)(call->lock);
	case KONTEND_LOCK_PTHREAD_RWLOCK_READ:
		return FORWARD(call, rwlock_rdlock, rwlock_timedrdlock, rwlock_clockrdlock);
	default:
		return FORWARD(call, rwlock_wrlock, rwlock_timedwrlock, rwlock_clockwrlock);
	}
}

#pragma GCC visibility pop

#endif
