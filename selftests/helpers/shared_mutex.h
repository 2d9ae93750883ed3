/* SPDX-License-Identifier: GPL-2.0-only */
/* A pthread mutex that a process shares with those that it forks. */
#ifndef HELPERS_SHARED_MUTEX_H
#define HELPERS_SHARED_MUTEX_H

#include <err.h>
#include <pthread.h>
#include <sys/mman.h>

/* Returns @bytes of shared memory, which begin with the mutex and are otherwise zero. */
static inline void *shared_mutex_map(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	if (memory == MAP_FAILED)
		err(1, "mmap");
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(memory, &attributes);
	return memory;
}

#endif
