// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/sched.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "scenarios.h"

static __printf(1, 2) void log_through_list(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	kontend_vlog(format, arguments);
	va_end(arguments);
}

static noinline int leave_early(u64 ms)
{
	KONTEND_FUNCTION();
	KONTEND_SCOPE("scope");

	usleep_range(ms * USEC_PER_MSEC, (ms + 1) * USEC_PER_MSEC);
	if (ms)
		return 0;
	kontend_log("not reached");
	return -EINVAL;
}

static void in_interrupt_context(struct irq_work *work)
{
	kontend_log("interrupt");
}

int annotated_vocabulary(u64 ms)
{
	static struct irq_work work = IRQ_WORK_INIT_HARD(in_interrupt_context);
	char text[] = "copied";

	KONTEND_FUNCTION_ENTER();
	kontend_log("%s %d", text, 42);
	log_through_list("list %x", 255);
	kontend_log_message(KONTEND_NAME("packet"), "a\0b", 3);
	kontend_log_entry(KONTEND_NAME(text), U64_MAX, 7);
	memset(text, 'x', sizeof(text) - 1);
	leave_early(ms);
	KONTEND_INTERVAL("explicit", 1000, 3500);
	KONTEND_COUNTER_SET("balance", 5);
	KONTEND_COUNTER_ADD("balance", -12);
	kontend_reset();
	irq_work_queue(&work);
	irq_work_sync(&work);
	KONTEND_FUNCTION_EXIT();
	return 0;
}

/* Sets the threshold first, if @threshold is one. */
int annotated_levels(u64 threshold)
{
	if (threshold <= KONTEND_LEVEL_OFF)
		kontend_set_level(threshold);
	KONTEND_INTERVAL_LEVEL("debug", 1, 2, KONTEND_LEVEL_DEBUG);
	KONTEND_INTERVAL("info", 1, 2);
	KONTEND_SCOPE_LEVEL("important", KONTEND_LEVEL_IMPORTANT);
	return 0;
}

int annotated_long_messages(u64 bytes)
{
	static const char zeros[2 * KONTEND_MAX_MESSAGE_BYTES];

	if (bytes > sizeof(zeros))
		return -EINVAL;
	kontend_log("%*s", (int)bytes, "");
	kontend_log_message(0, zeros, bytes);
	return 0;
}

/* A message that shows any tear: a number, and then as many copies of its last digit as it says. */
static void log_checkable(unsigned int number)
{
	char digits[200];

	memset(digits, '0' + number % 10, sizeof(digits));
	kontend_log("%u %.*s", number, number % 200, digits);
}

int annotated_flood(u64 count)
{
	while (count--) {
		log_checkable(count);
		cond_resched();
	}
	return 0;
}

#ifdef CONFIG_X86
KONTEND_TIMER_QUIET(nmi, "in an NMI");

static atomic_t nmis_handled;

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	KONTEND_TIMER_BEGIN(nmi);
	log_checkable(atomic_read(&nmis_handled));
	KONTEND_TIMER_END(nmi);
	atomic_inc(&nmis_handled);
	return NMI_HANDLED;
}

/* Sends CPU 0 @count NMIs, one after another, each of which logs. */
int annotated_nmis(u64 count)
{
	int sent, err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);

	if (err)
		return err;
	atomic_set(&nmis_handled, 0);
	for (sent = 0; sent < count; sent++) {
		preempt_disable();
		apic->send_IPI_mask(cpumask_of(0), NMI_VECTOR);
		preempt_enable();
		do {
			usleep_range(50, 100);
		} while (atomic_read(&nmis_handled) <= sent);
	}
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return 0;
}
#else
int annotated_nmis(u64 count)
{
	return -EOPNOTSUPP;
}
#endif

int annotated_oops(u64 address)
{
	kontend_log("last words\n\033[2J");
	return READ_ONCE(*(int *)(unsigned long)address);
}
