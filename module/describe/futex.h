/* SPDX-License-Identifier: GPL-2.0-only */
/* What a futex's operation, its value and the words around it say of a sleep. */
#ifndef KONTEND_DESCRIBE_FUTEX_H
#define KONTEND_DESCRIBE_FUTEX_H

#include <uapi/linux/futex.h>

#include "describe/sleep.h"

void kontend_futex_guess_type(struct kontend_sleep *sleep, u32 op);
void kontend_futex_describe(struct kontend_sleep *sleep);

/* Most idle threads wait like this, in glibc's condition variables and semaphores. */
static __always_inline bool kontend_futex_looks_idle(u32 op, u32 value)
{
	return !value && op == (FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME);
}

/* Set @sleep's call, which was a futex() with these arguments. Marks may yet correct the guess. */
static __always_inline void kontend_futex_guess(struct kontend_sleep *sleep, u64 address, u32 op,
						u32 value)
{
	sleep->call.futex = address;
	sleep->call.value = value;
	sleep->call.shared = !(op & FUTEX_PRIVATE_FLAG);
	sleep->call.by_marks = true;
	if (!kontend_futex_looks_idle(op, value))
		kontend_futex_guess_type(sleep, op);
}

#endif
