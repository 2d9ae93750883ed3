// SPDX-License-Identifier: GPL-2.0-only
/*
 * One piece of the heap holds one lock after another. Of each kind, the first is waited for in
 * open_account() and then audit(), and the second twice in open_session(). None is destroyed.
 */
#include <err.h>
#include <kontend/locks.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

enum kind {
	MUTEX,
	ROBUST_MUTEX,
	RWLOCK,
	SPINLOCK,
	OWN_LOCK,
	NR_KINDS
};

union any_lock {
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
	pthread_spinlock_t spinlock;
};

static enum kind kind;
static const struct timespec long_ago;
static union any_lock *lock;

static void release_spinlock(int number)
{
	pthread_spin_unlock(&lock->spinlock);
}

static void release_soon(void)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 10000 }, NULL);
}

/* The main thread holds the lock. This is a macro, so that the wait has no frame of its own. */
#define WAIT_ONCE()                                                           \
	do {                                                                  \
		if (kind == SPINLOCK) {                                       \
			release_soon();                                       \
			pthread_spin_lock(&lock->spinlock);                   \
		} else if (kind == OWN_LOCK) {                                \
			kontend_lock_waited(lock, 1000, 0);                   \
		} else if (kind == RWLOCK) {                                  \
			pthread_rwlock_timedrdlock(&lock->rwlock, &long_ago); \
		} else {                                                      \
			pthread_mutex_timedlock(&lock->mutex, &long_ago);     \
		}                                                             \
	} while (0)

static void *open_account(void *unused)
{
	WAIT_ONCE();
	return NULL;
}

static void *audit(void *unused)
{
	WAIT_ONCE();
	return NULL;
}

static void *open_session(void *unused)
{
	WAIT_ONCE();
	return NULL;
}

static void make_and_hold(void)
{
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	if (kind == MUTEX)
		lock->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; /* as std::mutex does */
	if (kind == ROBUST_MUTEX)
		pthread_mutex_init(&lock->mutex, &robust);
	if (kind == RWLOCK) {
		lock->rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
		pthread_rwlock_wrlock(&lock->rwlock);
	} else if (kind == SPINLOCK) {
		pthread_spin_init(&lock->spinlock, PTHREAD_PROCESS_PRIVATE);
		pthread_spin_lock(&lock->spinlock);
	} else if (kind != OWN_LOCK) {
		pthread_mutex_lock(&lock->mutex);
	}
}

static void run(void *(*waiter)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, waiter, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot start a thread");
}

static void use_lock(void *(*first)(void *), void *(*second)(void *))
{
	make_and_hold();
	run(first);
	run(second);
	if (kind <= ROBUST_MUTEX && pthread_mutex_unlock(&lock->mutex))
		errx(1, "cannot unlock");
}

int main(void)
{
	lock = malloc(sizeof(*lock));
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = release_spinlock }, NULL);
	for (kind = 0; kind < NR_KINDS; kind++) {
		use_lock(open_account, audit);
		use_lock(open_session, open_session);
	}
	free(lock);
	return 0;
}
