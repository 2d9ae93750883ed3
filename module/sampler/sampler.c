// SPDX-License-Identifier: GPL-2.0-only
/* Setting a sampler up, changing it while it runs, and taking it down. */
#include "sampler/sampler.h"

#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "recorder/config.h"
#include "sampler/internal.h"

#define KNOWN_FLAGS (2 * KONTEND_SAMPLER_PAUSED - 1)
#define FIXED_FLAGS (KONTEND_SAMPLER_NOT_CALLER | KONTEND_SAMPLER_ALL_THREADS)
/* The sampler runs ahead of ordinary work, which matters most when that fills the CPUs. */
#define THREAD_NICE (-10)

/* Once a recorder has a sampler, it keeps it for life. */
static struct kontend_sampler *sampler_of(struct kontend_recorder *recorder)
{
	/* Pairs with the release in kontend_sampler_set(). */
	return smp_load_acquire(&recorder->sampler);
}

int kontend_sampler_get_counter(struct kontend_recorder *recorder,
				struct kontend_counter_info *info)
{
	struct kontend_sampler *sampler = recorder ? sampler_of(recorder) : NULL;
	struct kontend_catalog catalog;

	if (sampler)
		return kontend_catalog_get(&sampler->catalog, info);
	kontend_catalog_init(&catalog);
	return kontend_catalog_get(&catalog, info);
}

