// SPDX-License-Identifier: LGPL-2.1-or-later
#include "shim/next.h"

#include <dlfcn.h>
#include <unistd.h>

#include "lib/trace/private_copy.h"

void *shim_next[NR_FUNCTIONS];
bool shim_ready;
static bool found;

static int unsupported(void)
{
	int error = ENOTSUP; /* pthread functions return it as it is */

	return error;
}

/* A dlsym() that succeeds allocates nothing. */
static void find_functions(void)
{
	static const char *const names[NR_FUNCTIONS] = {
		[mutex_trylock] = "pthread_mutex_trylock",
		[mutex_lock] = "pthread_mutex_lock",
		[mutex_timedlock] = "pthread_mutex_timedlock",
		[mutex_clocklock] = "pthread_mutex_clocklock",
		[spin_init] = "pthread_spin_init",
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

	for (int i = 0; i < NR_FUNCTIONS; i++) {
		void *function = dlsym(RTLD_NEXT, names[i]);

		/* Another C library may lack some. The program must not find our error. */
		if (!function)
			dlerror();
		store_relaxed(shim_next[i], function ?: (void *)unsupported);
	}
	errno = saved_errno;
}

bool shim_find_next(void)
{
	if (!load_acquire(found)) {
		find_functions();
		store_release(found, true);
	}
	if (kontend_shim_obstacle())
		return false;
	store_release(shim_ready, true); /* pairs with enter() */
	return true;
}

/* The allocator and other libraries' constructors may take a lock before this has run. */
__attribute__((constructor)) static void find_early(void)
{
	shim_find_next();
}

static __thread INITIAL_EXEC pid_t known_tid;

pid_t shim_own_tid(void)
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
