/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The table in which readers find the names of threads, also of those that have exited. */
#ifndef LIB_TRACE_ROSTER_H
#define LIB_TRACE_ROSTER_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Enter the calling thread, under the setup lock. Returns its place, or 0 if there is no room. */
uint32_t kontend_roster_join(uint32_t tid, uint64_t start_ns);
/* Note the calling thread's present name. */
void kontend_roster_rename(uint32_t place);
/* Under the setup lock, once the thread is gone. */
void kontend_roster_leave(uint32_t place);

#pragma GCC visibility pop

#endif
