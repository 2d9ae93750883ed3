// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/catalog.h"

#include <linux/cpufreq.h>
#include <linux/delay.h>
#include <linux/sched.h>

enum facility {
	ALWAYS,
	SCHED_INFO,
	SCHEDSTATS,
	SYSCALL_BYTES,
	STORAGE_BYTES,
	VM_EVENTS,
	STEAL_TIME,
	CPUFREQ,
	CPUFREQ_READING,
};

static const char *const reasons[] = {
	[SCHED_INFO] = "the kernel lacks CONFIG_SCHED_INFO",
	[SCHEDSTATS] = IS_ENABLED(CONFIG_SCHEDSTATS) ?
			       "schedstats are off; run 'sysctl kernel.sched_schedstats=1'" :
			       "the kernel lacks CONFIG_SCHEDSTATS",
	[SYSCALL_BYTES] = "the kernel lacks CONFIG_TASK_XACCT",
	[STORAGE_BYTES] = "the kernel lacks CONFIG_TASK_IO_ACCOUNTING",
	[VM_EVENTS] = "the kernel lacks CONFIG_VM_EVENT_COUNTERS",
	[STEAL_TIME] = "the kernel lacks CONFIG_PARAVIRT",
	[CPUFREQ] = "no cpufreq driver reports it",
	[CPUFREQ_READING] = "the cpufreq driver does not read it back; turbostat measures it",
};

#define OF_THREAD BIT(KONTEND_SCOPE_THREAD)
#define OF_PROCESS BIT(KONTEND_SCOPE_PROCESS)
#define OF_BOTH (OF_THREAD | OF_PROCESS)
#define OF_SYSTEM BIT(KONTEND_SCOPE_SYSTEM)
#define OF_CPU BIT(KONTEND_SCOPE_CPU)

#define LEVEL(of, bit, name, unit, needs)                         \
	{                                                         \
		name, OF_##of, bit, KONTEND_UNIT_##unit, 0, needs \
	}
#define TOTAL(of, bit, name, unit, needs)                                                  \
	{                                                                                  \
		name, OF_##of, bit, KONTEND_UNIT_##unit, KONTEND_COUNTER_CUMULATIVE, needs \
	}

static const struct counter {
	const char *name;
	u8 scopes;
	u8 bit;
	u8 unit;
	u8 flags;
	u8 needs;
} counters[] = {
	TOTAL(BOTH, SUM_USER, "user_ns", NS, ALWAYS),
	TOTAL(BOTH, SUM_SYSTEM, "system_ns", NS, ALWAYS),
	TOTAL(BOTH, SUM_MINOR_FAULTS, "minor_faults", COUNT, ALWAYS),
	TOTAL(BOTH, SUM_MAJOR_FAULTS, "major_faults", COUNT, ALWAYS),
	TOTAL(BOTH, SUM_VOLUNTARY, "voluntary_switches", COUNT, ALWAYS),
	TOTAL(BOTH, SUM_INVOLUNTARY, "involuntary_switches", COUNT, ALWAYS),
	TOTAL(BOTH, SUM_RUN_QUEUE, "run_queue_ns", NS, SCHED_INFO),
	TOTAL(BOTH, SUM_IO_WAIT, "io_wait_ns", NS, SCHEDSTATS),
	TOTAL(BOTH, SUM_IO_WAITS, "io_waits", COUNT, SCHEDSTATS),
	TOTAL(BOTH, SUM_MIGRATIONS, "migrations", COUNT, ALWAYS),

	LEVEL(THREAD, THREAD_STATE, "state", LETTER, ALWAYS),
	LEVEL(THREAD, THREAD_PRIORITY, "priority", COUNT, ALWAYS),
	LEVEL(THREAD, THREAD_CPU, "cpu", COUNT, ALWAYS),

	TOTAL(PROCESS, PROCESS_READ, "read_bytes", BYTES, SYSCALL_BYTES),
	TOTAL(PROCESS, PROCESS_WRITTEN, "written_bytes", BYTES, SYSCALL_BYTES),
	TOTAL(PROCESS, PROCESS_STORAGE_READ, "storage_read_bytes", BYTES, STORAGE_BYTES),
	TOTAL(PROCESS, PROCESS_STORAGE_WRITTEN, "storage_written_bytes", BYTES, STORAGE_BYTES),
	LEVEL(PROCESS, PROCESS_RESIDENT, "resident_bytes", BYTES, ALWAYS),
	LEVEL(PROCESS, PROCESS_SHARED, "shared_bytes", BYTES, ALWAYS),
	LEVEL(PROCESS, PROCESS_THREADS, "threads", COUNT, ALWAYS),

	LEVEL(SYSTEM, MACHINE_LOAD_1, "load_1", THOUSANDTHS, ALWAYS),
	LEVEL(SYSTEM, MACHINE_LOAD_5, "load_5", THOUSANDTHS, ALWAYS),
	LEVEL(SYSTEM, MACHINE_LOAD_15, "load_15", THOUSANDTHS, ALWAYS),
	LEVEL(SYSTEM, MACHINE_PROCESSES, "processes", COUNT, ALWAYS),
	LEVEL(SYSTEM, MACHINE_THREADS, "threads", COUNT, ALWAYS),
	LEVEL(SYSTEM, MACHINE_FREE, "free_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_AVAILABLE, "available_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_SHARED, "shared_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_BUFFER, "buffer_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_CACHED, "cached_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_DIRTY, "dirty_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_WRITEBACK, "writeback_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_ACTIVE, "active_bytes", BYTES, ALWAYS),
	LEVEL(SYSTEM, MACHINE_INACTIVE, "inactive_bytes", BYTES, ALWAYS),
	TOTAL(SYSTEM, MACHINE_PAGED_IN, "paged_in_bytes", BYTES, VM_EVENTS),
	TOTAL(SYSTEM, MACHINE_PAGED_OUT, "paged_out_bytes", BYTES, VM_EVENTS),
	TOTAL(SYSTEM, MACHINE_MAJOR_FAULTS, "major_faults", COUNT, VM_EVENTS),
	TOTAL(SYSTEM, MACHINE_ALLOCATION_STALLS, "allocation_stalls", COUNT, VM_EVENTS),
	TOTAL(SYSTEM, MACHINE_KSWAPD_RUNS, "kswapd_runs", COUNT, VM_EVENTS),
	TOTAL(SYSTEM, MACHINE_KSWAPD_RECLAIMED, "kswapd_reclaimed_pages", COUNT, VM_EVENTS),
	TOTAL(SYSTEM, MACHINE_DIRECT_RECLAIMED, "direct_reclaimed_pages", COUNT, VM_EVENTS),
	TOTAL(SYSTEM, MACHINE_MISSED, "missed_ticks", COUNT, ALWAYS),
	TOTAL(SYSTEM, MACHINE_FAST_MISSED, "missed_fast_ticks", COUNT, ALWAYS),

	TOTAL(CPU, PROCESSOR_BUSY, "busy_ns", NS, ALWAYS),
	TOTAL(CPU, PROCESSOR_IDLE, "idle_ns", NS, ALWAYS),
	TOTAL(CPU, PROCESSOR_INTERRUPT, "interrupt_ns", NS, ALWAYS),
	TOTAL(CPU, PROCESSOR_STEAL, "steal_ns", NS, STEAL_TIME),
	LEVEL(CPU, PROCESSOR_FREQUENCY, "frequency_hz", HERTZ, CPUFREQ_READING),
	LEVEL(CPU, PROCESSOR_MAX_FREQUENCY, "max_frequency_hz", HERTZ, CPUFREQ),
};

/* The schedstats static key is not exported, so see whether a wake-up is counted. */
static bool schedstats_are_on(void)
{
#ifdef CONFIG_SCHEDSTATS
	u64 wakeups = READ_ONCE(current->stats.nr_wakeups);

	usleep_range(50, 100);
	return READ_ONCE(current->stats.nr_wakeups) != wakeups;
#else
	return false;
#endif
}

static bool any_cpu_has(unsigned int (*frequency)(unsigned int cpu))
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		if (frequency(cpu))
			return true;
	}
	return false;
}

