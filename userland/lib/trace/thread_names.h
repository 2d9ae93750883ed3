/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The table in which readers find the names of threads, also of those that have exited. */
#ifndef LIB_TRACE_THREAD_NAMES_H
#define LIB_TRACE_THREAD_NAMES_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Add the calling thread, under the setup lock. Returns its slot, or 0 if there is no room. */
uint32_t kontend_thread_name_add(uint32_t tid, uint64_t start_ns);
/* Store the calling thread's present name in its slot. */
void kontend_thread_name_update(uint32_t slot);
/* Let the slot of a thread that is gone be reused. Call it under the setup lock. */
void kontend_thread_name_release(uint32_t slot);

#pragma GCC visibility pop

#endif
