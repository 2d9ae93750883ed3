// SPDX-License-Identifier: GPL-2.0-only
#include "control/lifecycle.h"

#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "blame/blame.h"
#include "blame/older.h"
#include "clock.h"
#include "compat.h"
#include "control/spin_watch.h"
#include "recorder/config.h"
#include "recorder/dispatch.h"
#include "recorder/table_read.h"
#include "recorder/thread_table.h"
#include "source/sources.h"
#include "source/thread_times.h"

static void refresh_clock(struct work_struct *work)
{
	struct kontend_recorder *recorder = container_of(work, typeof(*recorder), clock_work.work);
	unsigned int cpu;

	kontend_clock_synchronize(&recorder->clock);
	for_each_possible_cpu(cpu) {
		struct kontend_ring *ring = &kontend_recorder_cpu(recorder, cpu)->ring;

		if (ring->header)
			kontend_ring_set_clock(ring, &recorder->clock);
	}
	if (recorder->clock.id != KONTEND_CLOCK_MONOTONIC)
		queue_delayed_work(system_dfl_wq, &recorder->clock_work, HZ);
}

/* Allocate for every possible CPU, since waits arrive before any hotplug callback could run. */
static int alloc_buffers(struct kontend_recorder *recorder, const struct kontend_memory_plan *plan)
{
	const struct kontend_config *config = &recorder->config;
	unsigned int cpu;
	int err = 0;

	if (config->flags & KONTEND_CONFIG_THREAD_TIMES) {
		recorder->threads = kontend_thread_table_create();
		if (!recorder->threads)
			return -ENOMEM;
	}
	if (config->flags & KONTEND_CONFIG_BLAME) {
		err = kontend_blame_get();
		if (err)
			return err;
		recorder->format.blame = KONTEND_FLAG_BLAME;
	}
	if (kontend_config_wants_sleeps(config)) {
		recorder->samples = kontend_stack_samples_create(&recorder->readers);
		if (!recorder->samples)
			return -ENOMEM;
	}
	for_each_possible_cpu(cpu) {
		struct kontend_table_sizes sizes = cpu_online(cpu) ? plan->online : plan->offline;
		struct kontend_recorder_cpu *local = kontend_recorder_cpu(recorder, cpu);

		if (!kontend_config_has_cpu(config, cpu))
			continue;
		if (fatal_signal_pending(current))
			return -EINTR;
		if (sizes.waits)
			err = kontend_table_init(&local->table, &recorder->format, sizes.waits,
						 cpu_to_node(cpu));
		if (!err && sizes.holds)
			err = kontend_table_init(&local->holds, &recorder->format, sizes.holds,
						 cpu_to_node(cpu));
		if (!err && (config->flags & KONTEND_CONFIG_EVENTS))
			err = kontend_ring_init(&local->ring, config, cpu, &recorder->readers);
		if (err)
			return err;
		local->holds.is_of_holds = true;
		local->ring.takes_waits = kontend_config_rings_take_waits(config);
	}
	return 0;
}

/* Fail if memory is short, rather than have the kernel reclaim or kill to make room. */
static int alloc_buffers_if_they_fit(struct kontend_recorder *recorder)
{
	/* Without this mutex, several callers would each count on the same free memory. */
	static DEFINE_MUTEX(one_at_a_time);
	struct kontend_memory_plan plan = kontend_config_plan(&recorder->config);
	int err = -ENOMEM;

	/* Each recorder that blames counts the memory that they all share for it. */
	recorder->memory_bytes = plan.bytes;
	if (recorder->config.flags & KONTEND_CONFIG_BLAME)
		recorder->memory_bytes += kontend_blame_bytes();

	if (mutex_lock_killable(&one_at_a_time))
		return -EINTR;
	if (recorder->memory_bytes >> PAGE_SHIFT <= si_mem_available() / 2)
		err = alloc_buffers(recorder, &plan);
	mutex_unlock(&one_at_a_time);
	return err;
}

