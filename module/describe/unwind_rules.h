/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The rules by which applications' stacks are walked. They come from user space, and the walk
 * trusts them with nothing but which of the application's own words to read.
 */
#ifndef KONTEND_DESCRIBE_UNWIND_RULES_H
#define KONTEND_DESCRIBE_UNWIND_RULES_H

#include <linux/cache.h>
#include <linux/kontend.h>
#include <linux/mm_types.h>

#define KONTEND_RULE_SET_BITS 12
#define KONTEND_RULE_WAYS 4

union kontend_packed_rule {
	struct {
		u64 base : 2;
		u64 mark : 6;
		u64 frame_bytes : 24;
		u64 return_offset : 16;
		u64 fp_offset : 16;
	};
	u64 word;
};

/* The check is the key XORed with the rule, so a reader that finds half a new entry misses. */
struct kontend_rule_entry {
	u64 check;
	u64 rule;
};

struct kontend_rule_set {
	struct kontend_rule_entry ways[KONTEND_RULE_WAYS];
} ____cacheline_aligned;

extern struct kontend_rule_set kontend_rule_sets[1 << KONTEND_RULE_SET_BITS];
extern u64 kontend_rule_multiplier;
/* This changes after any rule has. */
extern u64 kontend_rule_generation;

void kontend_unwind_rules_init(void);
int kontend_unwind_rules_teach(const struct kontend_teach *teach);

/* Forking keeps all that this reads, and executing a program changes it. */
static __always_inline u64 kontend_layout_of(const struct mm_struct *mm)
{
	u64 hash = (unsigned long)rcu_access_pointer(mm->exe_file) * kontend_rule_multiplier;

	hash = (rol64(hash, 32) + mm->end_code) * kontend_rule_multiplier;
	return (rol64(hash, 32) + mm->start_stack) * kontend_rule_multiplier;
}

/* No two addresses of one layout have the same key. */
static __always_inline u64 kontend_rule_key(u64 layout, u64 address)
{
	return (layout + address) * kontend_rule_multiplier;
}

static __always_inline struct kontend_rule_entry *kontend_rule_ways(u64 key)
{
	return (kontend_rule_sets + (key >> (64 - KONTEND_RULE_SET_BITS)))->ways;
}

static __always_inline bool kontend_unwind_rules_find(u64 layout, u64 address,
						      union kontend_packed_rule *rule)
{
	u64 key = kontend_rule_key(layout, address);
	const struct kontend_rule_entry *ways = kontend_rule_ways(key);
	unsigned int way;

	for (way = 0; way < KONTEND_RULE_WAYS; way++) {
		rule->word = READ_ONCE(ways[way].rule);
		if (likely((READ_ONCE(ways[way].check) ^ rule->word) == key))
			return true;
	}
	return false;
}

#endif
