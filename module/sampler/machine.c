// SPDX-License-Identifier: GPL-2.0-only
/* The counters of the system and of each CPU, worked out as /proc does. */
#include <linux/blkdev.h>
#include <linux/cpufreq.h>
#include <linux/kernel_stat.h>
#include <linux/sched/loadavg.h>
#include <linux/slab.h>
#include <linux/tick.h>
#include <linux/units.h>
#include <linux/vmstat.h>

#include "compat.h"
#include "recorder/config.h"
#include "sampler/internal.h"

#define FREQUENCIES (BIT_ULL(PROCESSOR_FREQUENCY) | BIT_ULL(PROCESSOR_MAX_FREQUENCY))

static s64 node_bytes(enum node_stat_item item)
{
	return (s64)global_node_page_state(item) << PAGE_SHIFT;
}

static void read_memory(s64 *values)
{
	struct sysinfo info;
	s64 cached;

	si_meminfo(&info);
	values[MACHINE_FREE] = (s64)info.freeram << PAGE_SHIFT;
	values[MACHINE_AVAILABLE] = (s64)si_mem_available() << PAGE_SHIFT;
	values[MACHINE_SHARED] = (s64)info.sharedram << PAGE_SHIFT;
	values[MACHINE_BUFFER] = (s64)info.bufferram << PAGE_SHIFT;
	cached = node_bytes(NR_FILE_PAGES) - values[MACHINE_BUFFER];
#ifdef CONFIG_SWAP
	cached -= node_bytes(NR_SWAPCACHE);
#endif
	values[MACHINE_CACHED] = max_t(s64, cached, 0);
	values[MACHINE_DIRTY] = node_bytes(NR_FILE_DIRTY);
	values[MACHINE_WRITEBACK] = node_bytes(NR_WRITEBACK);
	values[MACHINE_ACTIVE] = node_bytes(NR_ACTIVE_ANON) + node_bytes(NR_ACTIVE_FILE);
	values[MACHINE_INACTIVE] = node_bytes(NR_INACTIVE_ANON) + node_bytes(NR_INACTIVE_FILE);
}

/* Avoid all_vm_events(), which waits for the hotplug lock and adds up a hundred other counts. */
static void read_events(s64 *values)
{
#ifdef CONFIG_VM_EVENT_COUNTERS
	unsigned int cpu, stall;

	for_each_possible_cpu(cpu) {
		const unsigned long *events = per_cpu(vm_event_states, cpu).event;

		values[MACHINE_PAGED_IN] += events[PGPGIN] << SECTOR_SHIFT;
		values[MACHINE_PAGED_OUT] += events[PGPGOUT] << SECTOR_SHIFT;
		values[MACHINE_MAJOR_FAULTS] += events[PGMAJFAULT];
		values[MACHINE_KSWAPD_RUNS] += events[PAGEOUTRUN];
		for (stall = ALLOCSTALL_NORMAL - ZONE_NORMAL; stall <= ALLOCSTALL_MOVABLE; stall++)
			values[MACHINE_ALLOCATION_STALLS] += events[stall];
	}
	values[MACHINE_KSWAPD_RECLAIMED] = kontend_reclaimed_pages(PGSTEAL_KSWAPD);
	values[MACHINE_DIRECT_RECLAIMED] = kontend_reclaimed_pages(PGSTEAL_DIRECT);
#endif
}

static void sample_system(struct kontend_sampler *sampler, bool closing)
{
	s64 values[NR_MACHINE_COUNTERS] = {
		[MACHINE_PROCESSES] = sampler->all_processes,
		[MACHINE_THREADS] = sampler->all_threads,
		[MACHINE_MISSED] = sampler->normal.missed,
		[MACHINE_FAST_MISSED] = sampler->fast.missed,
	};
	struct kontend_reading reading = {
		.mask = U64_MAX,
		.scope = KONTEND_SCOPE_SYSTEM,
		.closing = closing,
		.values = values,
	};
	unsigned int i;

	for (i = 0; i <= MACHINE_LOAD_15 - MACHINE_LOAD_1; i++)
		values[MACHINE_LOAD_1 + i] = (READ_ONCE(avenrun[i]) * 1000 + FIXED_1 / 2) >> FSHIFT;
	read_memory(values);
	read_events(values);
	if (!sampler->all_processes)
		reading.mask &= ~(BIT_ULL(MACHINE_PROCESSES) | BIT_ULL(MACHINE_THREADS));
	kontend_series_log(sampler, &sampler->system, &reading);
}

