/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the object that a lock is part of. None of these takes a lock. */
#ifndef KONTEND_DESCRIBE_CLASS_H
#define KONTEND_DESCRIBE_CLASS_H

#include <linux/kontend.h>

struct task_struct;

void kontend_class_describe(struct kontend_key *key, const struct task_struct *waiter);
void kontend_class_describe_remote(struct kontend_key *key, const struct task_struct *waiter);
void kontend_class_merge_instances(struct kontend_key *key);
int kontend_class_get_cache(struct kontend_cache *out);

#endif
