// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ORC unwinder spends hundreds of instructions a frame on finding the rule for
 * a return address, and the rule never changes. So each CPU remembers the rules.
 */
#include "describe/frame_cache.h"

#ifdef CONFIG_UNWINDER_ORC

#include <asm/unwind.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sched/task_stack.h>

#include "describe/frame_hash.h"
#include "describe/frame_rule.h"
#include "describe/lock_text.h"

#define SETS 1024
#define WAYS 3

struct frame_cache {
	/* The ways follow each other, the newest first. An empty rule is all ones. */
	struct kontend_frame_rule rules[WAYS * SETS];
	unsigned long generation;
	unsigned long irq_stack_end;
};

static struct frame_cache __percpu *caches __read_mostly;
atomic_long_t kontend_frame_generation __read_mostly = ATOMIC_LONG_INIT(1);

static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	atomic_long_inc(&kontend_frame_generation);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

/*
 * Most stacks end in the same two frames of a system call. The first has a random size, which makes
 * it the dearest to step over.
 */
static struct {
	unsigned long dispatcher;
	unsigned long entry;
} system_call __ro_after_init = { .dispatcher = ULONG_MAX };

/* The module is being loaded by a system call, so those frames are on this stack. */
static void __init find_system_call(void)
{
	unsigned long callee = ULONG_MAX;
	struct unwind_state state;

	for (unwind_start(&state, current, NULL, NULL); !unwind_done(&state) && !state.regs;
	     unwind_next_frame(&state)) {
		if (state.sp == (unsigned long)task_pt_regs(current)) {
			system_call.dispatcher = callee;
			system_call.entry = state.ip;
		}
		callee = state.ip;
	}
}

