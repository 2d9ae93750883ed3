// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ORC unwinder spends hundreds of instructions a frame on finding the rule for
 * a return address, and the rule never changes. So each CPU remembers the rules.
 *
 * The ORC tables are not exported. A rule is learned by having the unwinder take one
 * step on a dummy stack whose words say where they are.
 */
#include "describe/frame_cache.h"

#ifdef CONFIG_UNWINDER_ORC

#include <asm/unwind.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sched/task_stack.h>

#include "describe/lock_text.h"

/* Where the frame ends; its return address is the word before that. */
enum rule_kind {
	RULE_SP, /* at sp + bytes */
	RULE_BP, /* at bp + bytes: it has a variable size */
	RULE_SWITCH, /* at *sp + bytes: it moved to the interrupt stack */
	RULE_REGS, /* entry code, with a struct pt_regs at sp + bytes */
	RULE_END, /* the stack's first frame */
};

struct rule {
	s32 ip; /* kernel text is in the top 2 GiB, so this extends to the whole address */
	u16 bytes;
	u8 kind : 7;
	u8 lock_text : 1;
	u8 bp_bytes; /* how far before the frame's end the caller's bp is saved, if it is */
};

#define SET_BITS 10
#define WAYS 3

struct frame_cache {
	struct rule sets[BIT(SET_BITS)][WAYS];
	unsigned long generation;
	unsigned long irq_stack_end;
};

static struct frame_cache __percpu *caches __read_mostly;
/* Changes before a module's addresses can mean something else. */
static atomic_long_t generation __read_mostly;

/* Indexes of words. The areas lie further apart than any frame is long. */
#define DUMMY_SP 0
#define DUMMY_BP (THREAD_SIZE / sizeof(long))
#define DUMMY_SWITCHED (DUMMY_BP + 64)
#define DUMMY_WORDS (DUMMY_SWITCHED + 256)

static unsigned long dummy_stack[DUMMY_WORDS] __ro_after_init;

static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	atomic_long_inc(&generation);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int __init kontend_frame_cache_init(void)
{
	unsigned int word;
	int err;

	for (word = 0; word < DUMMY_WORDS; word++)
		dummy_stack[word] = word;
	dummy_stack[DUMMY_SP] = (unsigned long)&dummy_stack[DUMMY_SWITCHED];

	caches = alloc_percpu(struct frame_cache);
	if (!caches)
		return -ENOMEM;
	err = register_module_notifier(&module_notifier);
	if (err)
		free_percpu(caches);
	return err;
}

void kontend_frame_cache_exit(void)
{
	unregister_module_notifier(&module_notifier);
	free_percpu(caches);
}

static __always_inline struct rule *set_of(struct frame_cache *cache, unsigned long ip)
{
	return cache->sets[hash_32(ip, SET_BITS)];
}

static __always_inline const struct rule *find_rule(struct frame_cache *cache, unsigned long ip)
{
	const struct rule *set = set_of(cache, ip);

	BUILD_BUG_ON(WAYS != 3);
	if (likely(set[0].ip == (long)ip))
		return &set[0];
	if (set[1].ip == (long)ip)
		return &set[1];
	return set[2].ip == (long)ip ? &set[2] : NULL;
}

/* The end of the task's or the interrupt stack, whichever holds @address; else 0. */
static __always_inline unsigned long stack_end(const struct frame_cache *cache,
					       unsigned long address)
{
	unsigned long task_stack = (unsigned long)task_stack_page(current);

	if (likely(address - task_stack < THREAD_SIZE))
		return task_stack + THREAD_SIZE;
	return cache->irq_stack_end - address - 1 < IRQ_STACK_SIZE ? cache->irq_stack_end : 0;
}

static __always_inline unsigned long stack_word(unsigned long address)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)address);
}

/*
 * An interrupt can land on any instruction, so no rule is kept for the interrupted
 * frame: the unwinder takes that one step. False if it gives no ordinary frame.
 */
static noinline bool step_over_interrupted(struct pt_regs *regs, struct kontend_origin *caller)
{
	struct unwind_state state;

	unwind_start(&state, current, regs, NULL);
	*caller = (struct kontend_origin){ state.ip, state.sp, state.bp };
	return !unwind_done(&state) && !unwind_error(&state) && !state.regs;
}

/*
 * The stack from @origin, without its leading lock frames, or -ENOENT if a rule is
 * missing. Every read is of the current task's stack or this CPU's interrupt stack.
 */
