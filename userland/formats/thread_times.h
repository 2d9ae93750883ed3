/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the threads' time went, for people and for scripts. */
#ifndef FORMATS_THREAD_TIMES_H
#define FORMATS_THREAD_TIMES_H

#include "analysis/summary.h"
#include "util/json.h"

/* "Thread time: 3.10 s running (31%), ...", for the caller to free; NULL if it is not known. */
char *thread_times_text(const struct summary *summary);
/* The next step if the threads mostly slept and no lock explains it; else NULL. */
const char *thread_times_hint(const struct summary *summary);
/* The member "thread_time", if it is known. */
void thread_times_json(struct json *json, const struct summary *summary);

#endif
