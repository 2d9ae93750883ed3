/* SPDX-License-Identifier: GPL-2.0-only */
/* The objects that were last waited for. One can be gone long before its waits are read. */
#ifndef KONTEND_DESCRIBE_OBJECT_STORE_H
#define KONTEND_DESCRIBE_OBJECT_STORE_H

#include <linux/kontend.h>

struct kontend_reading;
struct pid_namespace;

u64 kontend_object_store(struct kontend_reading *reading, unsigned long keep);
int kontend_object_get(struct kontend_object *out, struct pid_namespace *ns);
int kontend_object_get_file(struct kontend_file *out);

#endif
