// SPDX-License-Identifier: GPL-2.0-only
/*
 * Between two markers, both CPUs wait for the same locks, of every type, while one recorder
 * keeps statistics and another rings too.
 */
#include "bench/sharing/marker.h"
#include "guest/recording.h"

/* The rwlocks are left out, so that spins are also counted the lazy way. */
#define RING_TYPES (1 << KONTEND_LOCK_SPINLOCK | 1 << KONTEND_LOCK_MUTEX)

/* The threads stay, since a stack that passed to the other CPU would look shared. */
static pthread_barrier_t together;
/* Two threads that each opened this would also wait for its dentry, and so store an object. */
static int fd;

static void *take_part(void *data)
{
	int cpu = *(int *)data;

	MUST(pin_thread(0, cpu));
	pthread_barrier_wait(&together);
	for (unsigned int type = 0; type < KONTEND_NR_KERNEL_LOCK_TYPES; type++) {
		for (int waiter = 0; waiter < 2; waiter++) {
			struct fixture_request duel = { .lock = type,
							.rounds = 10,
							.hold_us = 2000 };

			MUST(ioctl(fd, cpu == waiter ? FIXTURE_WAIT : FIXTURE_HOLD, &duel) ?
				     -errno :
				     0);
			pthread_barrier_wait(&together);
		}
	}
	pthread_barrier_wait(&together);
	return NULL;
}

static void __attribute__((noinline)) mark(void)
{
	asm volatile(MARKER);
}

int main(void)
{
	int cpus[] = { 0, 1 };
	pthread_t other;

	fd = open(FIXTURE_DEVICE, O_RDWR | O_CLOEXEC);
	MUST(fd < 0 ? -errno : 0);
	START(.nr_pids = 1, .pids = { getpid() });
	START(.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS, .type_mask = RING_TYPES,
	      .nr_pids = 1, .pids = { getpid() });
	pthread_barrier_init(&together, NULL, 2);
	MUST(pin_thread(0, 1));
	MUST(-pthread_create(&other, NULL, take_part, &cpus[1]));
	MUST(pin_thread(0, 0));
	mark();
	take_part(&cpus[0]);
	mark();
	return pthread_join(other, NULL);
}
