// SPDX-License-Identifier: GPL-2.0-only
/*
 * While this is loaded, two CPUs fight over one of the kernel's own locks. They only call
 * ordinary functions; a slow probe on a tracepoint inside the lock makes them meet.
 * It is for test guests only.
 */
#include <linux/console.h>
#include <linux/delay.h>
#include <linux/gfp.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/timer.h>
#include <linux/tracepoint.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 256
#endif

#define HOLD_US 200
#define NR_CONTENDERS 2

static char *lock = "own";
module_param(lock, charp, 0444);
MODULE_PARM_DESC(lock, "allocator, runqueue, timer, console, own or interrupt");

static bool tireless;
module_param(tireless, bool, 0444);
MODULE_PARM_DESC(tireless, "Hold up Tasks RCU, as a busy kernel thread does");

static struct task_struct *contenders[NR_CONTENDERS];
static DEFINE_RAW_SPINLOCK(obstacles_own_lock);

static void never_fires(struct timer_list *unused)
{
}

static DEFINE_TIMER(timer, never_fires);

/* Too large for the per-CPU lists, so it takes the zone's lock. Each node has its own zones. */
static void use_allocator(unsigned int side)
{
	struct page *page = alloc_pages_node(0, GFP_KERNEL, PAGE_ALLOC_COSTLY_ORDER + 1);

	if (page)
		__free_pages(page, PAGE_ALLOC_COSTLY_ORDER + 1);
}

static void use_runqueue(unsigned int side)
{
	if (side)
		set_user_nice(contenders[0], !task_nice(contenders[0]));
	else
		usleep_range(HOLD_US, 2 * HOLD_US);
}

static void use_timer(unsigned int side)
{
	mod_timer(&timer, jiffies + (1 + side) * 3600 * HZ);
}

static void use_console(unsigned int side)
{
	console_lock();
	udelay(HOLD_US);
	console_unlock();
}

static noinline void use_own(unsigned int side)
{
	char frame[FRAME_BYTES];

	barrier_data(frame);
	raw_spin_lock(&obstacles_own_lock);
	udelay(HOLD_US);
	raw_spin_unlock(&obstacles_own_lock);
	/* A test-and-set lock would otherwise starve the other CPU, and each grace period. */
	udelay(HOLD_US / 4);
	barrier_data(frame);
}

static void use_own_in_interrupt(struct irq_work *work)
{
	use_own(0);
	/* A tail call would leave this frame off the stack. */
	barrier();
}

static void use_interrupt(unsigned int side)
{
	static struct irq_work work = IRQ_WORK_INIT_HARD(use_own_in_interrupt);

	if (side) {
		local_irq_disable();
		use_own(side);
		local_irq_enable();
	} else {
		irq_work_queue(&work);
		irq_work_sync(&work);
	}
}

static const struct target {
	const char *lock;
	void (*use)(unsigned int side);
	const char *tracepoint;
} targets[] = {
	{ "allocator", use_allocator, "mm_page_alloc_zone_locked" },
	{ "runqueue", use_runqueue, "sched_switch" },
	{ "timer", use_timer, "timer_start" },
	{ "console", use_console },
	{ "own", use_own },
	{ "interrupt", use_interrupt },
};

static const struct target *target;
static struct tracepoint *probed;

/* It looks at no argument, so it fits any tracepoint. */
static void dawdle(void *unused)
{
	if (current == contenders[0] || current == contenders[1])
		udelay(HOLD_US);
}

static void probe_if_wanted(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, target->tracepoint) &&
	    !tracepoint_probe_register(tracepoint, dawdle, NULL))
		probed = tracepoint;
}

static int contend(void *side)
{
	while (!kthread_should_stop()) {
		target->use((unsigned long)side);
		/* While a thread is tireless, no ftrace callback can be unregistered. */
		if (tireless)
			cond_resched();
		else
			cond_resched_tasks_rcu_qs();
	}
	return 0;
}

static void stop(void)
{
	unsigned int side = NR_CONTENDERS;

	/* The second uses the first. */
	while (side--) {
		if (!IS_ERR_OR_NULL(contenders[side]))
			kthread_stop(contenders[side]);
	}
	timer_delete_sync(&timer);
	if (probed) {
		tracepoint_probe_unregister(probed, dawdle, NULL);
		tracepoint_synchronize_unregister();
	}
}

static int __init obstacles_init(void)
{
	unsigned long side;

	for (target = targets; strcmp(target->lock, lock);) {
		if (++target == targets + ARRAY_SIZE(targets))
			return -EINVAL;
	}
	if (target->tracepoint) {
		for_each_kernel_tracepoint(probe_if_wanted, NULL);
		if (!probed)
			return -ENOENT;
	}
	for (side = 0; side < NR_CONTENDERS; side++) {
		contenders[side] = kthread_run_on_cpu(contend, (void *)side, side, "contender/%u");
		if (IS_ERR(contenders[side])) {
			stop();
			return PTR_ERR(contenders[side]);
		}
	}
	return 0;
}

static void __exit obstacles_exit(void)
{
	stop();
}

module_init(obstacles_init);
module_exit(obstacles_exit);

MODULE_DESCRIPTION("Contention on the kernel's own locks, for testing kontend");
MODULE_LICENSE("GPL");
