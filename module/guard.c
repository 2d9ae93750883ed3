// SPDX-License-Identifier: GPL-2.0-only
#include "guard.h"

#include <linux/cpu.h>
#include <linux/sched.h>
#include <linux/smp.h>

#include "isolation.h"

DEFINE_PER_CPU(u8, kontend_guard);
DEFINE_PER_CPU(unsigned int, kontend_borrower);
DEFINE_PER_CPU(unsigned long, kontend_misses);

/* Nothing has entered any guard yet. */
void __init kontend_guard_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (kontend_cpu_is_isolated(cpu))
			per_cpu(kontend_guard, cpu) = KONTEND_GUARD_LENDS;
	}
}

/* Does kontend_guard_call() do without interrupting @cpu? */
bool kontend_guard_is_lent(unsigned int cpu)
{
	return READ_ONCE(per_cpu(kontend_guard, cpu)) & KONTEND_GUARD_LENDS;
}

u64 kontend_guard_misses(void)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(kontend_misses, cpu));
	return sum;
}

struct guarded_call {
	void (*function)(void *argument);
	void *argument;
};

/* Call this from a thread or an IPI only: neither can have interrupted the guard. */
void kontend_guard_call_here(void (*function)(void *), void *argument)
{
	unsigned long flags;

	if (WARN_ON_ONCE(!kontend_guard_enter(&flags)))
		return;
	function(argument);
	kontend_guard_leave(flags);
}

static void call_guarded(void *data)
{
	const struct guarded_call *call = data;

	kontend_guard_call_here(call->function, call->argument);
}

/* Interrupts are off. The lender goes first, and may be waiting. */
static noinline bool try_borrowing(unsigned int cpu, const struct guarded_call *call)
{
	unsigned int *borrower = per_cpu_ptr(&kontend_borrower, cpu);
	bool is_free;

	/* Pairs with the barrier in kontend_guard_await_borrower(). */
	if (cmpxchg(borrower, 0, raw_smp_processor_id() + 1))
		return false;
	/* Pairs with the store in kontend_guard_leave(). */
	is_free = !(smp_load_acquire(per_cpu_ptr(&kontend_guard, cpu)) & KONTEND_GUARD_BUSY);
	if (is_free)
		call->function(call->argument);
	/* Pairs with the acquire in kontend_guard_await_borrower(). */
	smp_store_release(borrower, 0);
	return is_free;
}

static void call_borrowing(unsigned int cpu, struct guarded_call *call)
{
	bool is_done = false;

	while (!is_done) {
		cond_resched();
		local_irq_disable();
		is_done = cpu == smp_processor_id();
		if (is_done)
			call_guarded(call);
		else
			is_done = try_borrowing(cpu, call);
		local_irq_enable();
	}
}

/*
 * Run @function as the only writer of @cpu's memory, though perhaps on another CPU. This sleeps.
 * The caller serialises calls that concern the same memory.
 */
void kontend_guard_call(unsigned int cpu, void (*function)(void *), void *argument)
{
	struct guarded_call call = { function, argument };

	if (kontend_guard_is_lent(cpu)) {
		call_borrowing(cpu, &call);
		return;
	}
	/* The hotplug lock may be the very one that is stuck: take it only for an offline CPU. */
	if (!smp_call_function_single(cpu, call_guarded, &call, true))
		return;
	cpus_read_lock();
	if (cpu_online(cpu))
		smp_call_function_single(cpu, call_guarded, &call, true);
	else
		function(argument);
	cpus_read_unlock();
}
