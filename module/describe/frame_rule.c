// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ORC tables are not exported. A rule is learned by having the unwinder take one step on a
 * dummy stack in which each word holds its own index.
 */
#include "describe/frame_rule.h"

#ifdef CONFIG_UNWINDER_ORC

#include <asm/unwind.h>
#include <linux/sched.h>

#include "describe/lock_text.h"

static_assert(THREAD_SIZE <= RULE_UNUSUAL && IRQ_STACK_SIZE <= RULE_UNUSUAL);

/* A realigned frame saves its end among the registers that it pushes after bp. */
#define MAX_PUSHED 8

/* Indexes of words. The areas lie further apart than any frame is long. */
#define DUMMY_SP 0
#define DUMMY_BP (THREAD_SIZE / sizeof(long))
#define DUMMY_SWITCHED (DUMMY_BP + 64)
#define DUMMY_REALIGNED (DUMMY_SWITCHED + 256)
#define DUMMY_WORDS (DUMMY_REALIGNED + MAX_PUSHED + 1)

static unsigned long dummy_stack[DUMMY_WORDS] __ro_after_init;

void __init kontend_frame_rule_init(void)
{
	unsigned int word;

	for (word = 0; word < DUMMY_WORDS; word++)
		dummy_stack[word] = word;
	/* The words that the unwinder may follow as pointers. */
	dummy_stack[DUMMY_SP] = (unsigned long)&dummy_stack[DUMMY_SWITCHED];
	for (word = 1; word <= MAX_PUSHED; word++)
		dummy_stack[DUMMY_BP - word] = (unsigned long)&dummy_stack[DUMMY_REALIGNED + word];
}

/* Derive the rule for @ip, in any context. Returns false if no rule can express the step. */
bool kontend_frame_rule_derive(unsigned long ip, struct kontend_frame_rule *rule)
{
	struct unwind_state state = {
		.stack_info = { STACK_TYPE_TASK, dummy_stack, dummy_stack + DUMMY_WORDS },
		.task = current,
		.ip = ip,
		.sp = (unsigned long)&dummy_stack[DUMMY_SP],
		.bp = (unsigned long)&dummy_stack[DUMMY_BP],
	};
	unsigned long base = DUMMY_SP, end, saved_bp;
	bool stepped = unwind_next_frame(&state);

	*rule = (struct kontend_frame_rule){ ip, RULE_UNUSUAL, RULE_END, kontend_is_lock_text(ip) };
	if (!stepped || unwind_error(&state))
		return !unwind_error(&state);

	if (state.regs) {
		end = (unsigned long *)state.regs - dummy_stack;
		rule->kind = RULE_REGS;
		rule->bytes = end * sizeof(long) + RULE_UNUSUAL;
		return state.full_regs && end < DUMMY_BP;
	}

	end = (unsigned long *)state.sp - dummy_stack;
	if (end > DUMMY_REALIGNED) {
		rule->kind = RULE_REALIGNED;
		rule->bytes = (end - DUMMY_REALIGNED) * sizeof(long) + RULE_UNUSUAL;
		return state.bp == DUMMY_BP;
	}

	rule->kind = RULE_SP;
	if (end > DUMMY_SWITCHED) {
		rule->kind = RULE_SWITCH;
		base = DUMMY_SWITCHED;
	} else if (end > DUMMY_BP) {
		rule->kind = RULE_BP;
		base = DUMMY_BP;
	}
	rule->bytes = (end - base) * sizeof(long) + (rule->kind == RULE_SP ? 0 : RULE_UNUSUAL);
	if (state.bp == (unsigned long)&dummy_stack[DUMMY_BP])
		return end > base && end - base < THREAD_SIZE / sizeof(long);

	saved_bp = state.bp == dummy_stack[DUMMY_SP] ? DUMMY_SP : state.bp;
	rule->bp_bytes = (end - saved_bp) * sizeof(long);
	return saved_bp >= base && saved_bp < end && end - saved_bp <= U8_MAX / sizeof(long);
}

#endif
