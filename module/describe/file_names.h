/* SPDX-License-Identifier: GPL-2.0-only */
/* The paths of the files whose locks were last waited for. A waiter may exit before it is read. */
#ifndef KONTEND_DESCRIBE_FILE_NAMES_H
#define KONTEND_DESCRIBE_FILE_NAMES_H

#include <linux/kontend.h>

struct file;

bool kontend_file_names_describe(struct kontend_key *key, const struct file *file);
int kontend_file_names_get(struct kontend_file *out);

#endif
