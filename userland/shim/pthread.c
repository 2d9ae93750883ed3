// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The functions that programs call. They carry no symbol version, so they serve callers of
 * every version; in glibc those are all one function.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "lib/trace/internal.h"
#include "lib/trace/system.h"
#include "shim/glibc.h"
#include "shim/shim.h"

#define NOT_TRIED (-1)

/* The C library's pthread_@name(). */
#define NEXT(name) ((__typeof__(&pthread_##name))load_relaxed(next[name]))

enum function {
	mutex_trylock,
	mutex_lock,
	mutex_timedlock,
	mutex_clocklock,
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

const bool kontend_private_copy = true;

static void *next[NR_FUNCTIONS];
static bool next_found;

/*
 * Other libraries' constructors, and the allocator, may lock before this has run as one.
 * A dlsym() that succeeds allocates nothing.
 */
__attribute__((constructor, noinline, cold)) static void find_next(void)
{
	static const char *const names[NR_FUNCTIONS] = {
		[mutex_trylock] = "pthread_mutex_trylock",
		[mutex_lock] = "pthread_mutex_lock",
		[mutex_timedlock] = "pthread_mutex_timedlock",
		[mutex_clocklock] = "pthread_mutex_clocklock",
		[spin_trylock] = "pthread_spin_trylock",
		[spin_lock] = "pthread_spin_lock",
		[rwlock_tryrdlock] = "pthread_rwlock_tryrdlock",
		[rwlock_rdlock] = "pthread_rwlock_rdlock",
		[rwlock_timedrdlock] = "pthread_rwlock_timedrdlock",
		[rwlock_clockrdlock] = "pthread_rwlock_clockrdlock",
		[rwlock_trywrlock] = "pthread_rwlock_trywrlock",
		[rwlock_wrlock] = "pthread_rwlock_wrlock",
		[rwlock_timedwrlock] = "pthread_rwlock_timedwrlock",
		[rwlock_clockwrlock] = "pthread_rwlock_clockwrlock",
	};
	int saved_errno = errno;

	for (int i = 0; i < NR_FUNCTIONS; i++)
		__atomic_store_n(&next[i], dlsym(RTLD_NEXT, names[i]), __ATOMIC_RELAXED);
	store_release(next_found, true); /* pairs with enter() */
	errno = saved_errno;
}

static __thread INITIAL_EXEC pid_t known_tid;

static pid_t own_tid(void)
{
	if (!known_tid)
		known_tid = gettid();
	return known_tid;
}

static void forget_tid(void)
{
	known_tid = 0;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_tid);
}

static __always_inline int try_mutex(pthread_mutex_t *mutex)
{
	int kind = PEEK(mutex, __kind), owner;

	/* glibc spares a lone thread the atomic instruction, but not in trylock. */
	if (__libc_single_threaded && !(kind & MUTEX_SHARED) && !PEEK(mutex, __lock))
		return NOT_TRIED;
	if (likely(!(kind & (MUTEX_ROBUST | MUTEX_PROTECTS))))
		return NEXT(mutex_trylock)(mutex);
	/* Trying would leave an unrecoverable mutex locked, or change our priority twice. */
	owner = mutex_owner(mutex);
	return owner && owner != own_tid() ? EBUSY : NOT_TRIED;
}

static __always_inline int try_lock(const struct shim_call *call)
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

static __always_inline int forward(const struct shim_call *call)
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

int shim_try(const struct shim_call *call)
{
	return try_lock(call);
}

int shim_forward(const struct shim_call *call)
{
	return forward(call);
}

/* glibc refuses some of these even when the lock is free. */
static __always_inline bool may_be_refused(const struct shim_call *call)
{
	if (call->variant == SHIM_PLAIN)
		return false;
	return (call->clock != CLOCK_REALTIME && call->clock != CLOCK_MONOTONIC) ||
	       (call->deadline && (unsigned long)call->deadline->tv_nsec >= 1000000000);
}

/* Has to be inlined, for the return address. */
static __always_inline int enter(unsigned int type, void *lock, enum shim_variant variant,
				 clockid_t clock, const struct timespec *deadline)
{
	const struct shim_call call = { lock, type, variant, clock, deadline, NULL };
	int err;

	if (unlikely(!load_acquire(next_found)))
		find_next();
	err = may_be_refused(&call) ? NOT_TRIED : try_lock(&call);
	if (likely(!err))
		return 0;
	if (err != EBUSY)
		return forward(&call);
	/* A copy, so that the paths above keep theirs in registers. */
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
