// SPDX-License-Identifier: GPL-2.0-only
/*
 * stuck_memory: the first thread takes a pthread mutex, for which a second then waits. It then keeps
 * the process's mmap_lock for writing, until it is killed.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include "fixture/fixture.h"
#include "helpers/rival.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pid_t rival;

static void *wait_for_mutex(void *unused)
{
	rival_arrives(&rival);
	pthread_mutex_lock(&mutex);
	return NULL;
}

int main(void)
{
	struct fixture_request request = {
		.lock = FIXTURE_MMAP_LOCK, .mode = FIXTURE_HOLD_ASLEEP, .rounds = 1, .hold_us = -1U
	};
	pthread_t thread;

	pthread_mutex_lock(&mutex);
	if (pthread_create(&thread, NULL, wait_for_mutex, NULL))
		errx(1, "cannot start a thread");
	rival_await_futex(&rival, &mutex, sizeof(mutex));
	if (ioctl(open(FIXTURE_DEVICE, O_RDWR), FIXTURE_HAMMER, &request))
		err(1, "cannot take the mmap_lock");
	return 0;
}
