/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which callers at one address wait for one lock. Memory is used again, so it takes evidence:
 * their waits overlap, they are methods of one class, or one caller has rows in several readings,
 * and never without the other.
 */
#ifndef NAMES_HEAP_LOCKS_H
#define NAMES_HEAP_LOCKS_H

#include "util/intern.h"

struct heap_lock_key {
	uint64_t address;
	uint32_t pid;
	uint32_t type;
};

struct heap_sighting {
	uint64_t start_ns; /* a wait was open from here */
	uint64_t end_ns; /* to here; for a row, both are when it was read */
	uint32_t reading; /* for a row, a number for that reading of the tables; else 0 */
	uint32_t caller; /* any number but 0 */
	uint32_t class_name; /* a number for the class that @caller is a method of, or 0 */
	bool is_vague; /* the stack ends in the lock's own code, so @caller stands for any */
	bool is_static; /* the memory is never freed, so no evidence is needed */
};

/* All zeros is an empty table. */
struct heap_locks {
	struct intern table;
};

/* Take note of @sighting, and return the caller that its lock is named after. */
uint32_t heap_locks_see(struct heap_locks *locks, const struct heap_lock_key *key,
			const struct heap_sighting *sighting);
/* The caller that the lock of @caller is named after by now. */
uint32_t heap_locks_namesake(const struct heap_locks *locks, const struct heap_lock_key *key,
			     uint32_t caller);
void heap_locks_clear(struct heap_locks *locks);

#endif
