/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How much a thread's stack leaves for a wait. A stack without a guard page seems to have room. */
#ifndef LIB_TRACE_STACK_ROOM_H
#define LIB_TRACE_STACK_ROOM_H

#include <stdbool.h>
#include <stddef.h>

/* For a struct app_wait and the unwinder. */
#define RECORD_STACK_BYTES 5120
/* For the totals alone, which may first have to set up the thread and the memory. */
#define TOTALS_STACK_BYTES 2048

/* Are there @bytes beyond the caller's frame? This leaves errno alone. */
bool kontend_stack_has(size_t bytes) __attribute__((visibility("hidden")));

#endif
