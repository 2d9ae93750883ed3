// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The functions that programs call. They carry no symbol version, so they serve callers of
 * every version; in glibc those are all one function.
 */
#include "lib/trace/private_copy.h"
#include "shim/next.h"

const bool kontend_private_copy = true;

/* glibc may refuse a bad clock or deadline even when the lock is free, so it must see the call. */
static __always_inline bool may_be_refused(const struct shim_call *call)
{
	if (call->variant == SHIM_PLAIN)
		return false;
	return (call->clock != CLOCK_REALTIME && call->clock != CLOCK_MONOTONIC) ||
	       (call->deadline && (unsigned long)call->deadline->tv_nsec >= NS_PER_SECOND);
}

/* This must be inlined, so that the return address is the program's. */
static __always_inline int enter(unsigned int type, void *lock, enum shim_variant variant,
				 clockid_t clock, const struct timespec *deadline)
{
	const struct shim_call call = { lock, type, variant, clock, deadline, NULL };
	int err;

	if (unlikely(!load_acquire(shim_ready)) && !shim_find_next())
		return shim_forward(&call);
	err = may_be_refused(&call) ? NOT_TRIED : shim_try(&call);
	if (likely(!err))
		return 0;
	if (err != EBUSY)
		return shim_forward(&call);
	/* Pass a copy, so that the paths above can keep @call in registers. */
	return shim_wait(&(struct shim_call){ lock, type, variant, clock, deadline,
					      __builtin_return_address(0) });
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	return enter(KONTEND_LOCK_PTHREAD_MUTEX, mutex, SHIM_PLAIN, 0, NULL);
}

int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
	return enter(KONTEND_LOCK_PTHREAD_MUTEX, mutex, SHIM_TIMED, CLOCK_REALTIME, abstime);
}

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
			    const struct timespec *abstime)
{
	return enter(KONTEND_LOCK_PTHREAD_MUTEX, mutex, SHIM_CLOCKED, clockid, abstime);
}

int pthread_spin_init(pthread_spinlock_t *lock, int pshared)
{
	if (likely(load_acquire(shim_ready)) || shim_find_next())
		shim_forget_spinlock((const void *)lock);
	return NEXT(spin_init)(lock, pshared);
}

int pthread_spin_lock(pthread_spinlock_t *lock)
{
	return enter(KONTEND_LOCK_PTHREAD_SPINLOCK, (void *)lock, SHIM_PLAIN, 0, NULL);
}

int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock)
{
	return enter(KONTEND_LOCK_PTHREAD_RWLOCK_READ, rwlock, SHIM_PLAIN, 0, NULL);
}

int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *abstime)
{
	return enter(KONTEND_LOCK_PTHREAD_RWLOCK_READ, rwlock, SHIM_TIMED, CLOCK_REALTIME, abstime);
}

int pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clockid,
			       const struct timespec *abstime)
{
	return enter(KONTEND_LOCK_PTHREAD_RWLOCK_READ, rwlock, SHIM_CLOCKED, clockid, abstime);
}

int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock)
{
	return enter(KONTEND_LOCK_PTHREAD_RWLOCK_WRITE, rwlock, SHIM_PLAIN, 0, NULL);
}

int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *abstime)
{
	return enter(KONTEND_LOCK_PTHREAD_RWLOCK_WRITE, rwlock, SHIM_TIMED, CLOCK_REALTIME,
		     abstime);
}

int pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clockid,
			       const struct timespec *abstime)
{
	return enter(KONTEND_LOCK_PTHREAD_RWLOCK_WRITE, rwlock, SHIM_CLOCKED, clockid, abstime);
}
