// SPDX-License-Identifier: GPL-2.0-only
#include "describe/unwind_rules.h"

#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/string.h>

#include "shared/lock_types.h"

struct kontend_rule_set kontend_rule_sets[1 << KONTEND_RULE_SET_BITS];
u64 kontend_rule_multiplier __ro_after_init;
u64 kontend_rule_generation __read_mostly;

/* Serialises the writers. Readers take no lock. */
static DEFINE_MUTEX(rules_mutex);

void __init kontend_unwind_rules_init(void)
{
	kontend_rule_multiplier = get_random_u64() | 1;
}

static bool is_valid(const struct kontend_unwind_rule *rule)
{
	u32 marks = (KONTEND_APPLICATION_TYPES & KONTEND_SLEEP_TYPES) | BIT(KONTEND_MARK_NONE) |
		    BIT(KONTEND_MARK_CONDITION);

	return rule->base <= KONTEND_BASE_FORGET && rule->frame_bytes <= KONTEND_MAX_FRAME_BYTES &&
	       rule->mark < BITS_PER_TYPE(marks) && (marks & BIT(rule->mark)) &&
	       !memchr_inv(rule->reserved, 0, sizeof(rule->reserved));
}

/* A full set gives up a rule at random, which is taught again if it is still needed. */
static struct kontend_rule_entry *choose_way(u64 key)
{
	struct kontend_rule_entry *ways = kontend_rule_ways(key);
	unsigned int way;

	for (way = 0; way < KONTEND_RULE_WAYS; way++) {
		if ((ways[way].check ^ ways[way].rule) == key)
			return &ways[way];
	}
	for (way = 0; way < KONTEND_RULE_WAYS; way++) {
		if (!ways[way].check)
			return &ways[way];
	}
	return &ways[get_random_u32() % KONTEND_RULE_WAYS];
}

static void add_rule(u64 layout, const struct kontend_unwind_rule *rule)
{
	u64 key = kontend_rule_key(layout, rule->address);
	struct kontend_rule_entry *entry = choose_way(key);
	const union kontend_packed_rule packed = {
		.base = rule->base,
		.mark = rule->mark,
		.frame_bytes = rule->frame_bytes,
		.return_offset = rule->return_offset,
		.fp_offset = rule->fp_offset,
	};

	if (rule->base != KONTEND_BASE_FORGET) {
		WRITE_ONCE(entry->rule, packed.word);
		WRITE_ONCE(entry->check, key ^ packed.word);
	} else if ((entry->check ^ entry->rule) == key) {
		WRITE_ONCE(entry->check, 0);
	}
}

int kontend_unwind_rules_teach(const struct kontend_teach *teach)
{
	unsigned int i;

	if (teach->nr_rules > ARRAY_SIZE(teach->rules))
		return -EINVAL;
	for (i = 0; i < teach->nr_rules; i++) {
		if (!is_valid(&teach->rules[i]))
			return -EINVAL;
	}
	mutex_lock(&rules_mutex);
	for (i = 0; i < teach->nr_rules; i++)
		add_rule(teach->layout, &teach->rules[i]);
	/* Pairs with the acquire in walk_own(). */
	smp_store_release(&kontend_rule_generation, kontend_rule_generation + 1);
	mutex_unlock(&rules_mutex);
	return 0;
}
