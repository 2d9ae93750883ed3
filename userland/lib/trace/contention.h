/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The writing side of the process's own contention profile. It never waits. */
#ifndef LIB_TRACE_CONTENTION_H
#define LIB_TRACE_CONTENTION_H

#include <stdbool.h>
#include <stdint.h>

bool kontend_contention_running(void);
/* Call it only after kontend_contention_running() has returned true. */
void kontend_contention_add(const uint64_t *frames, uint32_t nr_frames, uint64_t wait_ns);

#endif
