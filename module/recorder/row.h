/* SPDX-License-Identifier: GPL-2.0-only */
/* A table's row: the sums of the waits with one key and stack. */
#ifndef KONTEND_RECORDER_ROW_H
#define KONTEND_RECORDER_ROW_H

#include <linux/string.h>

#include "wait.h"

struct kontend_row {
	u64 count;
	u64 wait_ns;
	u64 min_ns;
	u64 max_ns;
	u64 spin_ns; /* not kept for types that only spin */
	u64 failed; /* or, among holds, the lower bounds */
	u64 earlier_ns; /* the part of @wait_ns that passed before the table was last cleared */
	u64 inherited; /* the weight of the row that this one replaced */
	struct kontend_key key;
	u64 object_id;
	struct kontend_blame blame; /* only with KONTEND_FLAG_BLAME */
	struct kontend_stack stack;
	u8 flags; /* for its record */
	u32 buckets[KONTEND_NR_BUCKETS];
	u64 frames[];
};

static __always_inline void kontend_row_add(struct kontend_row *row, u64 wait_ns,
					    unsigned int bucket)
{
	row->count++;
	row->wait_ns += wait_ns;
	row->buckets[bucket]++;
	if (unlikely(wait_ns < row->min_ns))
		row->min_ns = wait_ns;
	if (unlikely(wait_ns > row->max_ns))
		row->max_ns = wait_ns;
}

static __always_inline u64 kontend_row_spin_ns(const struct kontend_row *row)
{
	return kontend_type_spins(row->key.type) ? row->wait_ns : row->spin_ns;
}

static __always_inline u64 kontend_row_weight(const struct kontend_row *row)
{
	return row->inherited + row->wait_ns + row->count;
}

/* Returns how many buckets can be in use, and sets *@first to the first of them. */
static __always_inline unsigned int kontend_row_buckets(const struct kontend_row *row,
							unsigned int *first)
{
	*first = row->count ? kontend_bucket(row->min_ns) : 0;
	return row->count ? kontend_bucket(row->max_ns) - *first + 1 : 0;
}

static __always_inline void kontend_row_clear(struct kontend_row *row)
{
	unsigned int first, count = kontend_row_buckets(row, &first);

	memset(&row->buckets[first], 0, count * sizeof(row->buckets[0]));
	memset(row, 0, offsetof(struct kontend_row, key));
	row->min_ns = U64_MAX;
}

/*
 * Mix two words into @hash. They are XORed with the hash and the seed and then multiplied, and the
 * two halves of the 128-bit product are XORed together.
 */
static __always_inline u64 kontend_mix(u64 hash, u64 seed, u64 first, u64 second)
{
#ifdef CONFIG_X86_64
	u64 low = hash ^ first, high = seed ^ second;

	/* Compilers move the halves of a 128-bit integer about, and realign the stack for it. */
	asm("mulq %1" : "+a"(low), "+d"(high) : : "cc");
	return low ^ high;
#else
	__uint128_t product = (__uint128_t)(hash ^ first) * (seed ^ second);

	return (u64)product ^ (u64)(product >> 64);
#endif
}

static __always_inline u64 kontend_word_at(const void *address, unsigned int index)
{
	u64 word;

	__builtin_memcpy(&word, address + index * sizeof(word), sizeof(word));
	return word;
}

static __always_inline u64 kontend_mix_task(u64 hash, u64 seed, const struct kontend_task *task)
{
	BUILD_BUG_ON(sizeof(*task) != 4 * sizeof(u64));
	hash = kontend_mix(hash, seed, kontend_word_at(task, 0), kontend_word_at(task, 1));
	return kontend_mix(hash, seed, kontend_word_at(task, 2), kontend_word_at(task, 3));
}

/* Hash a stack and all of @key but its threads, with @lock as the lock's address. */
static __always_inline u64 kontend_hash_place(const u64 *seeds, const struct kontend_key *key,
					      u64 lock, u64 stack_hash)
{
	/* This word has the class's offset and kind, the type, the context and the holder's state. */
	u64 kinds = le64_to_cpu((__force __le64)kontend_word_at(key, 2));
	u64 hash = kontend_mix(seeds[0], seeds[1], lock, stack_hash);

	BUILD_BUG_ON(offsetof(typeof(*key), holder_state) != 3 * sizeof(u64) - 1);
	return kontend_mix(hash, seeds[1], key->class_id, kinds << 8);
}

#endif
