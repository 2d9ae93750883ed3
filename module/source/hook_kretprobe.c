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

static struct kretprobe probe;
static u64 earlier_misses;

/* Returns the calls that the probe had to skip. The tracepoint may have seen some of them. */
u64 kontend_kretprobe_misses(void)
{
	return earlier_misses + (unsigned int)READ_ONCE(probe.nmissed) +
	       READ_ONCE(probe.kp.nmissed);
}

int kontend_kretprobe_attach(void)
{
	earlier_misses = kontend_kretprobe_misses();
	probe = (struct kretprobe){
		.kp.symbol_name = __stringify(KONTEND_SLOW_PATH),
		.entry_handler = enter_slow_path,
		.handler = leave_slow_path,
		.data_size = sizeof(struct probed_call),
		.maxactive = KONTEND_MAX_SPINS * num_possible_cpus(),
	};
	return register_kretprobe(&probe);
}

void kontend_kretprobe_detach(void)
{
	unregister_kretprobe(&probe);
	synchronize_rcu();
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

#endif
