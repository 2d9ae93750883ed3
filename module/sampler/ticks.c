// SPDX-License-Identifier: GPL-2.0-only
/* The sampler's thread: passes at two rates, on absolute deadlines. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>

#include "isolation.h"
#include "recorder/config.h"
#include "sampler/internal.h"

#define STEPS_BETWEEN_BREAKS 32
#define READER_WAIT_US 500
#define SLACK_NS (10 * NSEC_PER_USEC)

bool kontend_sampler_should_run(const struct kontend_sampler *sampler)
{
	return sampler->enabled && !(sampler->config.flags & KONTEND_SAMPLER_PAUSED);
}

/* If a tick is due, take the latest, and count those before it as missed. */
static bool take_tick(struct sampler_rate *rate, u64 period_ns)
{
	u64 now = ktime_get_ns(), missed;

	if (now < rate->deadline_ns)
		return false;
	missed = div64_u64(now - rate->deadline_ns, period_ns);
	rate->missed += missed;
	rate->deadline_ns += (missed + 1) * period_ns;
	return true;
}

static void pass_fast_if_due(struct kontend_sampler *sampler)
{
	if (!kontend_sampler_is_fast(sampler) || !kontend_sampler_should_run(sampler) ||
	    sampler->closing || !take_tick(&sampler->fast, sampler->config.fast_period_ns))
		return;
	kontend_tasks_sample_watched(sampler);
	kontend_machine_sample_frequencies(sampler, false);
	sampler->fast.passes++;
}

/* Between two subjects of a normal pass, make way for the reader, ioctls and fast passes. */
static void take_a_break(struct kontend_sampler *sampler)
{
	bool wait;

	do {
		/* A caller that is disabling the recorder is not reading, so do not wait. */
		wait = sampler->enabled && kontend_series_should_wait(sampler);
		if (!wait && ++sampler->steps % STEPS_BETWEEN_BREAKS)
			return;
		mutex_unlock(&sampler->mutex);
		if (wait)
			usleep_range_state(READER_WAIT_US, 2 * READER_WAIT_US, TASK_IDLE);
		cond_resched();
		mutex_lock(&sampler->mutex);
		pass_fast_if_due(sampler);
	} while (wait);
}

static void pass(struct kontend_sampler *sampler, bool closing)
{
	sampler->closing = closing;
	kontend_follow_search(sampler);
	kontend_machine_sample(sampler, closing);
	kontend_tasks_sample(sampler, closing);
	sampler->closing = false;
	sampler->normal.passes++;
}

/* Run the passes that are due. Returns the time of the next one. */
static ktime_t work(struct kontend_sampler *sampler)
{
	if (kontend_sampler_should_run(sampler)) {
		pass_fast_if_due(sampler);
		if (take_tick(&sampler->normal, sampler->config.period_ns))
			pass(sampler, false);
	}
	/* An ioctl during either pass may have changed whether the sampler should run. */
	while (sampler->sampling && !kontend_sampler_should_run(sampler)) {
		pass(sampler, true);
		WRITE_ONCE(sampler->sampling, kontend_sampler_should_run(sampler));
		wake_up_all(&sampler->closed);
	}
	if (!sampler->sampling)
		return KTIME_MAX;
	if (kontend_sampler_is_fast(sampler))
		return min(sampler->normal.deadline_ns, sampler->fast.deadline_ns);
	return sampler->normal.deadline_ns;
}

/*
 * Move this thread off isolated CPUs, again and again since hotplug can undo an affinity. If it
 * shares the rings, it must also keep to their CPUs, even if all of those are isolated. While they
 * are all offline, records are counted as undelivered.
 */
static void keep_to_cpus(const struct kontend_config *config)
{
	bool needs_ring = (config->flags & KONTEND_CONFIG_CPU_FILTER) &&
			  kontend_series_share_rings(config);
	cpumask_var_t cpus;
	unsigned int cpu;

	if ((!needs_ring && !kontend_has_isolated_cpus()) || !zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return;
	for_each_possible_cpu(cpu) {
		if (!kontend_cpu_is_isolated(cpu) &&
		    (!needs_ring || kontend_config_has_cpu(config, cpu)))
			cpumask_set_cpu(cpu, cpus);
	}
	if (needs_ring && !cpumask_intersects(cpus, cpu_online_mask)) {
		for_each_possible_cpu(cpu) {
			if (kontend_config_has_cpu(config, cpu))
				cpumask_set_cpu(cpu, cpus);
		}
	}
	if (cpumask_intersects(cpus, cpu_online_mask) && !cpumask_subset(current->cpus_ptr, cpus))
		set_cpus_allowed_ptr(current, cpus);
	free_cpumask_var(cpus);
}

int kontend_sampler_run(void *data)
{
	struct kontend_sampler *sampler = data;

	sampler->yield = take_a_break;
	for (;;) {
		ktime_t deadline;

		keep_to_cpus(&sampler->recorder->config);
		mutex_lock(&sampler->mutex);
		deadline = work(sampler);
		WRITE_ONCE(sampler->changed, false);
		mutex_unlock(&sampler->mutex);

		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!READ_ONCE(sampler->changed) && ktime_before(ktime_get(), deadline))
			schedule_hrtimeout_range(&deadline, SLACK_NS, HRTIMER_MODE_ABS);
		__set_current_state(TASK_RUNNING);
		/* While passes overrun this thread never sleeps, which Tasks RCU would wait for. */
		cond_resched_tasks_rcu_qs();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}