/* A CPU without a tick accounts for its idle time only when it wakes. */
static u64 idle_ns(unsigned int cpu, const u64 *times)
{
	u64 idle_us = get_cpu_idle_time_us(cpu, NULL), io_us = get_cpu_iowait_time_us(cpu, NULL);

	if (idle_us == U64_MAX || io_us == U64_MAX)
		return times[CPUTIME_IDLE] + times[CPUTIME_IOWAIT];
	return (idle_us + io_us) * NSEC_PER_USEC;
}

static void sample_times(struct kontend_sampler *sampler, unsigned int cpu, bool closing)
{
	struct sampled_cpu *state = &sampler->cpus[cpu];
	s64 values[NR_PROCESSOR_COUNTERS];
	struct kontend_reading reading = {
		.mask = ~FREQUENCIES,
		.id = cpu,
		.scope = KONTEND_SCOPE_CPU,
		.closing = closing,
		.values = values,
	};
	struct kernel_cpustat stat;
	const u64 *times = stat.cpustat;

	kcpustat_cpu_fetch(&stat, cpu);
	values[PROCESSOR_BUSY] = times[CPUTIME_USER] + times[CPUTIME_NICE] + times[CPUTIME_SYSTEM];
	/* Time moves between idle and iowait, which are read apart, so never go back. */
	values[PROCESSOR_IDLE] = max_t(s64, idle_ns(cpu, times), state->logged[PROCESSOR_IDLE]);
	values[PROCESSOR_INTERRUPT] = times[CPUTIME_IRQ] + times[CPUTIME_SOFTIRQ];
	values[PROCESSOR_STEAL] = times[CPUTIME_STEAL];
	kontend_series_log(sampler, &state->times, &reading);
}

static void sample_frequency(struct kontend_sampler *sampler, unsigned int cpu, bool closing)
{
	s64 values[NR_PROCESSOR_COUNTERS] = {
		[PROCESSOR_FREQUENCY] = (s64)cpufreq_quick_get(cpu) * HZ_PER_KHZ,
		[PROCESSOR_MAX_FREQUENCY] = (s64)cpufreq_quick_get_max(cpu) * HZ_PER_KHZ,
	};
	struct kontend_reading reading = {
		/* Zero means that the driver does not know. */
		.mask = (values[PROCESSOR_FREQUENCY] ? BIT_ULL(PROCESSOR_FREQUENCY) : 0) |
			(values[PROCESSOR_MAX_FREQUENCY] ? BIT_ULL(PROCESSOR_MAX_FREQUENCY) : 0),
		.id = cpu,
		.scope = KONTEND_SCOPE_CPU,
		.closing = closing,
		.values = values,
	};

	kontend_series_log(sampler, &sampler->cpus[cpu].frequencies, &reading);
}

void kontend_machine_sample_frequencies(struct kontend_sampler *sampler, bool closing)
{
	unsigned int cpu;

	if (!(sampler->catalog.provided[KONTEND_SCOPE_CPU] & FREQUENCIES))
		return;
	for_each_online_cpu(cpu) {
		if (kontend_config_has_cpu(&sampler->recorder->config, cpu))
			sample_frequency(sampler, cpu, closing);
	}
}

void kontend_machine_sample(struct kontend_sampler *sampler, bool closing)
{
	unsigned int cpu;

	sampler->yield(sampler);
	sample_system(sampler, closing);
	for_each_online_cpu(cpu) {
		sampler->yield(sampler);
		if (kontend_config_has_cpu(&sampler->recorder->config, cpu))
			sample_times(sampler, cpu, closing);
	}
	if (closing || !kontend_sampler_is_fast(sampler))
		kontend_machine_sample_frequencies(sampler, closing);
}

/* The caller frees @sampler->cpus with kvfree(). */
int kontend_machine_init(struct kontend_sampler *sampler)
{
	unsigned int cpu;

	sampler->system.values = sampler->system_logged;
	sampler->cpus = kvcalloc(nr_cpu_ids, sizeof(*sampler->cpus), GFP_KERNEL);
	if (!sampler->cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		sampler->cpus[cpu].times.values = sampler->cpus[cpu].logged;
		sampler->cpus[cpu].frequencies.values = sampler->cpus[cpu].logged;
	}
	return 0;
}
