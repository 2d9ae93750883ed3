// SPDX-License-Identifier: GPL-2.0-only
#include "blame/turns.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "describe/frame_hash.h"

#define SLOT_BITS 11
/* A slot has this tag while it is written. Any other is odd. */
#define BUSY 2
/* These frames reach the code that wanted a runtime's lock. */
#define KIN_FRAMES 10U

static struct slot {
	u64 tag;
	struct kontend_turn turn;
	u64 released; /* the latest release of any kin that is hashed here */
} * slots __read_mostly;

/* Returns what @wait has in common with other waits for its lock, or 0 if a ledger is enough. */
u64 kontend_turn_kin(const struct kontend_wait *wait)
{
	const struct kontend_key *key = &wait->record.key;

	if (kontend_type_in(key->type, KONTEND_KERNEL_TYPES | BIT(KONTEND_LOCK_GIL)))
		return 0;
	if (kontend_type_in(key->type, KONTEND_RUNTIME_TYPES))
		return kontend_hash_frames(key->type, wait->user_frames,
					   min(wait->nr_user, KIN_FRAMES));
	if (key->class_kind == KONTEND_CLASS_SHARED)
		return PAGE_SIZE + offset_in_page(key->lock);
	return key->class_kind == KONTEND_CLASS_FILE ? key->lock : 0;
}

static u64 tag_of(const struct task_struct *task, u64 kin)
{
	return kontend_hash_frame(kin, (u64)task->pid << 32) | 1;
}

void kontend_turn_save(const struct task_struct *task, u64 kin, const struct kontend_turn *turn)
{
	u64 tag = tag_of(task, kin);
	struct slot *slot = &slots[hash_64(tag, SLOT_BITS)];

	/* Fully ordered; pairs with the second read of the tag in kontend_turn_find(). */
	if (xchg(&slot->tag, BUSY) == BUSY)
		return;
	slot->turn = *turn;
	/* Pairs with the acquire in kontend_turn_find(). */
	smp_store_release(&slot->tag, tag);
}

/* Copy the current task's latest turn at a lock of @kin, if that is still known. */
bool kontend_turn_find(u64 kin, struct kontend_turn *turn)
{
	u64 tag = tag_of(current, kin);
	const struct slot *slot = &slots[hash_64(tag, SLOT_BITS)];

	/* Pairs with the release in kontend_turn_save(). */
	if (smp_load_acquire(&slot->tag) != tag)
		return false;
	/* Another task may be taking the slot, which the check below detects. */
	data_race(*turn = slot->turn);
	/* The copy comes before this check, as in a seqcount's reader. */
	smp_rmb();
	return READ_ONCE(slot->tag) == tag;
}

/* A lock of @kin is released @now. Returns when one last was, or a later time. */
u64 kontend_turn_release(u64 kin, u64 now)
{
	return xchg_relaxed(&slots[hash_64(kin, SLOT_BITS)].released, now);
}

size_t kontend_turns_bytes(void)
{
	return PAGE_ALIGN(sizeof(*slots) << SLOT_BITS);
}

int kontend_turns_alloc(void)
{
	slots = vzalloc(kontend_turns_bytes());
	return slots ? 0 : -ENOMEM;
}

void kontend_turns_free(void)
{
	vfree(slots);
}
