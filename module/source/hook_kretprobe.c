// SPDX-License-Identifier: GPL-2.0-only
/* A kretprobe on the slow path costs more than the redirect, but can share it with a live patch. */
#include <linux/kprobes.h>

#include "compat.h"
#include "source/hook.h"
#include "source/selfcheck.h"
#include "timing/spin.h"

#if defined(KONTEND_SLOW_PATH) && defined(CONFIG_KRETPROBES)

struct probed_call {
	const void *interrupted;
	struct kontend_wait *wait;
};

static struct kontend_origin entry_origin(struct pt_regs *regs)
{
#ifdef CONFIG_X86
	return (struct kontend_origin){
		.ip = *(unsigned long *)regs->sp,
		.sp = regs->sp + sizeof(long),
		.bp = regs->bp,
	};
#elif defined(CONFIG_ARM64)
	return (struct kontend_origin){
		.ip = ptrauth_strip_kernel_insn_pac(regs->regs[30]),
		.in_register = true,
	};
#else
	return (struct kontend_origin){};
#endif
}

static int enter_slow_path(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const void *lock = (const void *)regs_get_kernel_argument(regs, 0);
	struct probed_call *call = (struct probed_call *)instance->data;

	if (!kontend_may_hook())
		return 1;
	call->interrupted = raw_cpu_read(kontend_hooked_lock);
	raw_cpu_write(kontend_hooked_lock, lock);
	call->wait =
		kontend_spin_or_selfcheck_begin(lock, KONTEND_LOCK_SPINLOCK, entry_origin(regs));
	return 0;
}

static int leave_slow_path(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct probed_call *call = (struct probed_call *)instance->data;

	raw_cpu_write(kontend_hooked_lock, call->interrupted);
	if (call->wait)
		kontend_spin_end(call->wait);
	return 0;
}

/* The first is on the kernel's slow path, and the second on a function that jumps there. */
static struct kretprobe probe, own_probe;
static u64 earlier_misses;

static u64 misses_of(const struct kretprobe *of)
{
	return (unsigned int)READ_ONCE(of->nmissed) + READ_ONCE(of->kp.nmissed);
}

/* Returns the calls that the probes had to skip. The tracepoint may have seen some of them. */
u64 kontend_kretprobe_misses(void)
{
	return earlier_misses + misses_of(&probe) + misses_of(&own_probe);
}

static int register_at(struct kretprobe *at, void *function)
{
	int err;

	earlier_misses += misses_of(at);
	*at = (struct kretprobe){
		.kp.addr = function,
		.entry_handler = enter_slow_path,
		.handler = leave_slow_path,
		.data_size = sizeof(struct probed_call),
		.maxactive = KONTEND_MAX_SPINS * num_possible_cpus(),
	};
	err = register_kretprobe(at);
	if (err)
		at->kp.addr = NULL;
	return err;
}

int kontend_kretprobe_attach(void)
{
	return register_at(&probe, KONTEND_SLOW_PATH);
}

void kontend_kretprobe_detach(void)
{
	unregister_kretprobe(&probe);
	synchronize_rcu();
}

/* Time the calls of the module's own @function as waits, until the module is unloaded. */
int kontend_kretprobe_own(void *function)
{
	return own_probe.kp.addr ? 0 : register_at(&own_probe, function);
}

/* Nothing calls that function any more. */
void kontend_kretprobe_exit(void)
{
	if (own_probe.kp.addr)
		unregister_kretprobe(&own_probe);
}

#else

u64 kontend_kretprobe_misses(void)
{
	return 0;
}

int kontend_kretprobe_attach(void)
{
	return -EOPNOTSUPP;
}

void kontend_kretprobe_detach(void)
{
}

void kontend_kretprobe_exit(void)
{
}

#endif
