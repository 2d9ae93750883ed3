/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A sleeper's kernel stack holds what it waits for, mostly as a wait queue entry. Searching there
 * needs no hook at the wait's start, so it also works for a wait that is older than the module.
 */
#ifndef KONTEND_DESCRIBE_SLEEP_STACK_H
#define KONTEND_DESCRIBE_SLEEP_STACK_H

#include <linux/module.h>
#include <linux/percpu-rwsem.h>
#include <linux/sizes.h>
#include <linux/wait.h>

#include "describe/sleep.h"

/* The entry is within this many words above the frame that called schedule(). */
#define KONTEND_SEARCH_WORDS (IS_ENABLED(CONFIG_KASAN) ? 256 : 56)
/* The scheduler's own frames, or a hook's, are within this many. */
#define KONTEND_INNER_WORDS (IS_ENABLED(CONFIG_KASAN) ? 512 : 128)

const unsigned long *kontend_sleep_stack_range(const struct task_struct *task,
					       const unsigned long **end);
unsigned long kontend_sleep_stack_lock(const struct task_struct *task, unsigned int type);
const struct wait_queue_entry *kontend_sleep_stack_entry(const struct kontend_sleep *sleep,
							 struct wait_queue_entry *copy);
struct wait_queue_head *kontend_sleep_stack_head(struct wait_queue_entry *copy);
struct wait_queue_head *kontend_sleep_stack_queue(const struct kontend_sleep *sleep);
struct percpu_rw_semaphore *kontend_sleep_stack_percpu_rwsem(const struct kontend_sleep *sleep);

/* The kernel's image and all modules lie within 2 GiB of each other. */
static inline bool kontend_is_in_image(unsigned long address)
{
	return abs((long)(address - (unsigned long)THIS_MODULE)) < SZ_2G;
}

#endif
