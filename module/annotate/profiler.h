/* SPDX-License-Identifier: GPL-2.0-only */
/* The default profiler's memory. Both of these sleep. */
#ifndef KONTEND_ANNOTATE_PROFILER_H
#define KONTEND_ANNOTATE_PROFILER_H

int kontend_profiler_alloc_default(void);
void kontend_profiler_free_default(void);

#endif
