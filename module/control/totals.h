/* SPDX-License-Identifier: GPL-2.0-only */
/* The totals: every wait since the module was loaded, by lock type. */
#ifndef KONTEND_CONTROL_TOTALS_H
#define KONTEND_CONTROL_TOTALS_H

#include <linux/types.h>

int kontend_totals_init(void);
void kontend_totals_exit(void);
bool kontend_totals_are_kept(void);

#endif
