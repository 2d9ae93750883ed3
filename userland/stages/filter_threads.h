/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a filter means for the threads' times, which are sums and cannot be filtered. */
#ifndef STAGES_FILTER_THREADS_H
#define STAGES_FILTER_THREADS_H

#include "stages/filter.h"

/*
 * The threads that @filter chooses, as "-p 412 -p 977 --cgroup /db", however they were typed.
 * NULL if it chooses all. The caller frees it.
 */
char *filter_threads_text(const struct filter *filter);
/* Does it leave out any of those threads' waits for locks, other than by their moment? */
bool filter_narrows_locks(const struct filter *filter);

#endif
