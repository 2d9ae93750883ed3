/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's one set of names. Names are only ever added, and without a lock. */
#ifndef KONTEND_ANNOTATE_NAMES_H
#define KONTEND_ANNOTATE_NAMES_H

#include <linux/kontend.h>

/* Ids are below this. */
#define KONTEND_NAME_IDS (1U << 17)

int kontend_names_alloc(void);
void kontend_names_free(void);
int kontend_names_read(struct kontend_read_list *request);

#endif
