// SPDX-License-Identifier: GPL-2.0-only
#include "describe/stack.h"

#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>

#include "compat.h"
#include "describe/frame_hash.h"
#include "describe/known_stacks.h"
#include "describe/lock_text.h"
#include "describe/trampolines.h"

#ifdef KONTEND_X86_UNWINDER
#include <asm/unwind.h>
#endif

/* At most this many frames of the module and of the lock code precede the lock's caller. */
#define SPARE_FRAMES 24

bool kontend_check_stacks __read_mostly;
module_param_named(check_stacks, kontend_check_stacks, bool, 0644);
MODULE_PARM_DESC(check_stacks, "Compare each cached stack with the kernel unwinder's (slow)");

struct stack_state {
	unsigned long unwound;
	unsigned long checked;
	unsigned long wrong;
	unsigned long scratch[SPARE_FRAMES + KONTEND_MAX_STACK_DEPTH + 1];
	u64 reference[KONTEND_MAX_STACK_DEPTH];
};

static struct stack_state __percpu *states __read_mostly;
DEFINE_PER_CPU(unsigned long, kontend_stacks_cached);
u64 kontend_frame_multiplier __ro_after_init;

int __init kontend_stack_init(void)
{
	int err;

	kontend_frame_multiplier = get_random_u64() | 1;
	kontend_lock_text_init();
	states = alloc_percpu(struct stack_state);
	if (!states)
		return -ENOMEM;
	err = kontend_frame_cache_init();
	if (err)
		goto free_states;
	err = kontend_known_stacks_init();
	if (err)
		goto exit_frame_cache;
	return 0;

exit_frame_cache:
	kontend_frame_cache_exit();
free_states:
	free_percpu(states);
	return err;
}

void kontend_stack_exit(void)
{
	kontend_known_stacks_exit();
	kontend_frame_cache_exit();
	free_percpu(states);
}

void kontend_stack_get_info(struct kontend_info *info)
{
	unsigned int cpu;

	if (__is_defined(KONTEND_X86_UNWINDER))
		info->features |= KONTEND_FEATURE_FRAME_CACHE | KONTEND_FEATURE_TASK_STACKS;

	for_each_possible_cpu(cpu) {
		const struct stack_state *state = per_cpu_ptr(states, cpu);

		info->stacks_cached += READ_ONCE(per_cpu(kontend_stacks_cached, cpu));
		info->stacks_unwound += READ_ONCE(state->unwound);
		info->stacks_checked += READ_ONCE(state->checked);
		info->stacks_wrong += READ_ONCE(state->wrong);
	}
}

/*
 * Save the stack portably, and count as kontend_frame_cache_learn() does. This shares no code with
 * the frame cache, and so can check it.
 */
static unsigned int save_by_stack_trace(struct stack_state *state,
					const struct kontend_origin *origin, u64 *frames,
					unsigned int depth)
{
	unsigned int saved = 0, from = 0, count = 0;

#ifdef CONFIG_STACKTRACE
	saved = stack_trace_save(state->scratch, SPARE_FRAMES + depth + 1, 0);
#endif
	/* A tracer may have replaced the origin's address, so stop at any lock frame too. */
	while (from < saved && state->scratch[from] != origin->ip &&
	       !kontend_is_lock_text(state->scratch[from]))
		from++;
	if (from < saved && state->scratch[from] == origin->ip)
		from += origin->lock_frames;
	if (from < saved)
		saved = from + kontend_drop_trampolines((u64 *)state->scratch + from, saved - from);
	while (from < saved && kontend_is_lock_text(state->scratch[from]))
		from++;
	if (origin->in_register && !kontend_is_lock_text(origin->ip))
		frames[count++] = origin->ip;
	while (from < saved && count < depth)
		frames[count++] = state->scratch[from++];
	return count + (from < saved);
}

