// SPDX-License-Identifier: GPL-2.0-only
#include "describe/known_stacks.h"

#ifdef CONFIG_UNWINDER_ORC

#include <linux/sched/task_stack.h>

#include "describe/fingerprint.h"
#include "describe/frame_rule.h"

#define MAX_FRAMES 24
/* Learning takes several walks' time, so a stack gives way only after this many others in a row. */
#define MAX_MISSES 16

struct known_stack {
	unsigned long ip; /* of its origin; 0 if unused */
	unsigned long generation; /* of the rules */
	/* The origin lies at least @low bytes up the task's stack, and at most @spread more. */
	unsigned long low;
	unsigned long spread;
	u64 hash;
	unsigned int depth;
	unsigned int nr_frames;
	u8 flags;
	u8 misses;
	struct kontend_fingerprint print;
	u64 frames[MAX_FRAMES];
};

struct known_stacks {
	struct known_stack stacks[2 << KONTEND_KNOWN_STACK_BITS];
	struct kontend_trail trail; /* of the stack that is being learnt */
};

static struct known_stacks __percpu *known_stacks __read_mostly;

static __always_inline unsigned long offset_of(unsigned long address)
{
	return address - (unsigned long)task_stack_page(current);
}

/* A frame on the task's stack. @bp_at is where an inner frame saved its bp, if one has. */
struct frame {
	unsigned long ip, sp, bp, bp_at;
};

static unsigned long read_word(struct kontend_trail *trail, unsigned long address, bool is_fp)
{
	unsigned long word = READ_ONCE_NOCHECK(*(unsigned long *)address);

	kontend_trail_add(trail, address, word, is_fp);
	return word;
}

static bool step(struct kontend_trail *trail, struct frame *frame,
		 const struct kontend_frame_rule *rule)
{
	if (rule->kind == RULE_BP) {
		if (frame->bp_at)
			frame->bp = read_word(trail, frame->bp_at, true);
		else
			trail->used_fp = true;
		if (frame->bp < frame->sp || offset_of(frame->bp) >= THREAD_SIZE)
			return false;
		frame->sp = frame->bp;
	} else if (rule->kind != RULE_SP) {
		return false;
	}
	frame->sp += rule->bytes & ~RULE_UNUSUAL;
	if (offset_of(frame->sp) > THREAD_SIZE)
		return false;
	if (rule->bp_bytes)
		frame->bp_at = frame->sp - rule->bp_bytes;
	frame->ip = read_word(trail, frame->sp - sizeof(long), false);
	return true;
}

/*
 * Walk @wait's stack again, and note the words on its @trail. Returns false if it is of an unusual
 * kind. Entry code ends a stack only at its top, so such a stack is *@anchored there.
 */
static bool retrace(struct kontend_trail *trail, const struct kontend_wait *wait,
		    const struct kontend_origin *origin, bool *anchored)
{
	struct frame frame = { origin->ip, origin->sp, origin->bp };
	int lock_frames = origin->lock_frames;
	const struct kontend_frame_rule *rule;
	unsigned int count = 0;

	kontend_trail_begin(trail, frame.sp, frame.bp);
	do {
		rule = kontend_frame_cache_rule(frame.ip);
		if (!rule)
			return false;
		if (!count && (lock_frames-- > 0 || rule->lock_text))
			continue;
		if (frame.ip != wait->kernel_frames[count++])
			return false;
		if (count == wait->nr_kernel) {
			*anchored = rule->kind == RULE_REGS;
			return !*anchored || frame.sp + rule->bytes - RULE_UNUSUAL ==
						     (unsigned long)task_pt_regs(current);
		}
		/* This frame has a random size, and always the same caller. */
		if (count + 1 == wait->nr_kernel && kontend_frame_cache_is_system_call(frame.ip))
			return true;
	} while (step(trail, &frame, rule));
	return false;
}

static void learn(struct known_stack *known, const struct kontend_wait *wait,
		  const struct kontend_origin *origin, unsigned int depth)
{
	struct kontend_trail *trail = &raw_cpu_ptr(known_stacks)->trail;
	unsigned long generation = atomic_long_read(&kontend_frame_generation);
	bool anchored = false;

	if (!wait->nr_kernel || wait->nr_kernel > MAX_FRAMES ||
	    offset_of(origin->sp) >= THREAD_SIZE || !retrace(trail, wait, origin, &anchored))
		return;
	known->ip = kontend_fingerprint_take(&known->print, trail) ? origin->ip : 0;
	known->generation = generation;
	known->low = anchored ? offset_of(origin->sp) : 0;
	known->spread = anchored ? 0 : THREAD_SIZE - known->print.bytes;
	known->hash = wait->kernel_hash;
	known->depth = depth;
	known->nr_frames = wait->nr_kernel;
	known->flags = wait->record.header.flags;
	memcpy(known->frames, wait->kernel_frames, wait->nr_kernel * sizeof(u64));
}

static noinline void save_and_learn(struct kontend_wait *wait, const struct kontend_origin *origin,
				    struct known_stack *known, unsigned int depth)
{
	kontend_stack_save(wait, origin, depth);
	if (++known->misses < MAX_MISSES)
		return;
	known->misses = 0;
	learn(known, wait, origin, depth);
}

static noinline void copy_frames(struct kontend_wait *wait, const struct kontend_origin *origin,
				 const struct known_stack *known, unsigned int depth)
{
	memcpy(wait->kernel_frames, known->frames, known->nr_frames * sizeof(u64));
	wait->nr_kernel = known->nr_frames;
	wait->kernel_hash = known->hash;
	if (READ_ONCE(kontend_check_stacks))
		kontend_stack_check(wait, origin, depth);
}

void __kontend_stack_recall(struct kontend_wait *wait, const struct kontend_origin *origin,
			    unsigned long index, unsigned int depth)
{
	struct known_stack *known = &raw_cpu_ptr(known_stacks)->stacks[index];

	/* Or the compiler works out this address again for each member. */
	OPTIMIZER_HIDE_VAR(known);
	if (unlikely(known->ip != origin->ip || known->depth != depth ||
		     known->generation != atomic_long_read(&kontend_frame_generation) ||
		     offset_of(origin->sp - known->low) > known->spread ||
		     !kontend_fingerprint_matches(&known->print, origin->sp, origin->bp))) {
		save_and_learn(wait, origin, known, depth);
		return;
	}
	known->misses = 0;
	raw_cpu_inc(kontend_stacks_cached);
	wait->record.header.flags = known->flags;
	/* @wait often has these frames from its last use. */
	if (wait->kernel_hash != known->hash || unlikely(data_race(kontend_check_stacks)))
		copy_frames(wait, origin, known, depth);
}

int __init kontend_known_stacks_init(void)
{
	known_stacks = alloc_percpu(struct known_stacks);
	return known_stacks ? 0 : -ENOMEM;
}

void kontend_known_stacks_exit(void)
{
	free_percpu(known_stacks);
}

#endif
