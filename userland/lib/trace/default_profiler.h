/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The default profiler, whose intervals are in the rings and whose counters are shared. */
#ifndef LIB_TRACE_DEFAULT_PROFILER_H
#define LIB_TRACE_DEFAULT_PROFILER_H

#include "lib/trace/profiler_data.h"

#pragma GCC visibility push(hidden)

void kontend_default_change(uint32_t name, int64_t amount, bool add);
int64_t kontend_default_counter(uint32_t name);
void kontend_default_reset(uint64_t base_ns);
uint64_t kontend_default_base_ns(void);
uint64_t kontend_default_dropped(void);
/* Fill @copy, which is empty. Returns 0 or -ENOMEM. */
int kontend_default_copy(struct kontend_profiler *copy);

#pragma GCC visibility pop

#endif
