// SPDX-License-Identifier: GPL-2.0-only
#include "made_up_stacks.h"

#include "describe/frame_rule.h"
#include "describe/lock_text.h"

/* The stacks share this many return addresses. */
#define ADDRESSES 1000
#define FIRST_FRAME (__START_KERNEL_map + 1)

void *current_stack;
struct kontend_text kontend_lock_text, kontend_debug_lock_text;

static unsigned int frame_bytes(unsigned long ip)
{
	return (2 + ip % 19) * sizeof(long);
}

void make_up_stack(struct made_up_stack *stack)
{
	unsigned long *sp;

	stack->memory = vzalloc(THREAD_SIZE);
	sp = stack->memory + THREAD_SIZE;
	for (int frame = STACK_FRAMES; frame--;) {
		unsigned long ip = FIRST_FRAME;

		if (frame != STACK_FRAMES - 1)
			ip += (1 + random() % ADDRESSES) * 4099;
		sp -= frame_bytes(ip) / sizeof(long);
		sp[-1] = ip;
		stack->frames[frame] = ip;
	}
	stack->origin = (struct kontend_origin){ sp[-1], (unsigned long)sp };
}

void kontend_frame_rule_init(void)
{
}

bool kontend_frame_rule_derive(unsigned long ip, struct kontend_frame_rule *rule)
{
	*rule = (struct kontend_frame_rule){ ip, frame_bytes(ip), RULE_SP };
	if (ip == FIRST_FRAME)
		*rule = (struct kontend_frame_rule){ ip, RULE_UNUSUAL, RULE_END };
	return true;
}

void unwind_start(struct unwind_state *state, struct task_struct *task, struct pt_regs *regs,
		  const unsigned long *first)
{
	*state = (struct unwind_state){ first ? *first : 0, (unsigned long)(first + 1) };
}

void unwind_next_frame(struct unwind_state *state)
{
	state->sp += frame_bytes(state->ip);
	state->ip = state->ip == FIRST_FRAME ? 0 : ((const unsigned long *)state->sp)[-1];
}
