/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies of the module's records, kept in order until they can be named. */
#ifndef SOURCE_MODULE_BACKLOG_H
#define SOURCE_MODULE_BACKLOG_H

#include <kontend/kontend.h>
#include <stddef.h>

/* All zeroes is an empty one. */
struct backlog {
	char *bytes;
	size_t used;
	size_t capacity;
	size_t taken;
};

/* Make room at once, without touching its pages. */
void backlog_reserve(struct backlog *backlog, size_t bytes);
void backlog_add(struct backlog *backlog, const struct kontend_record *record);
/* The records since the previous call are one batch. */
void backlog_end_batch(struct backlog *backlog);
/* The next record, valid until the next call, or NULL once at the end of each batch. */
const struct kontend_record *backlog_next(struct backlog *backlog);
/* Pass on the next batch, until @callback returns something other than 0. */
int backlog_replay(struct backlog *backlog, kontend_record_fn callback, void *data);
void backlog_clear(struct backlog *backlog);

#endif
