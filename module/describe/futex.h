/* SPDX-License-Identifier: GPL-2.0-only */
/* What a futex's operation, its value and the words around it say of a sleep. */
#ifndef KONTEND_DESCRIBE_FUTEX_H
#define KONTEND_DESCRIBE_FUTEX_H

#include "describe/sleep.h"

void kontend_futex_guess(struct kontend_sleep *sleep, u64 address, u32 op, u32 value);
void kontend_futex_describe(struct kontend_sleep *sleep);

#endif
