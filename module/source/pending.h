/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where sleeping waits live while open, since they can end on another CPU. Only a
 * task itself, or an interrupt on top of it, writes to its slots.
 */
#ifndef KONTEND_SOURCE_PENDING_H
#define KONTEND_SOURCE_PENDING_H

#include "wait.h"

int kontend_pending_alloc(void);
void kontend_pending_free(void);
unsigned int kontend_pending_slots(void);

struct kontend_wait *kontend_pending_find(const struct task_struct *task);
struct kontend_wait *kontend_pending_push(const struct task_struct *task,
					  struct kontend_wait *outer);
void kontend_pending_pop(struct kontend_wait *wait);
const struct kontend_wait *kontend_pending_at(unsigned int slot);

#endif
