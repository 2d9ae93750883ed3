// SPDX-License-Identifier: GPL-2.0-only
/*
 * Run with the shim preloaded: what it adds to a lock and unlock, against the C library's
 * function in the same process. Fails if that is over the limit for a free lock.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#define LIMIT_NS 5.0
#define ROUNDS 60

typedef int lock_fn(void *lock);

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static void time_pairs(lock_fn *take, lock_fn *release, void *lock, double *best_ns)
{
	const int pairs = 100000;
	double ns = -cpu_ns();

	for (int i = 0; i < pairs; i++) {
		take(lock);
		release(lock);
	}
	ns = (ns + cpu_ns()) / pairs;
	if (!*best_ns || ns < *best_ns)
		*best_ns = ns;
}

static bool compare(const char *label, const char *take, const char *release, void *lock)
{
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	lock_fn *plain = dlsym(libc, take), *shimmed = dlsym(RTLD_DEFAULT, take);
	double plain_ns = 0, shimmed_ns = 0;

	if (plain == shimmed)
		errx(2, "the shim is not preloaded");
	for (int round = 0; round < ROUNDS; round++) {
		time_pairs(plain, dlsym(libc, release), lock, &plain_ns);
		time_pairs(shimmed, dlsym(libc, release), lock, &shimmed_ns);
	}
	printf("%-24s %7.1f %7.1f %+7.1f%s\n", label, plain_ns, shimmed_ns, shimmed_ns - plain_ns,
	       shimmed_ns - plain_ns > LIMIT_NS ? "  too slow" : "");
	return shimmed_ns - plain_ns <= LIMIT_NS;
}

static bool compare_mutex(const char *label, int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutexattr_t attributes;
	pthread_mutex_t mutex;

	pthread_mutexattr_init(&attributes);
	set(&attributes, value);
	pthread_mutex_init(&mutex, &attributes);
	return compare(label, "pthread_mutex_lock", "pthread_mutex_unlock", &mutex);
}

/* A deadline before 1970 ends a wait without a system call, which leaves the shim's share. */
static void time_contended(void)
{
	const struct timespec never = { .tv_sec = -1 };
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	const int waits = 1000;
	double best_ns = 1e9;

	pthread_mutex_lock(&mutex);
	for (int round = 0; round < ROUNDS; round++) {
		double ns = -cpu_ns();

		for (int i = 0; i < waits; i++)
			pthread_mutex_timedlock(&mutex, &never);
		ns = (ns + cpu_ns()) / waits;
		best_ns = ns < best_ns ? ns : best_ns;
	}
	printf("recording a wait with a shallow stack: %.0f ns\n", best_ns);
}

static void *do_nothing(void *unused)
{
	return NULL;
}

int main(void)
{
	pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	pthread_spinlock_t spinlock;
	pthread_t thread;
	bool fast;

	printf("%-24s %7s %7s %7s\n", "uncontended, ns a pair", "glibc", "shim", "added");
	fast = compare_mutex("mutex, only thread", pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
	if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
		errx(2, "cannot start a thread");
	fast &= compare_mutex("mutex", pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
	fast &= compare_mutex("recursive mutex", pthread_mutexattr_settype,
			      PTHREAD_MUTEX_RECURSIVE);
	fast &= compare_mutex("robust mutex", pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	fast &= compare_mutex("inheriting mutex", pthread_mutexattr_setprotocol,
			      PTHREAD_PRIO_INHERIT);
	fast &= compare("rwlock, reading", "pthread_rwlock_rdlock", "pthread_rwlock_unlock",
			&rwlock);
	fast &= compare("rwlock, writing", "pthread_rwlock_wrlock", "pthread_rwlock_unlock",
			&rwlock);
	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	fast &= compare("spinlock", "pthread_spin_lock", "pthread_spin_unlock", (void *)&spinlock);
	time_contended();
	return !fast;
}
