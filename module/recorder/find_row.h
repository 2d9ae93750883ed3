/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding a wait's row in a table, by a hash of what the recorder keeps of it. */
#ifndef KONTEND_RECORDER_FIND_ROW_H
#define KONTEND_RECORDER_FIND_ROW_H

#include "recorder/table.h"

u64 kontend_hash_kept(const struct kontend_table *table, const struct kontend_wait_format *format,
		      const struct kontend_wait *wait);

/*
 * A row's tag covers all that it keeps, and equal seeded 64-bit tags count as equal keys. A spin has
 * no holder when it begins, and @is_spin is a constant.
 */
static __always_inline u64 kontend_tag_wait(const struct kontend_table *table,
					    const struct kontend_wait_format *format,
					    const struct kontend_wait *wait, bool is_spin)
{
	const struct kontend_holder *holder = &wait->holder;
	const struct kontend_key *key = &wait->record.key;
	u64 hash, seed = table->seeds[1];

	if (unlikely(wait->nr_kernel > format->depth || wait->nr_user ||
		     (format->flags &
		      (KONTEND_CONFIG_MERGE_INSTANCES | KONTEND_CONFIG_MERGE_TASKS)))) {
		hash = kontend_hash_kept(table, format, wait);
	} else {
		hash = kontend_hash_place(table->seeds, key, key->lock,
					  wait->kernel_hash + wait->object_id);
		hash = kontend_mix_task(hash, seed, &key->waiter);
	}
	if (is_spin)
		return hash | 1;
	if (kontend_format_blames(format, wait)) {
		hash = kontend_mix(hash, seed, holder->stack_id + holder->state, holder->cause_id);
		hash = kontend_mix_task(hash, seed, &holder->task);
	} else if (key->holder_state && !(format->flags & KONTEND_CONFIG_MERGE_HOLDERS)) {
		hash = kontend_mix(hash, seed, key->holder_state, 0);
		hash = kontend_mix_task(hash, seed, &key->holder);
	}
	return hash | 1;
}

/* Find or add the row for @wait. It is valid until the next call, or the next read. */
static __always_inline struct kontend_row *
kontend_table_row(struct kontend_table *table, const struct kontend_wait_format *format,
		  const struct kontend_wait *wait, bool is_spin)
{
	u64 tag = kontend_tag_wait(table, format, wait, is_spin);
	struct kontend_row *row = kontend_table_find(table, tag);

	return likely(row) ? row : kontend_table_add_row(table, format, wait, tag);
}

#endif