static int watch_targets(struct kontend_sampler *sampler)
{
	const struct kontend_config *config = &sampler->recorder->config;
	unsigned int i;

	for (i = 0; i < config->nr_pids; i++) {
		struct task_struct *task;
		u32 pid = 0;

		rcu_read_lock();
		task = pid_task(find_pid_ns(config->pids[i], kontend_sampler_ns(sampler)),
				PIDTYPE_PID);
		/* Another process may have got this id since the recorder was configured. */
		if (task && kontend_follow_wants(sampler, task))
			pid = task_tgid_nr_ns(task, kontend_sampler_ns(sampler));
		rcu_read_unlock();
		if (pid && kontend_watch_change(sampler, KONTEND_WATCH_TARGET, pid) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

static void destroy(struct kontend_sampler *sampler)
{
	if (!IS_ERR_OR_NULL(sampler->thread))
		kthread_stop(sampler->thread);
	kontend_tasks_destroy(sampler);
	kvfree(sampler->cpus);
	put_pid(sampler->left_out);
	mutex_destroy(&sampler->mutex);
	kfree(sampler);
}

/* A valid configuration has at least one. */
static unsigned int first_cpu(const struct kontend_config *config)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (kontend_config_has_cpu(config, cpu))
			break;
	}
	return cpu;
}

static struct kontend_sampler *create(struct kontend_recorder *recorder, u32 flags)
{
	struct kontend_sampler *sampler = kzalloc(sizeof(*sampler), GFP_KERNEL);
	int err;

	if (!sampler)
		return ERR_PTR(-ENOMEM);
	err = kontend_tasks_init(sampler);
	if (err) {
		kfree(sampler);
		return ERR_PTR(err);
	}
	sampler->recorder = recorder;
	sampler->first_cpu = first_cpu(&recorder->config);
	sampler->config.flags = flags & FIXED_FLAGS;
	if (flags & KONTEND_SAMPLER_NOT_CALLER)
		sampler->left_out = get_pid(task_tgid(current));
	mutex_init(&sampler->mutex);
	init_waitqueue_head(&sampler->closed);
	kontend_catalog_init(&sampler->catalog);

	err = kontend_machine_init(sampler);
	if (err)
		goto destroy;
	err = watch_targets(sampler);
	if (err)
		goto destroy;
	sampler->thread = kthread_run(kontend_sampler_run, sampler, "kontend_sampler");
	err = PTR_ERR_OR_ZERO(sampler->thread);
	if (err)
		goto destroy;
	set_user_nice(sampler->thread, THREAD_NICE);
	return sampler;

destroy:
	destroy(sampler);
	return ERR_PTR(err);
}

/* A rate that starts or changes has its first tick now. */
static void apply(struct kontend_sampler *sampler, const struct kontend_sampler_config *config,
		  bool enabled)
{
	bool was_running, was_fast;
	u64 now;

	mutex_lock(&sampler->mutex);
	now = ktime_get_ns();
	was_running = kontend_sampler_should_run(sampler);
	was_fast = kontend_sampler_is_fast(sampler);
	if (!was_running || config->period_ns != sampler->config.period_ns)
		sampler->normal.deadline_ns = now;
	if (!was_running || !was_fast || config->fast_period_ns != sampler->config.fast_period_ns)
		sampler->fast.deadline_ns = now;
	sampler->config = *config;
	sampler->enabled = enabled;
	if (kontend_sampler_should_run(sampler))
		WRITE_ONCE(sampler->sampling, true);
	WRITE_ONCE(sampler->changed, true);
	mutex_unlock(&sampler->mutex);
	wake_up_process(sampler->thread);
}

/* Under the recorder's mutex, which also keeps the configuration as it is. */
static void set_enabled(struct kontend_sampler *sampler, bool enabled)
{
	apply(sampler, &sampler->config, enabled);
	if (!enabled)
		wait_event(sampler->closed, !READ_ONCE(sampler->sampling));
}

static const struct kontend_sampler_ops sampler_ops = {
	.set_enabled = set_enabled,
	.destroy = destroy,
};

static bool resolve_period(u64 *ns, u64 default_ns)
{
	if (*ns)
		return *ns >= KONTEND_MIN_PERIOD_NS && *ns <= KONTEND_MAX_PERIOD_NS;
	*ns = default_ns;
	return true;
}

int kontend_sampler_set(struct kontend_recorder *recorder, struct kontend_sampler_config *config)
{
	bool overwrite = recorder->config.flags & KONTEND_CONFIG_OVERWRITE;
	struct kontend_sampler *sampler;
	int err = 0;

	if ((config->flags & ~KNOWN_FLAGS) ||
	    !resolve_period(&config->period_ns, KONTEND_DEFAULT_PERIOD_NS) ||
	    !resolve_period(&config->fast_period_ns, KONTEND_DEFAULT_FAST_PERIOD_NS) ||
	    !resolve_period(&config->repeat_ns, overwrite ? KONTEND_DEFAULT_REPEAT_NS : 0))
		return -EINVAL;
	if (!(recorder->config.flags & KONTEND_CONFIG_EVENTS))
		return -ENODATA;

	mutex_lock(&recorder->mutex);
	sampler = sampler_of(recorder) ?: create(recorder, config->flags);
	if (IS_ERR(sampler)) {
		err = PTR_ERR(sampler);
	} else if ((config->flags ^ sampler->config.flags) & FIXED_FLAGS) {
		err = -EINVAL;
	} else {
		apply(sampler, config, recorder->enabled);
		recorder->sampler_ops = &sampler_ops;
		/* Pairs with the acquire in sampler_of(). */
		smp_store_release(&recorder->sampler, sampler);
	}
	mutex_unlock(&recorder->mutex);
	return err;
}

int kontend_sampler_get_state(struct kontend_recorder *recorder,
			      struct kontend_sampler_state *state)
{
	struct kontend_sampler *sampler = sampler_of(recorder);
	unsigned int i;

	if (!sampler)
		return -ENODATA;
	memset(state, 0, sizeof(*state));
	mutex_lock(&sampler->mutex);
	state->flags = sampler->config.flags;
	state->period_ns = sampler->config.period_ns;
	state->fast_period_ns = sampler->config.fast_period_ns;
	state->repeat_ns = sampler->config.repeat_ns;
	state->passes = sampler->normal.passes;
	state->missed = sampler->normal.missed;
	state->fast_passes = sampler->fast.passes;
	state->fast_missed = sampler->fast.missed;
	state->cpu_ns = READ_ONCE(sampler->thread->se.sum_exec_runtime);
	state->undelivered = sampler->undelivered;
	state->sampling = sampler->sampling;
	state->nr_threads = sampler->nr_threads;
	state->nr_left_out = sampler->nr_left_out;
	for (i = 0; i < sampler->nr_watched; i++) {
		/* A dead thread may still be on the list, waiting for its last sample. */
		if (!READ_ONCE(sampler->watched[i]->task->exit_state))
			state->watched[state->nr_watched++] = sampler->watched[i]->tid;
	}
	mutex_unlock(&sampler->mutex);
	return 0;
}

int kontend_sampler_watch(struct kontend_recorder *recorder, const struct kontend_watch *watch)
{
	struct kontend_sampler *sampler = sampler_of(recorder);
	int err;

	if (watch->reserved || watch->action > KONTEND_WATCH_TARGET)
		return -EINVAL;
	if (!sampler)
		return -ENODATA;
	mutex_lock(&sampler->mutex);
	err = kontend_watch_change(sampler, watch->action, watch->tid);
	mutex_unlock(&sampler->mutex);
	return err;
}