static void destroy(struct kref *users)
{
	struct kontend_recorder *recorder = container_of(users, typeof(*recorder), users);
	unsigned int cpu;

	/* Stop the writers, then the worker, then queued wake-ups, before freeing memory. */
	kontend_recorder_disable(recorder);
	if (recorder->sampler)
		recorder->sampler_ops->destroy(recorder->sampler);
	cancel_delayed_work_sync(&recorder->clock_work);
	kontend_stack_samples_stop(recorder->samples);
	kontend_thread_table_destroy(recorder->threads);
	for_each_possible_cpu(cpu) {
		kontend_ring_destroy(&kontend_recorder_cpu(recorder, cpu)->ring);
		kontend_table_destroy(&kontend_recorder_cpu(recorder, cpu)->table);
		kontend_table_destroy(&kontend_recorder_cpu(recorder, cpu)->holds);
	}
	/* The thread that ran a wake-up may still be looking at it. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !arch_irq_work_has_interrupt())
		synchronize_rcu();
	kontend_stack_samples_destroy(recorder->samples);
	if (recorder->format.blame)
		kontend_blame_put();
	free_percpu(recorder->cpus);
	kontend_filter_destroy(&recorder->filter);
	put_pid_ns(recorder->format.pid_ns);
	mutex_destroy(&recorder->mutex);
	kfree(recorder);
}

void kontend_recorder_put(struct kontend_recorder *recorder)
{
	if (recorder)
		kref_put(&recorder->users, destroy);
}

/* @config has been resolved. Records will hold the ids of @pid_ns. */
struct kontend_recorder *kontend_recorder_create(const struct kontend_config *config,
						 struct pid_namespace *pid_ns)
{
	struct kontend_recorder *recorder;
	int err;

	recorder = kzalloc(sizeof(*recorder), GFP_KERNEL);
	if (!recorder)
		return ERR_PTR(-ENOMEM);
	recorder->cpus = alloc_percpu(struct kontend_recorder_cpu);
	if (!recorder->cpus) {
		kfree(recorder);
		return ERR_PTR(-ENOMEM);
	}

	recorder->config = *config;
	recorder->min_wait_ns = config->min_wait_ns;
	recorder->format = (struct kontend_wait_format){
		.depth = config->stack_depth,
		.user_depth = config->user_stack_depth,
		.app_depth = kontend_config_app_depth(config),
		.keeps_idle = kontend_config_types(config) & BIT(KONTEND_LOCK_SLEEP),
		.flags = config->flags,
		.pid_ns = get_pid_ns(pid_ns),
	};
	kref_init(&recorder->users);
	mutex_init(&recorder->mutex);
	init_waitqueue_head(&recorder->readers);
	INIT_DELAYED_WORK(&recorder->clock_work, refresh_clock);

	err = kontend_filter_init(&recorder->filter, config, kontend_config_types(config));
	if (!err)
		err = alloc_buffers_if_they_fit(recorder);
	if (err) {
		kontend_recorder_put(recorder);
		return ERR_PTR(err);
	}
	if (config->flags & KONTEND_CONFIG_EVENTS)
		refresh_clock(&recorder->clock_work.work);
	return recorder;
}

static struct kontend_coverage check_sources(struct kontend_recorder *recorder)
{
	struct kontend_sources_health health = {};

	if (kontend_config_wants_waits(&recorder->config))
		health = kontend_sources_check();
	if (!recorder->samples)
		health.blind &= ~KONTEND_BLIND_SLEEPS;
	if (!(recorder->filter.type_mask & BIT(KONTEND_LOCK_RWSEM_WRITE)))
		health.blind &= ~KONTEND_BLIND_RWSEM_SPINS;
	recorder->blind |= health.blind;
	return (struct kontend_coverage){ ktime_get_ns(), health.missed };
}

void kontend_recorder_update_coverage(struct kontend_recorder *recorder)
{
	struct kontend_coverage now;

	lockdep_assert_held(&recorder->mutex);
	if (!recorder->enabled)
		return;
	now = check_sources(recorder);
	recorder->total.duration_ns += now.duration_ns - recorder->last_check.duration_ns;
	recorder->total.missed += now.missed - recorder->last_check.missed;
	recorder->last_check = now;
	if (recorder->format.blame)
		kontend_spin_watch_account(&recorder->spin_watch, &recorder->spin_watch_mark);
}

/* The lock types whose sources @recorder needs. */
static u32 needed_types(const struct kontend_recorder *recorder)
{
	u32 types = recorder->filter.type_mask | (recorder->samples ? BIT(KONTEND_LOCK_SLEEP) : 0);

	/* The spinlock watch points to open waits, whose memory goes with the last source. */
	return !types && recorder->format.blame ? BIT(KONTEND_LOCK_SPINLOCK) : types;
}

static int start_taking_waits(struct kontend_recorder *recorder)
{
	int err = kontend_sources_get(needed_types(recorder));

	if (err)
		return err;
	recorder->last_check = check_sources(recorder);
	err = kontend_dispatch_add(recorder);
	if (err) {
		kontend_sources_put(needed_types(recorder));
	} else if (recorder->format.blame) {
		kontend_older_begin();
		kontend_spin_watch_get(&recorder->spin_watch_mark);
	}
	return err;
}

int kontend_recorder_enable(struct kontend_recorder *recorder)
{
	int err = 0;

	mutex_lock(&recorder->mutex);
	if (recorder->enabled)
		goto unlock;
	/* Hooking takes a while, so threads are timed from before it until after the unhooking. */
	err = kontend_thread_times_start(recorder);
	if (err)
		goto unlock;
	err = start_taking_waits(recorder);
	if (err) {
		kontend_thread_times_stop(recorder);
		goto unlock;
	}
	WRITE_ONCE(recorder->enabled, true);
	if (recorder->sampler)
		recorder->sampler_ops->set_enabled(recorder->sampler, true);
unlock:
	mutex_unlock(&recorder->mutex);
	return err;
}

/* Give @recorder every wait that has ended. The caller holds its mutex. */
void kontend_recorder_settle(struct kontend_recorder *recorder)
{
	if (recorder->enabled)
		kontend_sources_settle(needed_types(recorder));
}

void kontend_recorder_disable(struct kontend_recorder *recorder)
{
	unsigned int cpu;

	mutex_lock(&recorder->mutex);
	if (recorder->enabled) {
		kontend_recorder_update_coverage(recorder);
		kontend_recorder_settle(recorder);
		kontend_dispatch_remove(recorder);
		if (recorder->format.blame)
			kontend_spin_watch_put();
		kontend_sources_put(needed_types(recorder));
		kontend_thread_times_stop(recorder);
		if (recorder->sampler)
			recorder->sampler_ops->set_enabled(recorder->sampler, false);
		for_each_possible_cpu(cpu)
			kontend_ring_report_loss(&kontend_recorder_cpu(recorder, cpu)->ring);
		WRITE_ONCE(recorder->enabled, false);
		wake_up_interruptible_all(&recorder->readers);
	}
	mutex_unlock(&recorder->mutex);
}

void kontend_recorder_get_state(struct kontend_recorder *recorder, struct kontend_state *state)
{
	mutex_lock(&recorder->mutex);
	kontend_recorder_update_coverage(recorder);
	state->enabled = recorder->enabled;
	state->blind = recorder->blind;
	state->missed = recorder->total.missed;
	mutex_unlock(&recorder->mutex);
	state->memory_bytes = recorder->memory_bytes;
}

/* Measure what a wait costs with this recorder alone, or with none if it is disabled. */
int kontend_recorder_measure(struct kontend_recorder *recorder, u64 *wait_ns)
{
	int err;

	mutex_lock(&recorder->mutex);
	err = kontend_sources_measure(recorder->enabled ? BIT(recorder->index) : 0, wait_ns);
	mutex_unlock(&recorder->mutex);
	return err;
}

bool kontend_recorder_has_stats(const struct kontend_recorder *recorder)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct kontend_table *table = &kontend_recorder_cpu(recorder, cpu)->table;

		if (kontend_table_next_used(table, 0) < table->nr_sets)
			return true;
	}
	return false;
}