/* Returns counter @index of all the scopes' counters in turn, or NULL past the last. */
static const struct counter *find(u32 index, u32 *scope)
{
	const struct counter *counter;

	for (*scope = 0; *scope < KONTEND_NR_SCOPES; ++*scope) {
		for (counter = counters; counter < counters + ARRAY_SIZE(counters); counter++) {
			if ((counter->scopes & BIT(*scope)) && !index--)
				return counter;
		}
	}
	return NULL;
}

/*
 * This sleeps. Under a driver that cannot read the frequency, as intel_pstate and amd-pstate cannot,
 * cpufreq_quick_get() returns the policy's minimum or a request, and cpufreq_get() returns 0.
 */
void kontend_catalog_init(struct kontend_catalog *catalog)
{
	const struct counter *counter;
	u32 index, scope;

	*catalog = (struct kontend_catalog){
		.facilities = BIT(ALWAYS) | IS_ENABLED(CONFIG_SCHED_INFO) << SCHED_INFO |
			      schedstats_are_on() << SCHEDSTATS |
			      IS_ENABLED(CONFIG_TASK_XACCT) << SYSCALL_BYTES |
			      IS_ENABLED(CONFIG_TASK_IO_ACCOUNTING) << STORAGE_BYTES |
			      IS_ENABLED(CONFIG_VM_EVENT_COUNTERS) << VM_EVENTS |
			      IS_ENABLED(CONFIG_PARAVIRT) << STEAL_TIME |
			      any_cpu_has(cpufreq_quick_get_max) << CPUFREQ |
			      any_cpu_has(cpufreq_get) << CPUFREQ_READING,
	};
	for (index = 0; (counter = find(index, &scope)); index++) {
		if (catalog->facilities & BIT(counter->needs))
			catalog->provided[scope] |= BIT_ULL(counter->bit);
	}
}

static const char *why_absent(const struct kontend_catalog *catalog, enum facility needs)
{
	if (needs == CPUFREQ_READING && !(catalog->facilities & BIT(CPUFREQ)))
		return reasons[CPUFREQ];
	return reasons[needs];
}

int kontend_catalog_get(const struct kontend_catalog *catalog, struct kontend_counter_info *info)
{
	u32 index = info->index, scope;
	const struct counter *counter = find(index, &scope);

	if (!counter)
		return -ENOENT;
	*info = (struct kontend_counter_info){
		.index = index,
		.scope = scope,
		.bit = counter->bit,
		.unit = counter->unit,
		.flags = counter->flags,
	};
	strscpy(info->name, counter->name, sizeof(info->name));
	if (!(catalog->facilities & BIT(counter->needs)))
		strscpy(info->absent, why_absent(catalog, counter->needs), sizeof(info->absent));
	return 0;
}
