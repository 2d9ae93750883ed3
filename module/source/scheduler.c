// SPDX-License-Identifier: GPL-2.0-only
/*
 * An ftrace callback at the entry of schedule() sees each sleep coming, and the scheduler's
 * tracepoints time it. No task sleeps in the module: the callback returns before schedule() runs.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/once_lite.h>
#include <linux/sched/debug.h>
#include <linux/sched/task_stack.h>
#include <trace/events/sched.h>

#include "blame/demand.h"
#include "blame/older.h"
#include "blame/release.h"
#include "blame/stamp.h"
#include "compat.h"
#include "describe/sleep_call.h"
#include "describe/throttles.h"
#include "guard.h"
#include "recorder/dispatch.h"
#include "sleeper_table.h"
#include "source/callbacks.h"
#include "source/hook.h"
#include "source/source.h"
#include "symbol.h"
#include "timing/sleep.h"

/* The mutex in sources.c protects all of these. */
static struct tracepoint *switch_tracepoint, *waking_tracepoint;
static bool is_hooked;
/* A self-check's task, until the hook has seen it. */
static struct task_struct *checker __read_mostly;

#ifdef CONFIG_DYNAMIC_FTRACE

/* The scheduler calls these for each group that runs out of CPU quota, and that has some again. */
static struct kontend_text throttle_down, unthrottle_up;
static struct kontend_text throttling __read_mostly; /* from the one to the other */

static noinline void before_throttling(unsigned long ip, struct ftrace_regs *regs)
{
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
	const void *group = (const void *)kontend_ftrace_argument(regs, 0);

	if (kontend_text_has(&throttle_down, ip))
		kontend_throttles_begin(group);
	else
		kontend_throttles_end(group);
#endif
}

/*
 * On arm64 a kretprobe comes before the ftrace callback at @ip, and has already replaced
 * @parent_ip. Its instance keeps the address that it found, which the oldest one had from the call.
 */
static __always_inline unsigned long find_caller(unsigned long ip, unsigned long parent_ip)
{
#if defined(CONFIG_ARM64) && defined(CONFIG_KRETPROBES) && !defined(CONFIG_KRETPROBE_ON_RETHOOK)
	struct kretprobe_instance *instance;

	llist_for_each_entry(instance, current->kretprobe_instances.first, llist) {
		const struct kretprobe *probe = get_kretprobe(instance);

		/* A landing pad and a copy of the link register can precede the callback. */
		if (!probe || ip - (unsigned long)probe->kp.addr > 2 * AARCH64_INSN_SIZE)
			break;
		parent_ip = (unsigned long)instance->ret_addr;
	}
#endif
	return parent_ip;
}

static noinline void describe_sleep(unsigned long parent_ip, struct ftrace_regs *regs,
				    enum kontend_call_kind kind, bool may_be_idle)
{
	struct kontend_origin origin;

	if (may_be_idle && kontend_sleep_is_known_idle(kind))
		return;
	origin = kontend_entry_origin(parent_ip, regs);
	/* A CPU that is going offline cannot wake a reader. RCU watches whatever may sleep. */
	if (likely(cpu_online(raw_smp_processor_id())))
		kontend_sleep_prepare(origin.ip, origin.sp, origin.bp, kind);
}

/* Every sleep pays for this, so it turns away the usual ones that wait for work or a timer. */
static __always_inline void enter_function(unsigned long ip, unsigned long parent_ip,
					   struct ftrace_regs *regs)
{
	unsigned int state = READ_ONCE(current->__state);
	enum kontend_call_kind kind;
	bool may_be_idle;

	if (unlikely(kontend_text_has(&throttling, ip))) {
		before_throttling(ip, regs);
		return;
	}
	if (state == TASK_RUNNING) {
		if (unlikely(READ_ONCE(checker) == current))
			WRITE_ONCE(checker, NULL);
		return;
	}
	if (!(state & (TASK_INTERRUPTIBLE | TASK_NOLOAD)) &&
	    !raw_cpu_read(kontend_current_sleeps) && kontend_sleepers_has_traced(current))
		return;
	kind = kontend_call_kind(current, task_pt_regs(current));
	may_be_idle = (state & TASK_INTERRUPTIBLE) &&
		      !kontend_dispatch_recorders(KONTEND_LOCK_SLEEP) &&
		      !raw_cpu_read(kontend_current_sleeps);
	if (!may_be_idle || kind != KONTEND_CALL_OTHER)
		describe_sleep(find_caller(ip, parent_ip), regs, kind, may_be_idle);
}

static struct kontend_callback *const callback = &kontend_callbacks[KONTEND_CALLBACK_SCHEDULE];

static void before_schedule(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	preempt_disable_notrace();
	if (kontend_callback_is_on(callback))
		enter_function(ip, parent_ip, regs);
	preempt_enable_notrace();
}

/* A PI futex's waiter sleeps in a function of its own, where the kernel has that. */
static int add_rt_mutex_schedule(void)
{
#if defined(KONTEND_HAVE_RT_MUTEX_SCHEDULE) && defined(CONFIG_RT_MUTEXES)
	char name[] = "rt_mutex_schedule";
	unsigned long ip = kontend_symbol_near(default_wake_function, name, false).start;

	/* To match a name, ftrace looks up that of every function. */
	return ip ? ftrace_set_filter_ip(&callback->ops, ip, 0, 0) :
		    ftrace_set_filter(&callback->ops, name, strlen(name), 0);
#else
	return 0;
#endif
}

