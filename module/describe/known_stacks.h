/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A sleeping lock is mostly taken, and let go, with the same kernel stack as the time before. So on
 * ORC kernels each CPU keeps the fingerprints of a few stacks, which are cheaper than their rules.
 */
#ifndef KONTEND_DESCRIBE_KNOWN_STACKS_H
#define KONTEND_DESCRIBE_KNOWN_STACKS_H

#include <linux/hash.h>

#include "describe/stack.h"

/* Waiters and holders each have this many bits' worth of known stacks. */
#define KONTEND_KNOWN_STACK_BITS 4

/* Locks with one hint are likely to be used by the same code. */
static __always_inline u32 kontend_stack_hint(const struct kontend_key *key)
{
	return key->class_kind ? key->class_offset : key->lock;
}

#ifdef CONFIG_UNWINDER_ORC

int kontend_known_stacks_init(void);
void kontend_known_stacks_exit(void);
void __kontend_stack_recall(struct kontend_wait *wait, const struct kontend_origin *origin,
			    unsigned long index, unsigned int depth);

/* Do as kontend_stack_save(), for a lock with this @hint. */
static __always_inline void kontend_stack_recall(struct kontend_wait *wait,
						 const struct kontend_origin *origin, u32 hint,
						 bool is_holder, unsigned int depth)
{
	unsigned int index = hash_32(origin->ip + hint, KONTEND_KNOWN_STACK_BITS);

	__kontend_stack_recall(wait, origin, index + (is_holder << KONTEND_KNOWN_STACK_BITS),
			       depth);
}

#else

static inline int kontend_known_stacks_init(void)
{
	return 0;
}

static inline void kontend_known_stacks_exit(void)
{
}

static __always_inline void kontend_stack_recall(struct kontend_wait *wait,
						 const struct kontend_origin *origin, u32 hint,
						 bool is_holder, unsigned int depth)
{
	kontend_stack_save(wait, origin, depth);
}

#endif

#endif
