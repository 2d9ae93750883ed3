/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The measured processes whose runtimes hide their locks. */
#ifndef SOURCE_MODULE_HIDDEN_LOCKS_H
#define SOURCE_MODULE_HIDDEN_LOCKS_H

#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct hidden_locks {
	struct hiding_process *processes;
	size_t count;
	size_t capacity;
	uint64_t checked_ns;
	unsigned int busy;
};

/* Process @pid has the CAPTURE_HIDDEN_* bits in @hidden. */
void hidden_locks_note(struct hidden_locks *locks, uint32_t pid, unsigned int hidden);
/* The bits of those that have used a CPU lately. */
unsigned int hidden_locks_of_busy(struct hidden_locks *locks);
void hidden_locks_destroy(struct hidden_locks *locks);

#endif
