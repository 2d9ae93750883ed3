/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The store keeps the records that blames refer to, for all recorders, while it has room. An id is
 * a hash of its record, so one that was pushed out is back the next time that it is needed.
 */
#ifndef KONTEND_BLAME_STORE_H
#define KONTEND_BLAME_STORE_H

#include <linux/kontend.h>

struct kontend_record *kontend_store_begin(u64 id);
struct kontend_record *kontend_store_begin_spare(u64 id);
u64 kontend_store_keep(u64 id);
void kontend_store_commit(struct kontend_record *record, u64 id);

size_t kontend_store_bytes(void);
int kontend_store_alloc(void);
void kontend_store_free(void);
int kontend_store_read(struct kontend_stored *out);

/* Turn a hash into an id. */
static __always_inline u64 kontend_store_id(u64 hash)
{
	return hash | 1;
}

#endif
