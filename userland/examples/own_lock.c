// SPDX-License-Identifier: LGPL-2.1-or-later
/* A spinlock that reports its waits, and a program that prints its own contention profile. */
#include <kontend/trace.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct spinlock {
	atomic_bool taken;
	atomic_int waiters;
	uint64_t waited_ns; /* by its holder */
};

static void spin_lock(struct spinlock *lock)
{
	uint64_t start_ns;

	if (!atomic_exchange(&lock->taken, 1))
		return;
	start_ns = kontend_time_ns();
	lock->waiters++;
	while (atomic_exchange(&lock->taken, 1))
		sched_yield();
	lock->waiters--;
	lock->waited_ns = kontend_time_ns() - start_ns;
}

static void spin_unlock(struct spinlock *lock)
{
	uint64_t waited_ns = lock->waited_ns;

	lock->waited_ns = 0;
	lock->taken = 0;
	if (waited_ns)
		kontend_lock_waited(lock, waited_ns, waited_ns);
}

static struct spinlock queue_lock;

static void *worker(void *unused)
{
	spin_lock(&queue_lock);
	spin_unlock(&queue_lock);
	return unused;
}

int main(void)
{
	pthread_t thread;

	spin_lock(&queue_lock);
	if (kontend_contention_start() || pthread_create(&thread, NULL, worker, NULL))
		return 1;
	while (!queue_lock.waiters)
		sched_yield();
	spin_unlock(&queue_lock);
	pthread_join(thread, NULL);
	kontend_contention_stop();
	return kontend_contention_flush(stdout, NULL) != 0;
}
