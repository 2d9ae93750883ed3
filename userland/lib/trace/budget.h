/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * By default, the shim and the library together add at most 16 MiB to a process, and 32 KiB for
 * each thread. A thread's own share pays for its state, its first ring, its open wait, its totals
 * and one timer. Everything else that grows with the threads comes out of a pool.
 *
 * The shim and the library each have a pool, the overflow rings and up to 1 MiB of threads' names.
 */
#ifndef LIB_TRACE_BUDGET_H
#define LIB_TRACE_BUDGET_H

#include "lib/trace/system.h"

#pragma GCC visibility push(hidden)

#define FIRST_RING_BYTES (8U << 10)
#define POOL_BYTES (4U << 20)
#define NR_OVERFLOW_RINGS 4
#define OVERFLOW_RING_BYTES (512U << 10)

/* Both are called under the setup lock. */

/* Take @bytes from the pool, if it has them. */
bool kontend_budget_take(size_t bytes);
/* Take enough for the ring that follows a full one of @bytes. Returns its size, or 0. */
uint32_t kontend_budget_next_ring(uint32_t bytes);

#pragma GCC visibility pop

#endif
