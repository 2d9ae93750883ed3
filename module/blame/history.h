/* SPDX-License-Identifier: GPL-2.0-only */
/* What threads have lately done, since a holder is often known only once it lets go. */
#ifndef KONTEND_BLAME_HISTORY_H
#define KONTEND_BLAME_HISTORY_H

#include "wait.h"

void kontend_history_judge(struct kontend_holder *holder, u64 from, u64 now);

#endif
