/* SPDX-License-Identifier: GPL-2.0-only */
/* The resident recorder's last events on the console, when the kernel oopses or panics. */
#ifndef KONTEND_ANNOTATE_OOPS_H
#define KONTEND_ANNOTATE_OOPS_H

#include <linux/types.h>

extern bool kontend_dump_on_oops;

int kontend_oops_init(void);
void kontend_oops_exit(void);

#endif
