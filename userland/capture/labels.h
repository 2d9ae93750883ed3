/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The words that users see and type for a capture's numbers and entries. */
#ifndef CAPTURE_LABELS_H
#define CAPTURE_LABELS_H

#include "capture/capture.h"

#define LABEL_UNKNOWN "unknown"

/* Each gives LABEL_UNKNOWN for a number that it does not know. */
const char *lock_type_name(unsigned int type); /* "rwsem:W" */
const char *holder_state_name(unsigned int state); /* "running", "io", "lock-wait", "inferred" */
const char *context_name(unsigned int context); /* "task", "softirq", "hardirq", "nmi" */
const char *hook_name(unsigned int hook); /* "ftrace" */
const char *named_by_name(unsigned int named_by); /* "symbol" */

/* What rows can be grouped by. */
enum key {
	KEY_LOCK,
	KEY_ADDRESS,
	KEY_TYPE,
	KEY_CALLER,
	KEY_STACK,
	KEY_THREAD,
	KEY_PROCESS,
	KEY_CGROUP,
	KEY_CPU,
	KEY_HOLDER,
	KEY_NODE,
	NR_KEYS,
};

const char *key_name(enum key key);

/*
 * What @site, on @cpu, is called under @key; the caller frees it. Any bytes but NUL.
 * Threads, processes and holders read "name/id", a wait in an interrupt "[softirq]",
 * "[hardirq]" or "[nmi]", a lock held for reading "readers", and a stack its frames,
 * leaf first, with " <- " between them. Only KEY_ADDRESS gives a kernel address.
 */
char *key_label(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu);
/* A bare function name, else "object+0xoffset", else LABEL_UNKNOWN; the caller frees it. */
char *frame_label(const struct capture *capture, uint32_t frame);

/* Step through a comma-separated @list, whose items lose the spaces around them. */
bool next_list_item(const char **list, const char **item, size_t *length);
/*
 * Find the @length bytes at @word among @names, whatever their case. Returns its index,
 * or -EINVAL after a message that starts with @option and lists the names.
 */
int parse_choice(const char *option, const char *word, size_t length, const char *const *names,
		 size_t nr_names);
/* Add a list such as "mutex,rwsem:W" to @mask; "rwsem" means both. 0, or -EINVAL as above. */
int parse_lock_types(const char *option, const char *text, uint32_t *mask);

#endif
