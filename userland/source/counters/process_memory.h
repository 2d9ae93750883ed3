/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters of a process that are dear to read: its mappings, and its malloc statistics. */
#ifndef SOURCE_COUNTERS_PROCESS_MEMORY_H
#define SOURCE_COUNTERS_PROCESS_MEMORY_H

#include "source/counters/series.h"

#define MAX_FOLLOWED_PROCESSES 256

/* Starts zeroed. */
struct process_memory {
	struct followed_process *processes;
	size_t count;
	size_t capacity;
	bool warned_full;
	bool warned_denied;
	bool warned_locked;
};

void process_memory_destroy(struct process_memory *memory);

/* @absent is why no process will be sampled, or NULL. */
int process_memory_list(const struct sample_writer *writer, const char *absent);
/* Begin or end with a process, or learn its new name, as the module's @record tells. */
int process_memory_follow(struct process_memory *memory, const struct sample_writer *writer,
			  const struct kontend_sample_record *record);
int process_memory_sample(struct process_memory *memory, const struct sample_writer *writer);

#endif
