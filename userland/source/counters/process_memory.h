/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters of a process that are dear to read: its mappings, and its malloc statistics. */
#ifndef SOURCE_COUNTERS_PROCESS_MEMORY_H
#define SOURCE_COUNTERS_PROCESS_MEMORY_H

#include "source/counters/series.h"

#define EXPENSIVE_MAX_PROCESSES 256

/* Starts zeroed. */
struct expensive {
	struct expensive_process *processes;
	size_t count;
	size_t capacity;
	bool warned_full;
	bool warned_denied;
};

void expensive_destroy(struct expensive *expensive);

/* @absent is why no process will be sampled, or NULL. */
int expensive_list(const struct outlet *outlet, const char *absent);
/* Begin or end with a process, or learn its new name, as the module's @record tells. */
int expensive_follow(struct expensive *expensive, const struct outlet *outlet,
		     const struct kontend_sample_record *record);
int expensive_sample(struct expensive *expensive, const struct outlet *outlet);

#endif
