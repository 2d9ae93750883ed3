/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory of this folder, which exists for as long as any recorder with blame does. */
#ifndef KONTEND_BLAME_BLAME_H
#define KONTEND_BLAME_BLAME_H

#include <linux/types.h>

int kontend_blame_get(void);
void kontend_blame_put(void);
size_t kontend_blame_bytes(void);

#endif
