/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's frame pointer unwinder checks each address against all text, and finds its stack
 * anew for each frame. These walks only keep within the stacks.
 */
#ifndef KONTEND_DESCRIBE_FRAME_POINTERS_H
#define KONTEND_DESCRIBE_FRAME_POINTERS_H

#include "wait.h"

bool kontend_frame_pointers_walk(struct kontend_wait *wait, const struct kontend_origin *origin,
				 unsigned int depth);

#ifdef KONTEND_X86_FRAME_POINTERS

#include <linux/percpu.h>
#include <linux/sched/task_stack.h>

#include "describe/frame_hash.h"
#include "describe/lock_text.h"

/* Entry code leaves the address of its registers as the frame pointer, with this bit. */
#define KONTEND_HAS_REGS 1UL
#define KONTEND_PLAIN_BITS 6

/* The hashes of stacks in which no BPF trampoline was found. */
DECLARE_PER_CPU(u64[1 << KONTEND_PLAIN_BITS], kontend_plain_stacks);

bool kontend_frame_pointers_check(const struct kontend_wait *wait, u64 __percpu *known);
bool kontend_frame_pointers_cross(struct kontend_wait *wait, const struct kontend_origin *origin,
				  unsigned int depth);

/* Only the unwinder can find the return addresses that a tracer has replaced. */
static __always_inline bool kontend_has_return_trampolines(void)
{
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	if (current->ret_stack && current->curr_ret_depth >= 0)
		return true;
#endif
#ifdef CONFIG_RETHOOK
	if (current->rethooks.first)
		return true;
#endif
	return false;
}

/* Looking for a trampoline reads the code of each frame that is in a module. */
static __always_inline bool kontend_stack_is_plain(const struct kontend_wait *wait)
{
	u64 __percpu *known = &kontend_plain_stacks[wait->kernel_hash >> (64 - KONTEND_PLAIN_BITS)];

	return likely(raw_cpu_read(*known) == wait->kernel_hash) ||
	       kontend_frame_pointers_check(wait, known);
}

/* An offset with none of these bits is that of a word of the stack, and not of entry code's. */
#define KONTEND_NOT_A_FRAME (~(THREAD_SIZE - sizeof(long)))

/* A walk that stays on the task's stack. The next frame is @offset bytes above its @base. */
struct kontend_task_walk {
	unsigned long ip, base, offset;
	u64 hash;
};

/* clang-format off */
/* Add the frame at @index, plus @bytes. */
#define KONTEND_ADD_FRAME(bytes)					\
	"	movq	%[ip], " #bytes "(%[last], %[index], 8)\n"	\
	"	addq	%[ip], %[hash]\n"				\
	"	imulq	%[multiplier], %[hash]\n"

/* Move to the caller, or else jump to @out. Only garbage points to the stack's last word. */
#define KONTEND_STEP_FRAME(out)						\
	"	testq	%[not_a_frame], %[offset]\n"			\
	"	jnz	" #out "\n"					\
	"9:	movq	8(%[base], %[offset]), %[ip]\n"			\
	_ASM_EXTABLE(9b, out)						\
	"	movq	(%[base], %[offset]), %[offset]\n"		\
	"	subq	%[base], %[offset]\n"
/* clang-format on */

/*
 * Add frames from @last + @index up to @last, while they lie on the task's stack. Returns the index
 * at which it stopped. This adds two at a time, in 9 instructions each where compilers take 18.
 */
static __always_inline long kontend_add_task_frames(struct kontend_task_walk *walk, u64 *last,
						    long index)
{
	/* clang-format off */
	asm("	btrq	$0, %[index]\n"
	    "	jnc	2f\n"
	    "	jmp	3f\n"
	    "4:	incq	%[index]\n"
	    "	jmp	5f\n"
	    "1:"	KONTEND_STEP_FRAME(5f)
	    "2:"	KONTEND_ADD_FRAME(0)
			KONTEND_STEP_FRAME(4b)
	    "3:"	KONTEND_ADD_FRAME(8)
	    "	addq	$2, %[index]\n"
	    "	jnz	1b\n"
	    "5:"
	    : [ip] "+&r"(walk->ip), [offset] "+&r"(walk->offset), [hash] "+&r"(walk->hash),
	      [index] "+&r"(index)
	    : [base] "r"(walk->base), [last] "r"(last), [not_a_frame] "e"(KONTEND_NOT_A_FRAME),
	      [multiplier] "m"(kontend_frame_multiplier)
	    : "cc", "memory");
	/* clang-format on */
	return index;
}

/* Give @wait the stack from @origin, if it is of a usual kind. Most are the task's alone. */
static __always_inline bool kontend_frame_cache_walk(struct kontend_wait *wait,
						     const struct kontend_origin *origin,
						     unsigned int depth)
{
	unsigned long base = (unsigned long)task_stack_page(current), bp;
	struct kontend_task_walk walk = { origin->ip, base, origin->bp - base };
	int lock_frames = origin->lock_frames;
	bool at_end;
	long index;

	if (unlikely(kontend_has_return_trampolines()))
		return false;
	while (lock_frames-- > 0 || kontend_is_lock_text(walk.ip)) {
		const unsigned long *frame = (const unsigned long *)(base + walk.offset);

		if (unlikely(walk.offset > THREAD_SIZE - 2 * sizeof(long) ||
			     (walk.offset & KONTEND_HAS_REGS) ||
			     READ_ONCE_NOCHECK(frame[0]) <= (unsigned long)frame))
			return kontend_frame_pointers_cross(wait, origin, depth);
		walk.ip = READ_ONCE_NOCHECK(frame[1]);
		walk.offset = READ_ONCE_NOCHECK(frame[0]) - base;
	}
	index = kontend_add_task_frames(&walk, wait->kernel_frames + depth, -(long)depth);
	bp = base + walk.offset;
	at_end = !bp || bp == (unsigned long)task_pt_regs(current) + KONTEND_HAS_REGS;
	if (!at_end && unlikely(index || (walk.offset & KONTEND_NOT_A_FRAME)))
		return kontend_frame_pointers_cross(wait, origin, depth);
	kontend_stack_set(wait, depth + index, walk.hash, !at_end);
	return kontend_stack_is_plain(wait);
}

#endif

#endif
