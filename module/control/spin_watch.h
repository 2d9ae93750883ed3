/* SPDX-License-Identifier: GPL-2.0-only */
/* Deciding which locks' releases are watched, while any recorder blames. All of these sleep. */
#ifndef KONTEND_CONTROL_SPIN_WATCH_H
#define KONTEND_CONTROL_SPIN_WATCH_H

#include <linux/kontend.h>

void kontend_spin_watch_get(struct kontend_spin_watch *mark);
void kontend_spin_watch_put(void);
void kontend_spin_watch_account(struct kontend_spin_watch *sum, struct kontend_spin_watch *mark);

#endif
