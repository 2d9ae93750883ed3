/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The totals: every wait since the module was loaded, by lock type. In a module that stays only
 * because it cannot be unloaded, they rest until it is next used.
 */
#ifndef KONTEND_CONTROL_TOTALS_H
#define KONTEND_CONTROL_TOTALS_H

#include <linux/types.h>

int kontend_totals_wake(void);
bool kontend_totals_rest(bool (*in_use)(void));
void kontend_totals_exit(void);
bool kontend_totals_are_kept(void);

#endif
