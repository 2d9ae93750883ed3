/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread that waits for one lock may be holding another. So its wait goes in the store, where the
 * blame for that other lock can refer to it. These run inside the guard, while a recorder blames.
 */
#ifndef KONTEND_BLAME_CHAIN_H
#define KONTEND_BLAME_CHAIN_H

#include "wait.h"

void kontend_chain_describe(struct kontend_wait *wait, const struct kontend_origin *origin);
void kontend_chain_add(struct kontend_wait *wait, u64 end);

#endif