int kontend_frame_cache_walk(const struct kontend_origin *origin, u64 *frames, unsigned int depth)
{
	struct frame_cache *cache = raw_cpu_ptr(caches);
	unsigned long ip = origin->ip, sp = origin->sp, bp = origin->bp;
	unsigned long end = stack_end(cache, sp);
	u64 *next = frames, *last = frames + depth;
	int lock_frames = origin->lock_frames;

	if (unlikely(cache->generation != atomic_long_read(&generation)))
		return -ENOENT;

	for (;;) {
		const struct rule *rule = find_rule(cache, ip);

		/* An empty way would match an address of 0. */
		if (unlikely(!rule || !ip))
			return -ENOENT;
		if (likely(next != frames) || (lock_frames-- <= 0 && !rule->lock_text)) {
			*next++ = ip;
			if (next == last)
				break;
		}

		if (unlikely(rule->kind != RULE_SP)) {
			unsigned long base = bp;

			if (rule->kind == RULE_END)
				break;
			if (rule->kind == RULE_REGS) {
				struct pt_regs *regs = (struct pt_regs *)(sp + rule->bytes);
				struct kontend_origin caller;

				if ((unsigned long)(regs + 1) > end)
					return -ENOENT;
				if (user_mode(regs) || !regs->ip)
					break;
				*next++ = regs->ip;
				if (next == last)
					break;
				if (!step_over_interrupted(regs, &caller))
					return -ENOENT;
				ip = caller.ip;
				sp = caller.sp;
				bp = caller.bp;
				end = stack_end(cache, sp);
				continue;
			}
			if (rule->kind == RULE_SWITCH) {
				if (sp + sizeof(long) > end)
					return -ENOENT;
				base = stack_word(sp);
			}
			/* Go up this stack, or leave the interrupt stack for the task's. */
			if (base < sp || base >= end) {
				if (end != cache->irq_stack_end || stack_end(cache, base) == end)
					return -ENOENT;
				end = stack_end(cache, base);
				if (!end)
					return -ENOENT;
			}
			sp = base;
		}

		sp += rule->bytes;
		if (unlikely(sp > end))
			return -ENOENT;
		if (rule->bp_bytes)
			bp = stack_word(sp - rule->bp_bytes);
		ip = stack_word(sp - sizeof(long));
	}
	return next - frames;
}

/* Text that stays until the generation changes: no BPF, trampolines or module init code. */
static bool is_lasting_text(unsigned long ip)
{
	struct module *module;

	if (ip < MODULES_VADDR)
		return ip >= __START_KERNEL_map;
	if (within_module_core(ip, THIS_MODULE))
		return true;
	list_for_each_entry_rcu(module, &THIS_MODULE->list, list, irqs_disabled()) {
		/* The list's head, which is in the kernel's image, is no module. */
		if ((unsigned long)module >= MODULES_VADDR && within_module_core(ip, module))
			return true;
	}
	return false;
}

/* False if the unwinder does something for @ip that a rule cannot say. */
static noinline bool derive_rule(unsigned long ip, struct rule *rule)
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

	*rule = (struct rule){ .ip = ip, .kind = RULE_END, .lock_text = kontend_is_lock_text(ip) };
	if (!stepped || unwind_error(&state))
		return !unwind_error(&state);

	if (state.regs) {
		end = (unsigned long *)state.regs - dummy_stack;
		rule->kind = RULE_REGS;
		rule->bytes = end * sizeof(long);
		return state.full_regs && end < DUMMY_BP;
	}

	end = (unsigned long *)state.sp - dummy_stack;
	rule->kind = RULE_SP;
	if (end > DUMMY_SWITCHED) {
		rule->kind = RULE_SWITCH;
		base = DUMMY_SWITCHED;
	} else if (end > DUMMY_BP) {
		rule->kind = RULE_BP;
		base = DUMMY_BP;
	}
	rule->bytes = (end - base) * sizeof(long);
	if (state.bp == (unsigned long)&dummy_stack[DUMMY_BP])
		return end > base;

	saved_bp = state.bp == dummy_stack[DUMMY_SP] ? DUMMY_SP : state.bp;
	rule->bp_bytes = (end - saved_bp) * sizeof(long);
	return saved_bp >= base && saved_bp < end && end - saved_bp <= U8_MAX / sizeof(long);
}

static void learn_frame(struct frame_cache *cache, const struct unwind_state *state)
{
	struct rule *set = set_of(cache, state->ip);
	struct rule rule;

	if (state->stack_info.type == STACK_TYPE_IRQ)
		cache->irq_stack_end = (unsigned long)state->stack_info.end;

	/*
	 * Only addresses that the unwinder vouches for get a rule. A return trampoline's
	 * never does, so a stack that holds one always takes the slow way.
	 */
	if (state->regs || find_rule(cache, state->ip) || !is_lasting_text(state->ip) ||
	    !derive_rule(state->ip, &rule))
		return;
	memmove(&set[1], &set[0], (WAYS - 1) * sizeof(*set));
	set[0] = rule;
}

/* The same stack by the kernel's unwinder, keeping the rules for next time. */
unsigned int kontend_frame_cache_learn(const struct kontend_origin *origin, u64 *frames,
				       unsigned int depth)
{
	struct frame_cache *cache = raw_cpu_ptr(caches);
	unsigned long now = atomic_long_read(&generation);
	int lock_frames = origin->lock_frames;
	struct unwind_state state;
	unsigned int count = 0;

	if (cache->generation != now) {
		memset(cache->sets, 0, sizeof(cache->sets));
		cache->generation = now;
	}

	for (unwind_start(&state, current, NULL, (unsigned long *)origin->sp - 1);
	     !unwind_done(&state); unwind_next_frame(&state)) {
		unsigned long ip = unwind_get_return_address(&state);

		if (!ip)
			break;
		learn_frame(cache, &state);
		if (count || (lock_frames-- <= 0 && !kontend_is_lock_text(ip)))
			frames[count++] = ip;
		if (count == depth)
			break;
	}
	return count;
}

#endif
