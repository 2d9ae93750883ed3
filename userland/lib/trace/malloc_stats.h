/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* malloc's statistics in the shared memory's header, once somebody wants them. */
#ifndef LIB_TRACE_MALLOC_STATS_H
#define LIB_TRACE_MALLOC_STATS_H

#include <stddef.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's own, whatever replaces malloc() */
void *__libc_malloc(size_t bytes) __attribute__((weak));

/* Start publishing malloc's statistics, if a reader asks and it is safe to create a thread. */
__attribute__((visibility("hidden"))) void kontend_malloc_poll(void);

#endif
