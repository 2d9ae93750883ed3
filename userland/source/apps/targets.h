/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The processes that a filter's pids and tids stand for. As in the kernel, a pid
 * includes its descendants, old and new. Any of them may set up its memory at any time.
 */
#ifndef SOURCE_APPS_TARGETS_H
#define SOURCE_APPS_TARGETS_H

#include "source/apps/discover.h"
#include "stages/filter.h"

enum target_kind {
	TARGET_PROCESS,
	TARGET_THREADS, /* only some of its threads are wanted */
};

struct target {
	uint32_t pid;
	uint32_t parent; /* the target among whose children it was found, or 0 */
	enum target_kind kind;
};

struct targets {
	struct target *items;
	size_t count;
	size_t capacity;
	bool overflowed;
};

void targets_init(struct targets *targets, const struct filter *filter);
void targets_add_command(struct targets *targets, uint32_t pid);
void targets_destroy(struct targets *targets);

/* NULL if @pid is none of them. */
const struct target *targets_find(const struct targets *targets, uint32_t pid);
/* Is @pid the process @ancestor, or was it found below that? */
bool targets_descends(const struct targets *targets, uint32_t pid, uint32_t ancestor);
/* Catch up with forks and exits, and call @found for all memory that is open, old or new. */
void targets_search(struct targets *targets, memory_found_fn found, void *data);
/* The same by search_mappings(), with its result for any of them. */
bool targets_search_mappings(const struct targets *targets, memory_found_fn found, void *data);

/* Say why the process of thread @tid shows no sign of being instrumented. */
void targets_explain_missing(uint32_t tid);

#endif
