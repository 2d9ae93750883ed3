/* SPDX-License-Identifier: GPL-2.0-only */
/* For an exact number of waits: a holder lets go only once its rival is seen to wait. */
#ifndef HELPERS_RIVAL_H
#define HELPERS_RIVAL_H

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The rival calls this last before it locks, so that the next time it sleeps is for the lock. */
static inline void rival_arrives(pid_t *rival)
{
	__atomic_store_n(rival, gettid(), __ATOMIC_RELEASE);
}

static inline pid_t rival_await_arrival(const pid_t *rival)
{
	while (!__atomic_load_n(rival, __ATOMIC_ACQUIRE))
		usleep(200);
	return *rival;
}

static inline void rival_await_sleep(const pid_t *rival)
{
	char path[32], line[256];

	snprintf(path, sizeof(path), "/proc/%d/stat", rival_await_arrival(rival));
	do {
		FILE *file;

		usleep(200);
		file = fopen(path, "re");
		if (!file || !fgets(line, sizeof(line), file))
			errx(1, "the rival did not wait");
		fclose(file);
	} while (strrchr(line, ')')[2] != 'S');
}

/* Wait until it has left its CPU in @call, on a word in these @bytes at @lock, or any if none. */
static inline void rival_await_call(const pid_t *rival, unsigned long call, const void *lock,
				    size_t bytes)
{
	unsigned long number, address;
	char path[48];
	int found;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", rival_await_arrival(rival));
	do {
		FILE *file;

		usleep(200);
		file = fopen(path, "re");
		if (!file)
			errx(1, "the rival did not wait");
		found = fscanf(file, "%lu %lx", &number, &address);
		fclose(file);
	} while (found != 2 || number != call || (bytes && address - (unsigned long)lock >= bytes));
}

static inline void rival_await_futex(const pid_t *rival, const void *lock, size_t bytes)
{
	rival_await_call(rival, SYS_futex, lock, bytes);
}

#endif
