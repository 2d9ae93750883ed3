// SPDX-License-Identifier: GPL-2.0-only
/*
 * ftrace sends callers of the slow path to a wrapper, which times the real one. An onlooker would
 * take the wrapper for the lock's caller, so while there is one they go a dearer way without it.
 */
#include "compat.h"
#include "source/callbacks.h"
#include "source/hook.h"
#include "source/onlookers.h"
#include "source/selfcheck.h"
#include "symbol.h"
#include "timing/spin_stack.h"

#ifdef KONTEND_HAVE_FTRACE_HOOK

static struct kontend_text real_call __read_mostly;
/* Where callers go while there are onlookers, or 0 if this kernel has no way without a frame. */
static unsigned long frameless __read_mostly;

/* This is the only call that is not redirected. Its return address identifies it. */
static noinline __noclone void call_slow_path(struct qspinlock *lock, u32 value)
{
	KONTEND_SLOW_PATH(lock, value);
	/* A tail call would leave another return address, and be redirected for ever. */
	barrier();
}

DEFINE_STATIC_CALL(kontend_slow_path, call_slow_path);

#ifdef CONFIG_X86
#include <asm/ibt.h>
#include <asm/text-patching.h>

/* Call the slow path just after ftrace's call in it, so that a wait enters ftrace only once. */
static void skip_second_entry(void)
{
	const u8 *entry = (const u8 *)KONTEND_SLOW_PATH;

	if (*entry != CALL_INSN_OPCODE)
		entry += ENDBR_INSN_SIZE;
	kontend_ftrace_was_on = *entry == CALL_INSN_OPCODE;
	/* Call depth tracking must see every call arrive at a function's start. */
	if (*entry != CALL_INSN_OPCODE || kontend_tracks_call_depth())
		return;
	static_call_update(kontend_slow_path, (typeof(&call_slow_path))(entry + CALL_INSN_SIZE));
#ifdef KONTEND_HAVE_FRAMELESS_HOOK
	WRITE_ONCE(frameless, kontend_frameless_prepare());
#endif
}

static bool is_disguised_real_call(struct ftrace_regs *regs)
{
	return false;
}
#else
static void skip_second_entry(void)
{
}

/* Except on x86 a kretprobe runs before ftrace, and may have replaced the return address. */
static bool is_disguised_real_call(struct ftrace_regs *regs)
{
	return kontend_ftrace_argument(regs, 0) == (unsigned long)raw_cpu_read(kontend_hooked_lock);
}
#endif

static void timed_slow_path(struct qspinlock *lock, u32 value)
{
	const void *interrupted = raw_cpu_read(kontend_hooked_lock);
	struct kontend_wait *wait;

	raw_cpu_write(kontend_hooked_lock, lock);
	if (unlikely(lock == &kontend_selfcheck_lock))
		wait = kontend_selfcheck_begin(KONTEND_CALLER_ORIGIN());
	else
		wait = __kontend_spin_begin(lock, KONTEND_LOCK_SPINLOCK, KONTEND_CALLER_ORIGIN(),
					    ULONG_MAX, KONTEND_LOCK_SPINLOCK);
	static_call(kontend_slow_path)(lock, value);
	raw_cpu_write(kontend_hooked_lock, interrupted);
	if (likely(wait))
		kontend_spin_end(wait);
}

static __always_inline void send_to(struct ftrace_regs *regs, unsigned long ip)
{
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
	ftrace_regs_set_instruction_pointer(regs, ip);
#else
	instruction_pointer_set(ftrace_get_regs(regs), ip);
#endif
}

static noinline void avoid_wrapper(struct ftrace_regs *regs)
{
	unsigned long ip = READ_ONCE(frameless);

	if (ip)
		send_to(regs, ip);
	else if (!kontend_will_queue(kontend_ftrace_argument(regs, 1)))
		send_to(regs, (unsigned long)timed_slow_path);
}

#ifdef CONFIG_X86_KERNEL_IBT

/* For a callback with this flag, a BPF trampoline calls the function's body where no ENDBR is. */
static unsigned long redirect_flag(void)
{
	return cpu_feature_enabled(X86_FEATURE_IBT) ? 0 : FTRACE_OPS_FL_IPMODIFY;
}

/* Without the flag a live patch can share the function, and must have the last word. */
static __always_inline bool is_redirected(unsigned long ip, struct ftrace_regs *regs)
{
	return unlikely(((struct pt_regs *)regs)->ip != ip + MCOUNT_INSN_SIZE);
}

#else

static unsigned long redirect_flag(void)
{
	return FTRACE_OPS_FL_IPMODIFY;
}

static __always_inline bool is_redirected(unsigned long ip, struct ftrace_regs *regs)
{
	return false;
}

#endif

static void redirect(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		     struct ftrace_regs *regs)
{
	if (kontend_text_has(&real_call, parent_ip) || is_disguised_real_call(regs) ||
	    is_redirected(ip, regs) || !kontend_may_hook())
		return;
	if (kontend_has_onlookers(regs))
		avoid_wrapper(regs);
	else
		send_to(regs, (unsigned long)timed_slow_path);
}

static struct kontend_callback *const callback = &kontend_callbacks[KONTEND_CALLBACK_SLOW_PATH];

int kontend_ftrace_attach(void)
{
	int err;

	if (!kontend_symbol_extent((unsigned long)call_slow_path, &real_call))
		return -EOPNOTSUPP;
	err = kontend_onlookers_attach();
	if (err)
		return err;
	err = ftrace_set_filter_ip(&callback->ops, (unsigned long)KONTEND_SLOW_PATH, 0, 1);
	if (!err)
		err = kontend_callback_start(callback, redirect,
					     redirect_flag() | KONTEND_FTRACE_ARGUMENTS);
	if (err)
		kontend_onlookers_detach();
	else
		skip_second_entry();
	return err;
}

void kontend_ftrace_detach(void)
{
	kontend_onlookers_detach();
	/* CPUs that are still in the slow path have preemption off, so this waits for them. */
	kontend_callback_stop(callback);
}

#else

int kontend_ftrace_attach(void)
{
	return -EOPNOTSUPP;
}

void kontend_ftrace_detach(void)
{
}

#endif
