/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for the applications' locks that the module sees. */
#ifndef NAMES_APP_LOCKS_H
#define NAMES_APP_LOCKS_H

#include "names/stacks.h"

struct app_locks;
struct kernel_layout;

/* A wait, a waiter or a row. */
struct seen_wait {
	const struct kontend_record *record; /* only its header is there */
	const struct kontend_key *key;
	uint64_t waited_ns; /* up to the record's time; not for a row */
};

struct app_locks *app_locks_new(struct capture *capture, const struct kernel_layout *layout,
				struct processes *processes);
void app_locks_free(struct app_locks *locks);
/* Drop the cached ids, which a reset of the dictionary has made void. */
void app_locks_forget_ids(struct app_locks *locks);
/* Later rows are of another reading of the tables than earlier ones. */
void app_locks_begin_batch(struct app_locks *locks);

uint32_t app_locks_name(struct app_locks *locks, const struct seen_wait *wait,
			const struct named_stack *stack);
/* The id that the lock of @site has by now. Later waits may have shown it to be another's too. */
uint32_t app_locks_settle(struct app_locks *locks, const struct capture_site *site);

#endif
