/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What threads have lately done, since a holder is often known only once it lets go. Interrupts are
 * off in those that take a task or a time, which is in ticks.
 */
#ifndef KONTEND_BLAME_HISTORY_H
#define KONTEND_BLAME_HISTORY_H

#include "wait.h"

void kontend_history_add_wait(const struct kontend_wait *wait, u64 end, u64 id);

bool kontend_history_was_queued(const struct kontend_wait *wait, u64 end);
void kontend_history_judge(struct kontend_holder *holder, u64 from, u64 now);
void kontend_history_pass_on(struct kontend_holder *holder);

size_t kontend_histories_bytes(void);
int kontend_histories_alloc(void);
void kontend_histories_free(void);

#endif
