// SPDX-License-Identifier: GPL-2.0-only
#include "blame/chain.h"

#include "blame/history.h"
#include "blame/store.h"
#include "describe/frame_hash.h"
#include "describe/holder.h"
#include "describe/object.h"
#include "describe/stack.h"
#include "describe/user_stack.h"
#include "timing/pairing.h"

/*
 * Of shorter waits, a CPU stores one each time that they add up to the first of these. It goes by
 * the second for a while after a holder has itself been waiting.
 */
#define SAMPLE_NS (500 * NSEC_PER_USEC)
#define NEEDED_SAMPLE_NS (50 * NSEC_PER_USEC)
#define NEEDED_FOR HZ
/* Less of a wait for a CPU is part of any hand-over. */
#define MIN_QUEUED_NS NSEC_PER_MSEC
#define MAX_FRAMES                                                           \
	((KONTEND_STORED_BYTES - sizeof(struct kontend_kernel_wait_record) - \
	  sizeof(struct kontend_blame)) /                                    \
	 sizeof(u64))
#define MAX_KERNEL_FRAMES 28U

DEFINE_PER_CPU(s64, kontend_chain_allowance);
static DEFINE_PER_CPU(unsigned long, needed_at); /* in jiffies */

/* The current task has let go of a lock, and had mostly waited for another. */
void kontend_chain_is_needed(void)
{
	if (jiffies - raw_cpu_read(needed_at) > NEEDED_FOR)
		raw_cpu_write(kontend_chain_allowance, 0);
	raw_cpu_write(needed_at, jiffies);
}

/* Save what cannot be found at the end of a traced @wait, which no recorder wants. */
void kontend_chain_describe(struct kontend_wait *wait, const struct kontend_origin *origin)
{
	kontend_holder_describe(&wait->record.key, wait->record.key.type);
	kontend_stack_save(wait, origin,
			   clamp(READ_ONCE(kontend_needs.depth), 1U, MAX_KERNEL_FRAMES));
}

static void describe_rest(struct kontend_wait *wait)
{
	/* A wait that is older than the recorders has another's key. */
	if (!wait->nr_kernel) {
		kontend_stack_set(wait, 0, 0, false);
		if (!wait->holder.stack_id)
			wait->holder = (struct kontend_holder){};
	}
	if (READ_ONCE(kontend_needs.user_stacks))
		kontend_user_stack_save(wait, READ_ONCE(kontend_needs.user_depth));
	kontend_task_describe(&wait->record.key.waiter, wait->task);
	wait->object_id = kontend_object_describe(&wait->record.key, wait->task);
}

static u64 id_of(const struct kontend_wait *wait)
{
	const struct kontend_holder *holder = &wait->holder;
	const struct kontend_key *key = &wait->record.key;
	u64 id = kontend_hash_frames(wait->kernel_hash, wait->user_frames, wait->nr_user);

	id = kontend_hash_frame(id, key->lock);
	id = kontend_hash_frame(id, key->class_id + wait->object_id);
	id = kontend_hash_frame(id, (u64)key->class_offset << 16 | key->type << 8 | holder->state);
	id = kontend_hash_frame(id, (u64)key->waiter.tid << 24 ^ holder->task.tid);
	id = kontend_hash_frame(id, holder->stack_id);
	return kontend_store_id(kontend_hash_frame(id, holder->cause_id));
}

static noinline void fill(struct kontend_kernel_wait_record *record,
			  const struct kontend_wait *wait)
{
	struct kontend_stack stack = { .offset = sizeof(*record),
				       .nr_kernel = min(wait->nr_kernel, MAX_KERNEL_FRAMES) };
	u8 flags = wait->record.header.flags | KONTEND_FLAG_BLAME;
	size_t blame_offset;

	stack.nr_user = min_t(unsigned int, wait->nr_user, MAX_FRAMES - stack.nr_kernel);
	if (stack.nr_kernel < wait->nr_kernel)
		flags |= KONTEND_FLAG_KERNEL_CUT;
	if (stack.nr_user < wait->nr_user)
		flags |= KONTEND_FLAG_USER_CUT;
	blame_offset = sizeof(*record) + kontend_stack_bytes(stack);

	record->object_id = wait->object_id;
	record->wait = (struct kontend_wait_record){
		.header.type = KONTEND_RECORD_WAIT,
		.header.size = blame_offset + sizeof(struct kontend_blame),
		.header.flags = flags,
		.key = wait->record.key,
		.stack = stack,
	};
	kontend_copy_frames((u64 *)(record + 1), wait, stack);
	kontend_format_holder(&record->wait.key, (void *)record + blame_offset, &wait->holder);
}

static void save(struct kontend_wait *wait, u64 end)
{
	struct kontend_record *record;
	u64 id;

	if (!wait->recorders && wait->totals_index != KONTEND_TOTALS_DISCARD)
		describe_rest(wait);
	id = id_of(wait);
	record = kontend_store_begin_spare(id);
	if (record) {
		fill((void *)record, wait);
		kontend_store_commit(record, id);
	}
	kontend_history_add_wait(wait, end, id);
}

/* No holder is to blame for a waiter that it had woken, and that other threads kept off the CPU. */
static void acquit_if_queued(struct kontend_wait *wait, u64 end)
{
	if (kontend_clock_to_ns(kontend_clock_sub(end, wait->start)) >= MIN_QUEUED_NS &&
	    !wait->record.result && kontend_history_was_queued(wait, end))
		wait->holder = (struct kontend_holder){ .state = KONTEND_HOLDER_NOBODY };
}

void __kontend_chain_add(struct kontend_wait *wait, u64 end)
{
	bool is_needed = jiffies - raw_cpu_read(needed_at) <= NEEDED_FOR;

	raw_cpu_write(kontend_chain_allowance,
		      kontend_clock_from_ns(is_needed ? NEEDED_SAMPLE_NS : SAMPLE_NS));
	if (wait->record.key.type == KONTEND_LOCK_SLEEP || !wait->task || !kontend_demand() ||
	    !kontend_dispatch_blamers())
		return;
	acquit_if_queued(wait, end);
	save(wait, end);
}