int __init kontend_frame_cache_init(void)
{
	int err;

	kontend_frame_rule_init();
	find_system_call();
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

static __always_inline const struct kontend_frame_rule *find_rule(const struct frame_cache *cache,
								  unsigned long ip)
{
	const struct kontend_frame_rule *rule = &cache->rules[ip % SETS];

	BUILD_BUG_ON(WAYS != 3);
	if (likely(rule->ip == (s32)ip))
		return rule;
	if (rule[SETS].ip == (s32)ip)
		return &rule[SETS];
	return rule[2 * SETS].ip == (s32)ip ? &rule[2 * SETS] : NULL;
}

/* Returns this CPU's rule for @ip, or NULL. */
const struct kontend_frame_rule *kontend_frame_cache_rule(unsigned long ip)
{
	const struct frame_cache *cache = raw_cpu_ptr(caches);

	if (cache->generation != atomic_long_read(&kontend_frame_generation))
		return NULL;
	return find_rule(cache, ip);
}

/* Is @ip the first of a system call's two outermost frames? */
bool kontend_frame_cache_is_system_call(unsigned long ip)
{
	return ip == system_call.dispatcher;
}

/* Returns the end of the task's or the interrupt stack, whichever holds @address; else 0. */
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

/* A walk's state: the current frame, the end of the stack that it is on, and the frames so far. */
struct walk {
	unsigned long ip, sp, bp, end;
	u64 *next, *last;
	u64 *bp_frame; /* the frame that @bp belongs to; RULE_SP steps do not update it */
	u64 hash;
	bool cut; /* there was no room for the next frame */
};

static __always_inline void add_frame(struct walk *walk)
{
	*walk->next++ = walk->ip;
	walk->hash = kontend_hash_frame(walk->hash, walk->ip);
}

/*
 * Add frames while they have a fixed size and the newest rule of their set, as most do.
 * This is add_frame() and step() for RULE_SP, in 15 instructions where compilers take 21.
 */
static __always_inline void add_plain_frames(const struct frame_cache *cache, struct walk *walk)
{
	long index = walk->next - walk->last;
	unsigned long scratch;

	BUILD_BUG_ON(sizeof(struct kontend_frame_rule) != 8 ||
		     offsetof(struct kontend_frame_rule, bytes) != 4);
	asm("1:	movl	%k[ip], %k[scratch]\n"
	    "	andl	%[mask], %k[scratch]\n"
	    "	cmpl	%k[ip], (%[rules], %[scratch], 8)\n"
	    "	jne	2f\n"
	    "	movzwl	4(%[rules], %[scratch], 8), %k[scratch]\n"
	    "	addq	%[sp], %[scratch]\n"
	    "	cmpq	%[end], %[scratch]\n"
	    "	ja	2f\n"
	    "	movq	%[scratch], %[sp]\n"
	    "	movq	%[ip], (%[last], %[index], 8)\n"
	    "	addq	%[ip], %[hash]\n"
	    "	imulq	%[multiplier], %[hash]\n"
	    "	movq	-8(%[sp]), %[ip]\n"
	    "	incq	%[index]\n"
	    "	jnz	1b\n"
	    "2:"
	    : [ip] "+&r"(walk->ip), [sp] "+&r"(walk->sp), [hash] "+&r"(walk->hash),
	      [index] "+&r"(index), [scratch] "=&r"(scratch)
	    : [rules] "r"(cache->rules), [mask] "i"(SETS - 1), [end] "r"(walk->end),
	      [last] "r"(walk->last), [multiplier] "m"(kontend_frame_multiplier)
	    : "cc", "memory");
	walk->next = walk->last + index;
}

/* Move to where a RULE_BP or RULE_SWITCH frame's bytes count from, maybe on another stack. */
static __always_inline bool rebase(const struct frame_cache *cache, struct walk *walk,
				   const struct kontend_frame_rule *rule)
{
	unsigned long base = walk->bp;

	if (rule->kind == RULE_SWITCH && walk->sp + sizeof(long) <= walk->end)
		base = stack_word(walk->sp);
	else if (rule->kind != RULE_BP)
		return false;

	/* Go up this stack, or leave the interrupt stack for the task's. */
	if (base < walk->sp || base >= walk->end) {
		if (walk->end != cache->irq_stack_end || stack_end(cache, base) == walk->end)
			return false;
		walk->end = stack_end(cache, base);
	}
	walk->sp = base;
	return base < walk->end;
}

static __always_inline bool leave_realigned(struct walk *walk,
					    const struct kontend_frame_rule *rule)
{
	unsigned long bp = walk->bp, bytes = rule->bytes - RULE_UNUSUAL;

	if (bp < walk->sp + bytes || bp >= walk->end)
		return false;
	walk->sp = stack_word(bp - bytes);
	if (walk->sp <= bp + sizeof(long) || walk->sp > walk->end)
		return false;
	walk->bp = stack_word(bp);
	walk->ip = stack_word(walk->sp - sizeof(long));
	return true;
}

/* Move to the caller. False if the frame has none that its rule alone can find. */
static __always_inline bool step(const struct frame_cache *cache, struct walk *walk,
				 const struct kontend_frame_rule *rule)
{
	if (rule->kind != RULE_SP && !rebase(cache, walk, rule))
		return rule->kind == RULE_REALIGNED && leave_realigned(walk, rule);
	walk->sp += rule->bytes & ~RULE_UNUSUAL;
	if (unlikely(walk->sp > walk->end))
		return false;
	if (rule->bp_bytes)
		walk->bp = stack_word(walk->sp - rule->bp_bytes);
	walk->ip = stack_word(walk->sp - sizeof(long));
	return true;
}

/* Find this frame's bp, where the last frame that changed it has saved it. */
static __always_inline void recover_bp(const struct frame_cache *cache, struct walk *walk)
{
	unsigned long frame_end = walk->sp;
	const u64 *frame = walk->next;

	while (frame > walk->bp_frame) {
		const struct kontend_frame_rule *rule = find_rule(cache, *--frame);

		if (rule->bp_bytes) {
			walk->bp = stack_word(frame_end - rule->bp_bytes);
			return;
		}
		frame_end -= rule->bytes;
	}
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

/* The registers that a RULE_REGS frame holds, if kernel code was interrupted. */
static __always_inline struct pt_regs *interrupted_regs(const struct walk *walk,
							const struct kontend_frame_rule *rule)
{
	struct pt_regs *regs = (struct pt_regs *)(walk->sp + rule->bytes - RULE_UNUSUAL);

	if ((unsigned long)(regs + 1) > walk->end)
		return ERR_PTR(-ENOENT);
	return user_mode(regs) || !regs->ip ? NULL : regs;
}

static __always_inline bool add_system_call(struct walk *walk)
{
	if (walk->ip != system_call.dispatcher || walk->next + 1 == walk->last ||
	    stack_word((unsigned long)task_pt_regs(current) - sizeof(long)) != system_call.entry)
		return false;
	add_frame(walk);
	walk->ip = system_call.entry;
	add_frame(walk);
	return true;
}

/* Add frames of any kind up to an interrupted one, and return its registers; NULL, or an error. */
static __always_inline struct pt_regs *add_frames(const struct frame_cache *cache,
						  struct walk *walk)
{
	for (;;) {
		const struct kontend_frame_rule *rule;

		add_plain_frames(cache, walk);
		if (walk->next == walk->last) {
			walk->cut = true;
			return NULL;
		}
		if (likely(add_system_call(walk)))
			return NULL;
		rule = find_rule(cache, walk->ip);
		if (unlikely(!rule))
			return ERR_PTR(-ENOENT);
		if (rule->kind >= RULE_REGS || walk->next + 1 == walk->last) {
			add_frame(walk);
			if (rule->kind == RULE_REGS)
				return interrupted_regs(walk, rule);
			walk->cut = rule->kind != RULE_END;
			return NULL;
		}
		if (rule->kind != RULE_SP) {
			recover_bp(cache, walk);
			walk->bp_frame = walk->next + 1;
		}
		add_frame(walk);
		if (unlikely(!step(cache, walk, rule)))
			return ERR_PTR(-ENOENT);
	}
}

/* Do as add_frames() for @wait, from @origin on. Only the first stack has lock frames to skip. */
static __always_inline struct pt_regs *add_stack(struct kontend_wait *wait,
						 const struct kontend_origin *origin,
						 unsigned int depth, bool is_first)
{
	const struct frame_cache *cache = raw_cpu_ptr(caches);
	struct walk walk = { origin->ip, origin->sp, origin->bp, stack_end(cache, origin->sp) };
	int lock_frames = origin->lock_frames;
	struct pt_regs *regs;

	if (unlikely(cache->generation != atomic_long_read(&kontend_frame_generation)))
		return ERR_PTR(-ENOENT);
	while (is_first) {
		const struct kontend_frame_rule *rule = find_rule(cache, walk.ip);

		if (rule && lock_frames-- <= 0 && !rule->lock_text)
			break;
		if (unlikely(!rule || !step(cache, &walk, rule)))
			return ERR_PTR(-ENOENT);
	}

	walk.next = wait->kernel_frames + (is_first ? 0 : wait->nr_kernel);
	walk.last = wait->kernel_frames + depth;
	walk.bp_frame = walk.next;
	walk.hash = is_first ? 0 : wait->kernel_hash;
	regs = add_frames(cache, &walk);
	kontend_stack_set(wait, walk.next - wait->kernel_frames, walk.hash, walk.cut);
	return regs;
}

static noinline bool add_interrupted(struct kontend_wait *wait, struct pt_regs *regs,
				     unsigned int depth)
{
	struct kontend_origin caller;

	while (!IS_ERR_OR_NULL(regs)) {
		if (wait->nr_kernel < depth) {
			wait->kernel_frames[wait->nr_kernel++] = regs->ip;
			wait->kernel_hash = kontend_hash_frame(wait->kernel_hash, regs->ip);
			if (!step_over_interrupted(regs, &caller))
				return false;
		}
		if (wait->nr_kernel == depth) {
			kontend_stack_set(wait, depth, wait->kernel_hash, true);
			return true;
		}
		regs = add_stack(wait, &caller, depth, false);
	}
	return !regs;
}

/*
 * Give @wait the stack from @origin without its leading lock
 * frames. False if a rule is missing. Every read is of the current task's stack or this
 * CPU's interrupt stack.
 */
bool kontend_frame_cache_walk(struct kontend_wait *wait, const struct kontend_origin *origin,
			      unsigned int depth)
{
	struct pt_regs *regs = add_stack(wait, origin, depth, true);

	return likely(!regs) || add_interrupted(wait, regs, depth);
}

/* Does the text at @ip stay until the generation changes? BPF, trampolines and init code do not. */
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

static void learn_frame(struct frame_cache *cache, const struct unwind_state *state)
{
	struct kontend_frame_rule *set = &cache->rules[state->ip % SETS], rule;
	unsigned int way;

	if (state->stack_info.type == STACK_TYPE_IRQ)
		cache->irq_stack_end = (unsigned long)state->stack_info.end;

	/*
	 * Only addresses that the unwinder has confirmed get a rule. A return trampoline never
	 * does, so a stack that holds one always goes through the unwinder.
	 */
	if (state->regs || find_rule(cache, state->ip) || !is_lasting_text(state->ip) ||
	    !kontend_frame_rule_derive(state->ip, &rule))
		return;
	for (way = WAYS - 1; way; way--)
		set[way * SETS] = set[(way - 1) * SETS];
	set[0] = rule;
}

/*
 * Save up to @depth frames from @origin with the kernel's unwinder, and cache their rules. Returns
 * how many it saved, and one more if the stack goes on.
 */
unsigned int kontend_frame_cache_learn(const struct kontend_origin *origin, u64 *frames,
				       unsigned int depth)
{
	struct frame_cache *cache = raw_cpu_ptr(caches);
	unsigned long now = atomic_long_read(&kontend_frame_generation);
	int lock_frames = origin->lock_frames;
	struct unwind_state state;
	unsigned int count = 0;

	if (cache->generation != now) {
		memset(cache->rules, 0xff, sizeof(cache->rules));
		cache->generation = now;
	}

	for (unwind_start(&state, current, NULL, (unsigned long *)origin->sp - 1);
	     !unwind_done(&state); unwind_next_frame(&state)) {
		unsigned long ip = unwind_get_return_address(&state);

		if (!ip)
			break;
		if (count == depth)
			return depth + 1;
		learn_frame(cache, &state);
		if (count || (lock_frames-- <= 0 && !kontend_is_lock_text(ip)))
			frames[count++] = ip;
	}
	return count;
}

#endif
