/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the rest needs of the system, in forms that are safe in a signal handler or an allocator. */
#ifndef LIB_TRACE_SYSTEM_H
#define LIB_TRACE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "ring/ordering.h"

#pragma GCC visibility push(hidden)

#define NS_PER_MS 1000000LL
#define NS_PER_SECOND 1000000000LL

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define round_up(value, unit) (((value) + (unit)-1) / (unit) * (unit))

/* For thread-local variables: any other model may call malloc() at a thread's first access. */
#define INITIAL_EXEC __attribute__((tls_model("initial-exec")))
/* Before a statically linked program's own constructors, and after its destructors. */
#define AT_LOAD __attribute__((constructor(101)))
#define AT_EXIT __attribute__((destructor(101)))
/* After every AT_LOAD, which is where a file registers its fork handlers. */
#define AFTER_LOAD __attribute__((constructor(102)))

/*
 * The lock around all setting up. It nests. Its holder gets no signals and cannot be
 * cancelled, and unlocking restores errno. Nothing under it may call malloc() or wait for
 * another of the program's locks.
 *
 * fork() does not take it, since the holder of a lock that another fork handler wants may be
 * waiting for it. So what a child keeps must make sense after every single store.
 */
void kontend_setup_lock(void);
void kontend_setup_unlock(void);

/* Zeroed private memory if @fd is -1, else that part of the file, shared. NULL on failure. */
void *kontend_map(int fd, uint64_t offset, size_t bytes);
/* The start of a file as a string. Returns its length, or -1 with @text empty. */
ssize_t kontend_read_text(const char *path, char *text, size_t capacity);
/* Print the strings up to a NULL as one line on standard error. */
__attribute__((sentinel)) void kontend_warn(const char *first, ...);

/* What this time namespace adds to CLOCK_MONOTONIC. @offset_ns stays as it is if unknown. */
void kontend_read_time_offset(int64_t *offset_ns);

static inline uint64_t read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

#pragma GCC visibility pop

#endif
