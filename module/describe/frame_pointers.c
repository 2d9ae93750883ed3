// SPDX-License-Identifier: GPL-2.0-only
#include "describe/frame_pointers.h"

#ifdef KONTEND_X86_FRAME_POINTERS

#include <asm/unwind.h>

#include "describe/trampolines.h"

DEFINE_PER_CPU(u64[1 << KONTEND_PLAIN_BITS], kontend_plain_stacks);
/* This is 0 until the CPU has had a wait there. */
static DEFINE_PER_CPU(unsigned long, irq_stack_end);

struct walk {
	unsigned long ip, bp;
	unsigned long low, end; /* the next frame lies between these */
};

enum step {
	STEPPED,
	AT_END,
	LOST
};

static __always_inline unsigned long task_stack_end(void)
{
	return (unsigned long)task_stack_page(current) + THREAD_SIZE;
}

static __always_inline bool is_within(unsigned long address, unsigned long end, size_t size)
{
	return end - address - 1 < size;
}

/* Are the @bytes at @address further up this stack, or on one that this has interrupted? */
static __always_inline bool reach(struct walk *walk, unsigned long address, size_t bytes)
{
	unsigned long irq_end = raw_cpu_read(irq_stack_end);

	if (likely(address >= walk->low && address <= walk->end - bytes))
		return true;
	if (walk->end == task_stack_end())
		return false;
	if (is_within(address, task_stack_end(), THREAD_SIZE))
		walk->end = task_stack_end();
	else if (irq_end && walk->end != irq_end && is_within(address, irq_end, IRQ_STACK_SIZE))
		walk->end = irq_end;
	else
		return false;
	return address <= walk->end - bytes;
}

static __always_inline enum step step_over_entry(struct walk *walk)
{
	struct pt_regs *regs = (struct pt_regs *)(walk->bp - KONTEND_HAS_REGS);

	if (!reach(walk, (unsigned long)regs, sizeof(*regs)))
		return LOST;
	if (regs == task_pt_regs(current) || user_mode(regs))
		return AT_END;
	walk->low = (unsigned long)(regs + 1);
	walk->ip = READ_ONCE_NOCHECK(regs->ip);
	walk->bp = READ_ONCE_NOCHECK(regs->bp);
	return STEPPED;
}

static __always_inline enum step step(struct walk *walk)
{
	const unsigned long *frame = (const unsigned long *)walk->bp;

	if (unlikely(walk->bp & KONTEND_HAS_REGS))
		return step_over_entry(walk);
	/* A system call clears the register. */
	if (unlikely(!reach(walk, walk->bp, 2 * sizeof(*frame))))
		return frame ? LOST : AT_END;
	walk->low = (unsigned long)(frame + 2);
	walk->bp = READ_ONCE_NOCHECK(frame[0]);
	walk->ip = READ_ONCE_NOCHECK(frame[1]);
	return STEPPED;
}

bool kontend_frame_pointers_check(const struct kontend_wait *wait, u64 __percpu *known)
{
	if (kontend_has_trampoline(wait->kernel_frames, wait->nr_kernel))
		return false;
	raw_cpu_write(*known, wait->kernel_hash);
	return true;
}

/* A trampoline's frame has the return address of its function's caller above its own. */
static enum step skip_trampolines(struct walk *walk)
{
	for (;;) {
		const unsigned long *frame = (const unsigned long *)walk->bp;
		unsigned int added;

		if (!kontend_trampoline_frames(walk->ip, 0))
			return STEPPED;
		if (!reach(walk, walk->bp, 3 * sizeof(*frame)))
			return LOST;
		added = kontend_trampoline_frames(walk->ip, READ_ONCE_NOCHECK(frame[1]));
		walk->low = (unsigned long)(frame + added + 1);
		walk->bp = READ_ONCE_NOCHECK(frame[0]);
		walk->ip = READ_ONCE_NOCHECK(frame[added]);
	}
}

static __always_inline enum step step_to_caller(struct walk *walk, bool skips_trampolines)
{
	enum step result = step(walk);

	return skips_trampolines && result == STEPPED ? skip_trampolines(walk) : result;
}

/* Give @wait the frames of @walk, but for the leading lock frames. Returns how the walk ended. */
static __always_inline enum step add_frames(struct kontend_wait *wait, struct walk *walk,
					    int lock_frames, unsigned int depth,
					    bool skips_trampolines)
{
	enum step result = skips_trampolines ? skip_trampolines(walk) : STEPPED;
	u64 *next = wait->kernel_frames, *last = next + depth, hash = 0;

	while (result == STEPPED && (lock_frames-- > 0 || kontend_is_lock_text(walk->ip)))
		result = step_to_caller(walk, skips_trampolines);
	while (likely(result == STEPPED && next < last)) {
		*next++ = walk->ip;
		hash = kontend_hash_frame(hash, walk->ip);
		result = step_to_caller(walk, skips_trampolines);
	}
	kontend_stack_set(wait, next - wait->kernel_frames, hash, result != AT_END);
	return result;
}

/* The stack may lead through interrupts, and must be one that this CPU has had a wait on. */
bool kontend_frame_pointers_cross(struct kontend_wait *wait, const struct kontend_origin *origin,
				  unsigned int depth)
{
	struct walk walk = { origin->ip, origin->bp, origin->sp, task_stack_end() };

	if (!is_within(walk.low, walk.end, THREAD_SIZE)) {
		walk.end = raw_cpu_read(irq_stack_end);
		if (unlikely(!walk.end || !is_within(walk.low, walk.end, IRQ_STACK_SIZE)))
			return false;
	}
	return add_frames(wait, &walk, origin->lock_frames, depth, false) != LOST &&
	       kontend_stack_is_plain(wait);
}

/*
 * This is for any stack without return trampolines. The kernel's unwinder would lose the caller
 * behind a BPF trampoline, and prints a warning if an NMI has interrupted a switch of tasks.
 */
bool kontend_frame_pointers_walk(struct kontend_wait *wait, const struct kontend_origin *origin,
				 unsigned int depth)
{
	struct walk walk = { origin->ip, origin->bp, origin->sp };
	struct unwind_state state;

	if (kontend_has_return_trampolines())
		return false;
	unwind_start(&state, current, NULL, NULL);
	if (!on_stack(&state.stack_info, (void *)origin->sp, sizeof(long)))
		return false;
	walk.end = (unsigned long)state.stack_info.end;
	if (state.stack_info.type == STACK_TYPE_IRQ)
		raw_cpu_write(irq_stack_end, walk.end);
	add_frames(wait, &walk, origin->lock_frames, depth, true);
	return true;
}

#endif
