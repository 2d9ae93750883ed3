/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing a wait's holder from its lock's ledger, as the wait ends. This runs inside the guard. */
#ifndef KONTEND_BLAME_VERDICT_H
#define KONTEND_BLAME_VERDICT_H

#include "wait.h"

void kontend_verdict_give(struct kontend_wait *wait, u64 now);

#endif