static void find_throttling(void)
{
	unsigned long start, end;

	throttle_down = kontend_symbol_near(sched_show_task, "tg_throttle_down", false);
	if (!throttle_down.bytes)
		return;
	unthrottle_up = kontend_symbol_near((void *)throttle_down.start, "tg_unthrottle_up", false);
	start = min(throttle_down.start, unthrottle_up.start);
	end = max(throttle_down.start + throttle_down.bytes,
		  unthrottle_up.start + unthrottle_up.bytes);
	if (unthrottle_up.bytes)
		throttling = (struct kontend_text){ start, end - start };
}

/*
 * These share the callback, since registering another takes long. Without them, a holder that is
 * throttled counts as preempted.
 */
static int add_throttling(void)
{
	int err;

	if (!IS_ENABLED(CONFIG_CFS_BANDWIDTH) || !IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_ARGS))
		return 0;
	DO_ONCE_LITE(find_throttling);
	if (!throttling.bytes)
		return 0;
	err = ftrace_set_filter_ip(&callback->ops, unthrottle_up.start, 0, 0) ?:
		      ftrace_set_filter_ip(&callback->ops, throttle_down.start, 0, 0);
	return err == -ENOMEM ? err : 0;
}

static int hook_schedule(void)
{
	int err;

	err = ftrace_set_filter_ip(&callback->ops, (unsigned long)schedule, 0, 1);
	if (!err)
		err = add_rt_mutex_schedule() ?: add_throttling();
	if (!err)
		err = kontend_callback_start(callback, before_schedule, 0);
	if (err)
		kontend_callback_stop(callback);
	return err;
}

static void unhook_schedule(void)
{
	kontend_callback_stop(callback);
	kontend_throttles_forget();
}

#else

static int hook_schedule(void)
{
	return -EOPNOTSUPP;
}

static void unhook_schedule(void)
{
}

#endif

static noinline void switch_sleepers(bool preempt, struct task_struct *prev,
				     struct task_struct *next, unsigned int prev_state)
{
	struct kontend_wait *wait = kontend_sleepers_find_sleep(prev);

	if (wait)
		kontend_sleep_leave_cpu(wait, prev_state, preempt);
	raw_cpu_write(kontend_current_sleeps, false);
	wait = kontend_sleepers_find_sleep(next);
	if (wait)
		kontend_sleep_regain_cpu(wait);
}

static noinline void switch_histories(bool preempt, struct task_struct *prev,
				      struct task_struct *next, unsigned int prev_state)
{
	kontend_history_switch(prev, preempt ? TASK_RUNNING : prev_state, next);
	switch_sleepers(preempt, prev, next, prev_state);
}

/* Both probes make at most one call, so that they save no registers for most switches. */
static void probe_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	kontend_throttles_note(prev);
	if (kontend_demand() && !kontend_stamp_switch(prev, prev_state && !preempt, next))
		switch_histories(preempt, prev, next, prev_state);
	else if (raw_cpu_read(kontend_current_sleeps) || kontend_sleepers_may_have_sleep(next))
		switch_sleepers(preempt, prev, next, prev_state);
}

static noinline void interrupt_sleeper(struct task_struct *task)
{
	if (kontend_demand())
		kontend_history_wake(task);
	kontend_sleep_interrupted(task);
}

static void probe_waking(void *data, struct task_struct *task)
{
	if (!kontend_sleepers_may_have(task) &&
	    (!kontend_demand() || (!kontend_older_sleeps(task) && kontend_stamp_wake(task))))
		return;
	if (likely(in_task()))
		kontend_release_wakes(task, KONTEND_CALLER_ORIGIN());
	else
		interrupt_sleeper(task);
}

static void unregister_probes(void)
{
	tracepoint_probe_unregister(waking_tracepoint, probe_waking, NULL);
	tracepoint_probe_unregister(switch_tracepoint, probe_switch, NULL);
	tracepoint_synchronize_unregister();
}

/* The probes come first, so that every sleep that is described can end. */
static int attach_hooks(void)
{
	int err;

	switch_tracepoint = kontend_symbol_tracepoint("sched_switch");
	waking_tracepoint = kontend_symbol_tracepoint("sched_waking");
	if (!switch_tracepoint || !waking_tracepoint)
		return -EOPNOTSUPP;
	check_trace_callback_type_sched_switch(probe_switch);
	check_trace_callback_type_sched_waking(probe_waking);

	err = tracepoint_probe_register(switch_tracepoint, probe_switch, NULL);
	if (err)
		return err;
	err = tracepoint_probe_register(waking_tracepoint, probe_waking, NULL);
	if (err) {
		tracepoint_probe_unregister(switch_tracepoint, probe_switch, NULL);
		tracepoint_synchronize_unregister();
		return err;
	}
	err = hook_schedule();
	if (err)
		unregister_probes();
	return err;
}

/* A kernel that cannot be hooked is measured all the same, and check() says that it is blind. */
static int attach(void)
{
	int err = kontend_sleeps_alloc();

	if (err)
		return err;
	err = attach_hooks();
	is_hooked = !err;
	if (err == -ENOMEM) {
		kontend_sleeps_free();
		return err;
	}
	if (err)
		pr_info_ratelimited("the scheduler cannot be hooked (%pe)\n", ERR_PTR(err));
	return 0;
}

static void detach(void)
{
	if (is_hooked) {
		unhook_schedule();
		unregister_probes();
	}
	kontend_sleeps_free();
}

/* A hook can be attached and yet see nothing, as after kernel.ftrace_enabled=0. */
static u32 check(void)
{
	WRITE_ONCE(checker, current);
	schedule();
	return xchg(&checker, NULL) ? KONTEND_BLIND_SLEEPS : 0;
}

const struct kontend_source kontend_scheduler_source = {
	.types = KONTEND_SLEEP_TYPES,
	.attach = attach,
	.detach = detach,
	.check = check,
};
