/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows instrumented modules as they come and go. Until the first, they cost no memory. */
#ifndef KONTEND_ANNOTATE_MODULES_H
#define KONTEND_ANNOTATE_MODULES_H

int kontend_modules_init(void);
void kontend_modules_exit(void);

#endif
