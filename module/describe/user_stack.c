// SPDX-License-Identifier: GPL-2.0-only
/* The current application's stack, by its frame pointers. */
#include "describe/user_stack.h"

#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "describe/task.h"

struct user_frame {
	u64 next;
	u64 return_address;
};

/* This does not fault pages in: the walk ends at one that is not present. */
static bool read_frame(struct pt_regs *regs, u64 address, struct user_frame *frame)
{
#ifdef CONFIG_X86_64
	if (!user_64bit_mode(regs)) {
		u32 words[2];

		if (copy_from_user_nofault(words, u64_to_user_ptr(address), sizeof(words)))
			return false;
		*frame = (struct user_frame){ words[0], words[1] };
		return true;
	}
#endif
	if (copy_from_user_nofault(frame, u64_to_user_ptr(address), sizeof(*frame)))
		return false;
#ifdef CONFIG_ARM64
	frame->return_address = ptrauth_strip_user_insn_pac(frame->return_address);
#endif
	return true;
}

static u64 first_frame(struct pt_regs *regs)
{
#ifdef CONFIG_X86_64
	return regs->bp;
#elif defined(CONFIG_ARM64)
	/* 32-bit ARM has no one frame layout. */
	return compat_user_mode(regs) ? 0 : regs->regs[29];
#else
	return 0;
#endif
}

/*
 * Give @wait the application's frames, after its kernel frames. Runs in task context, inside the
 * guard, where the mappings cannot be looked up: the reader must check that each frame is in code.
 */
void kontend_user_stack_save(struct kontend_wait *wait, unsigned int depth)
{
	struct pt_regs *regs = task_pt_regs(current);
	u64 *frames = wait->user_frames;
	struct user_frame frame;
	unsigned int count = 0;
	u64 address, floor;

	if (!kontend_task_is_application(current) || !user_mode(regs))
		return;

	frames[count++] = instruction_pointer(regs);
	floor = user_stack_pointer(regs);
	/* Without frame pointers this register holds garbage, so frames must go up the stack. */
	for (address = first_frame(regs);; address = frame.next) {
		if (address < floor || !IS_ALIGNED(address, sizeof(u32)) ||
		    !read_frame(regs, address, &frame) || !frame.return_address ||
		    frame.return_address >= TASK_SIZE_MAX)
			break;
		if (count >= depth) {
			wait->record.header.flags |= KONTEND_FLAG_USER_CUT;
			break;
		}
		frames[count++] = frame.return_address;
		floor = address + 1;
	}
	wait->nr_user = count;
	wait->user_hashes.all = 0;
}