void kontend_stack_check(const struct kontend_wait *wait, const struct kontend_origin *origin,
			 unsigned int depth)
{
	struct stack_state *state = raw_cpu_ptr(states);
	unsigned int found = save_by_stack_trace(state, origin, state->reference, depth);
	u8 flags = found > depth ? KONTEND_FLAG_KERNEL_CUT : 0;
	unsigned int count = min(found, depth);

	state->checked++;
	if (count != wait->nr_kernel || flags != wait->record.header.flags ||
	    memcmp(wait->kernel_frames, state->reference, count * sizeof(u64)) ||
	    wait->kernel_hash != kontend_hash_frames(0, state->reference, count) + flags)
		state->wrong++;
}

void kontend_stack_unwind(struct kontend_wait *wait, const struct kontend_origin *origin,
			  unsigned int depth)
{
	struct stack_state *state = raw_cpu_ptr(states);
	u64 *frames = wait->kernel_frames;
	unsigned int found = 0, count;

	state->unwound++;
	if (__is_defined(KONTEND_X86_FRAME_POINTERS) &&
	    kontend_frame_pointers_walk(wait, origin, depth))
		return;
	if (IS_ENABLED(CONFIG_UNWINDER_ORC))
		found = kontend_frame_cache_learn(origin, frames, depth);
	/* A trampoline has no rule, so every stack that holds one comes here. */
	if (!IS_ENABLED(CONFIG_UNWINDER_ORC) || kontend_has_trampoline(frames, min(found, depth)))
		found = save_by_stack_trace(state, origin, frames, depth);
	count = min(found, depth);
	kontend_stack_set(wait, count, kontend_hash_frames(0, frames, count), found > depth);
}

#ifdef KONTEND_X86_UNWINDER
static unsigned int unwind_task(struct task_struct *task, u64 *frames, unsigned int depth)
{
	struct unwind_state state;
	unsigned int count = 0;
	unsigned long flags;

	/*
	 * put_task_stack() is not exported. But a stack is freed only once its task is TASK_DEAD,
	 * and becoming that takes pi_lock, which get_wchan() also holds to unwind. This only tries
	 * the lock, because a scan must not wait for a lock that may be the stuck one.
	 */
	if (!raw_spin_trylock_irqsave(&task->pi_lock, flags))
		return 0;
	if (READ_ONCE(task->__state) != TASK_DEAD) {
		for (unwind_start(&state, task, NULL, NULL); !unwind_done(&state) && count < depth;
		     unwind_next_frame(&state)) {
			frames[count] = unwind_get_return_address(&state);
			if (!frames[count])
				break;
			count++;
		}
	}
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	return count;
}
#else
/* This leaves out the scheduler's frames, and with them the lock code's. */
static unsigned int unwind_task(struct task_struct *task, u64 *frames, unsigned int depth)
{
	return stack_trace_save_tsk(task, (unsigned long *)frames, depth, 0);
}
#endif

/* Save another task's stack, or nothing if the task runs meanwhile. Needs rcu_read_lock(). */
unsigned int kontend_stack_save_sleeper(struct task_struct *task, u64 *frames, unsigned int depth)
{
	unsigned long switches = READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
	unsigned int count = READ_ONCE(task->on_cpu) ? 0 : unwind_task(task, frames, depth);

	/* Check only after the stack was read, as a seqcount's reader does. */
	smp_rmb();
	if (READ_ONCE(task->on_cpu) || READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw) != switches)
		return 0;
	/* A stack that was cut must stay full, since nothing else says so. */
	return count < depth ? kontend_drop_trampolines(frames, count) : count;
}

/* Make a sleeper's stack start at the lock's caller. Returns the number of frames left. */
unsigned int kontend_stack_trim(u64 *frames, unsigned int nr_frames)
{
	unsigned int from = 0;

	if (!__is_defined(KONTEND_X86_UNWINDER))
		return nr_frames;
	while (from < nr_frames && !kontend_is_lock_text(frames[from]))
		from++;
	/* A helper in the middle of the lock code may have been linked elsewhere. */
	while (from < nr_frames &&
	       (kontend_is_lock_text(frames[from]) ||
		(from + 1 < nr_frames && kontend_is_lock_text(frames[from + 1]))))
		from++;
	memmove(frames, frames + from, (nr_frames - from) * sizeof(*frames));
	return nr_frames - from;
}
