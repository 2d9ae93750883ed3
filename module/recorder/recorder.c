// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/recorder.h"

#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "clock.h"
#include "dispatch.h"
#include "recorder/config.h"
#include "source/attach.h"

static void refresh_clock(struct work_struct *work)
{
	struct kontend_recorder *recorder = container_of(work, typeof(*recorder), clock_work.work);
	unsigned int cpu;

	kontend_clock_synchronize(&recorder->clock);
	for_each_possible_cpu(cpu) {
		struct kontend_ring *ring = &kontend_recorder_sink(recorder, cpu)->ring;

		if (ring->header)
			kontend_ring_set_clock(ring, &recorder->clock);
	}
	if (recorder->clock.id != KONTEND_CLOCK_MONOTONIC)
		queue_delayed_work(system_power_efficient_wq, &recorder->clock_work, HZ);
}

/* For every possible CPU, since waits arrive before any hotplug callback could run. */
static int create_sinks(struct kontend_recorder *recorder)
{
	const struct kontend_config *config = &recorder->config;
	unsigned int cpu;
	int err = 0;

	for_each_possible_cpu(cpu) {
		struct kontend_sink *sink = kontend_recorder_sink(recorder, cpu);

		if (!kontend_config_has_cpu(config, cpu))
			continue;
		if (fatal_signal_pending(current))
			return -EINTR;
		if (config->flags & KONTEND_CONFIG_STATS)
			err = kontend_table_init(&sink->table, &recorder->listener.shape,
						 config->table_bytes, cpu_to_node(cpu));
		if (!err && (config->flags & KONTEND_CONFIG_EVENTS))
			err = kontend_ring_init(&sink->ring, config, cpu, &recorder->readers);
		if (err)
			return err;
	}
	return 0;
}

/* Refuse, rather than have the machine reclaim or kill to make room. */
static int create_sinks_if_they_fit(struct kontend_recorder *recorder)
{
	/* Or several callers would each count on the same free memory. */
	static DEFINE_MUTEX(one_at_a_time);
	int err = -ENOMEM;

	if (mutex_lock_killable(&one_at_a_time))
		return -EINTR;
	if (kontend_config_bytes(&recorder->config) >> PAGE_SHIFT <= si_mem_available() / 2)
		err = create_sinks(recorder);
	mutex_unlock(&one_at_a_time);
	return err;
}

static void destroy(struct kref *users)
{
	struct kontend_recorder *recorder = container_of(users, typeof(*recorder), users);
	unsigned int cpu;

	/* In this order: writers, the worker, pending wake-ups, and only then the memory. */
	kontend_recorder_disable(recorder);
	if (recorder->companion)
		recorder->companion->destroy(recorder->companion);
	cancel_delayed_work_sync(&recorder->clock_work);
	for_each_possible_cpu(cpu) {
		kontend_ring_destroy(&kontend_recorder_sink(recorder, cpu)->ring);
		kontend_table_destroy(&kontend_recorder_sink(recorder, cpu)->table);
	}
	/* The thread that ran a ring's wake-up may still be looking at it. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !arch_irq_work_has_interrupt())
		synchronize_rcu();
	free_percpu(recorder->listener.sinks);
	kontend_filter_destroy(&recorder->listener.filter);
	put_pid_ns(recorder->listener.shape.pid_ns);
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
	recorder->listener.sinks = alloc_percpu(struct kontend_sink);
	if (!recorder->listener.sinks) {
		kfree(recorder);
		return ERR_PTR(-ENOMEM);
	}

	recorder->config = *config;
	recorder->listener.min_wait_ns = config->min_wait_ns;
	recorder->listener.shape = (struct kontend_shape){
		.depth = config->stack_depth,
		.user_depth = config->user_stack_depth,
		.flags = config->flags,
		.pid_ns = get_pid_ns(pid_ns),
	};
	kref_init(&recorder->users);
	mutex_init(&recorder->mutex);
	init_waitqueue_head(&recorder->readers);
	INIT_DELAYED_WORK(&recorder->clock_work, refresh_clock);

	err = kontend_filter_init(&recorder->listener.filter, config) ?:
		      create_sinks_if_they_fit(recorder);
	if (err) {
		kontend_recorder_put(recorder);
		return ERR_PTR(err);
	}
	if (config->flags & KONTEND_CONFIG_EVENTS)
		refresh_clock(&recorder->clock_work.work);
	return recorder;
}

static bool wants_waits(const struct kontend_recorder *recorder)
{
	return kontend_filter_wants_waits(&recorder->config);
}

static struct kontend_tally check_source(struct kontend_recorder *recorder)
{
	struct kontend_source_health health = {};

	if (wants_waits(recorder))
		health = kontend_source_check();
	recorder->blind |= health.blind;
	return (struct kontend_tally){ ktime_get_ns(), health.missed };
}

void kontend_recorder_update_tally(struct kontend_recorder *recorder)
{
	struct kontend_tally now;

	lockdep_assert_held(&recorder->mutex);
	if (!recorder->enabled)
		return;
	now = check_source(recorder);
	recorder->total.duration_ns += now.duration_ns - recorder->source.duration_ns;
	recorder->total.missed += now.missed - recorder->source.missed;
	recorder->source = now;
}

int kontend_recorder_enable(struct kontend_recorder *recorder)
{
	int err = 0;

	mutex_lock(&recorder->mutex);
	if (recorder->enabled)
		goto unlock;
	err = wants_waits(recorder) ? kontend_source_get() : 0;
	if (err)
		goto unlock;
	recorder->source = check_source(recorder);
	err = kontend_dispatch_add(&recorder->listener);
	if (!err) {
		WRITE_ONCE(recorder->enabled, true);
		if (recorder->companion)
			recorder->companion->set_enabled(recorder->companion, true);
	} else if (wants_waits(recorder)) {
		kontend_source_put();
	}
unlock:
	mutex_unlock(&recorder->mutex);
	return err;
}

void kontend_recorder_disable(struct kontend_recorder *recorder)
{
	unsigned int cpu;

	mutex_lock(&recorder->mutex);
	if (recorder->enabled) {
		kontend_recorder_update_tally(recorder);
		kontend_source_settle();
		kontend_dispatch_remove(&recorder->listener);
		if (wants_waits(recorder))
			kontend_source_put();
		if (recorder->companion)
			recorder->companion->set_enabled(recorder->companion, false);
		for_each_possible_cpu(cpu)
			kontend_ring_report_loss(&kontend_recorder_sink(recorder, cpu)->ring);
		WRITE_ONCE(recorder->enabled, false);
		wake_up_interruptible_all(&recorder->readers);
	}
	mutex_unlock(&recorder->mutex);
}

void kontend_recorder_get_state(struct kontend_recorder *recorder, struct kontend_state *state)
{
	mutex_lock(&recorder->mutex);
	kontend_recorder_update_tally(recorder);
	state->enabled = recorder->enabled;
	state->blind = recorder->blind;
	state->missed = recorder->total.missed;
	mutex_unlock(&recorder->mutex);
	state->memory_bytes = kontend_config_bytes(&recorder->config);
}

/* What a wait costs with only this recorder listening, if it is enabled. */
int kontend_recorder_measure(struct kontend_recorder *recorder, u64 *wait_ns)
{
	int err;

	mutex_lock(&recorder->mutex);
	err = kontend_source_measure(recorder->enabled ? BIT(recorder->listener.slot) : 0, wait_ns);
	mutex_unlock(&recorder->mutex);
	return err;
}
