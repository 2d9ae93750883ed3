// SPDX-License-Identifier: GPL-2.0-only
#include "guard.h"

#include <linux/cpu.h>
#include <linux/smp.h>

DEFINE_PER_CPU(bool, kontend_busy);
DEFINE_PER_CPU(unsigned long, kontend_misses);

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

/*
 * Run @function as the only writer of @cpu's memory. This sleeps. The caller serialises calls that
 * concern the same memory.
 */
void kontend_guard_call(unsigned int cpu, void (*function)(void *), void *argument)
{
	struct guarded_call call = { function, argument };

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
