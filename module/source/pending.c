// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "source/pending.h"

#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/moduleparam.h>
#include <linux/vmalloc.h>

#define MAX_PROBES 64
#define MAX_SLOTS (1U << 20)

/* Set in the owner of a slot while another of that task's waits is nested in it. */
#define ENCLOSING 1UL

static unsigned int max_waiters = 8192;
module_param(max_waiters, uint, 0444);
MODULE_PARM_DESC(max_waiters, "Sleeping waits that can be timed at once, about 1.2 KiB each");

struct kontend_claim *kontend_claims __read_mostly;
unsigned int kontend_claim_bits __read_mostly;
static struct kontend_wait *waits __read_mostly;

int __init kontend_pending_init(void)
{
	if (max_waiters < 2 || max_waiters > MAX_SLOTS) {
		pr_err("max_waiters=%u: choose from 2 to %u\n", max_waiters, MAX_SLOTS);
		return -EINVAL;
	}
	kontend_claim_bits = order_base_2(max_waiters);
	return 0;
}

unsigned int kontend_pending_slots(void)
{
	return BIT(kontend_claim_bits);
}

int kontend_pending_alloc(void)
{
	kontend_claims = vzalloc(sizeof(*kontend_claims) << kontend_claim_bits);
	waits = vzalloc(sizeof(*waits) << kontend_claim_bits);
	if (!kontend_claims || !waits) {
		kontend_pending_free();
		return -ENOMEM;
	}
	return 0;
}

void kontend_pending_free(void)
{
	vfree(waits);
	vfree(kontend_claims);
}

static unsigned int probe(unsigned int home, unsigned int step)
{
	return (home + step) & (BIT(kontend_claim_bits) - 1);
}

struct kontend_wait *kontend_pending_search(const struct task_struct *task, unsigned int home)
{
	unsigned int step;

	for (step = 0; step < MAX_PROBES; step++) {
		if (READ_ONCE(kontend_claims[probe(home, step)].owner) == (unsigned long)task)
			return &waits[probe(home, step)];
	}
	return NULL;
}

/* A slot for the current @task, inside @outer if that is not NULL. NULL if there is no room. */
struct kontend_wait *kontend_pending_push(const struct task_struct *task,
					  struct kontend_wait *outer)
{
	unsigned int home = hash_ptr(task, kontend_claim_bits);
	unsigned int step;

	for (step = 0; step < MAX_PROBES; step++) {
		unsigned int slot = probe(home, step);

		/* Fully ordered; pairs with the release in kontend_pending_pop(). */
		if (READ_ONCE(kontend_claims[slot].owner) ||
		    cmpxchg(&kontend_claims[slot].owner, 0, (unsigned long)task))
			continue;
		atomic_inc(&kontend_claims[home].homed);
		if (outer)
			WRITE_ONCE(kontend_claims[outer - waits].owner,
				   (unsigned long)task | ENCLOSING);
		waits[slot].outer = outer;
		return &waits[slot];
	}
	return NULL;
}

void kontend_pending_pop(struct kontend_wait *wait)
{
	if (wait->outer)
		WRITE_ONCE(kontend_claims[wait->outer - waits].owner, (unsigned long)wait->task);
	atomic_dec(&kontend_claims[hash_ptr(wait->task, kontend_claim_bits)].homed);
	/* We are done with the slot; pairs with the cmpxchg() of whoever claims it next. */
	smp_store_release(&kontend_claims[wait - waits].owner, 0);
}

/* For scans: the slot, if it holds some task's innermost wait just now. */
const struct kontend_wait *kontend_pending_at(unsigned int slot)
{
	unsigned long owner = READ_ONCE(kontend_claims[slot].owner);

	return owner && !(owner & ENCLOSING) ? &waits[slot] : NULL;
}
