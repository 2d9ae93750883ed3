/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Locking and warning, in forms that are safe in a signal handler or an allocator. */
#ifndef LIB_TRACE_SYSTEM_H
#define LIB_TRACE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/clock.h"
#include "os/read_text.h"
#include "ring/ordering.h"

#pragma GCC visibility push(hidden)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define round_up(value, unit) (((value) + (unit)-1) / (unit) * (unit))

/* Data this far apart is not fetched together. */
#define CACHE_LINE_PAIR 128

/* For thread-local variables: any other model may call malloc() at a thread's first access. */
#define INITIAL_EXEC __attribute__((tls_model("initial-exec")))
/* These run before a statically linked program's own constructors, and after its destructors. */
#define AT_LOAD __attribute__((constructor(101)))
#define AT_EXIT __attribute__((destructor(101)))
/* This runs after every AT_LOAD, which is where a file registers its fork handlers. */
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

/* Print the strings up to a NULL as one line on standard error. */
__attribute__((sentinel)) void kontend_warn(const char *first, ...);

#pragma GCC visibility pop

#endif
