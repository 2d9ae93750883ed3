// SPDX-License-Identifier: GPL-2.0-only
#include "device/ioctl.h"

#include <kontend/module.h>
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "annotate/names.h"
#include "annotate/timers.h"
#include "clock.h"
#include "blame/store.h"
#include "control/lifecycle.h"
#include "control/resident.h"
#include "control/totals.h"
#include "control/unload.h"
#include "describe/class.h"
#include "describe/object_store.h"
#include "describe/regions.h"
#include "describe/slab_layout.h"
#include "describe/stack.h"
#include "describe/unwind_rules.h"
#include "describe/user_stack.h"
#include "device/mapping.h"
#include "device/stats.h"
#include "device/waiters.h"
#include "recorder/config.h"
#include "recorder/dispatch.h"
#include "sampler/sampler.h"
#include "sleeper_table.h"
#include "source/sources.h"
#include "source/thread_times.h"

#define TOTALS_FEATURES (KONTEND_FEATURE_TOTALS | KONTEND_FEATURE_OPEN_TOTALS)

/* One ioctl. */
struct call {
	struct kontend_client *client;
	struct kontend_recorder *recorder; /* a reference, or NULL if the client has none */
};

/* Give @client its recorder. This consumes the caller's reference, even if it fails. */
static int adopt(struct kontend_client *client, struct kontend_recorder *recorder, bool resident)
{
	int err = 0;

	mutex_lock(&client->mutex);
	if (client->recorder) {
		err = -EBUSY;
	} else {
		client->resident = resident;
		/* Pairs with the acquire in kontend_client_recorder(). */
		smp_store_release(&client->recorder, recorder);
	}
	mutex_unlock(&client->mutex);
	if (err)
		kontend_recorder_put(recorder);
	return err;
}

static int get_info(const struct call *call, void *argument)
{
	struct kontend_sources_health health;
	struct kontend_info *info = argument;

	if (info->reserved)
		return -EINVAL;
	health = kontend_sources_check();
	*info = (struct kontend_info){
		.abi_version = KONTEND_ABI_VERSION,
		.features = KONTEND_FEATURE_SAMPLER | KONTEND_FEATURE_COST |
			    (kontend_totals_are_kept() ? TOTALS_FEATURES : 0) |
			    (kontend_slab_layout.known ? KONTEND_FEATURE_SLAB_CLASSES : 0) |
			    (KONTEND_HAVE_USER_STACKS ? KONTEND_FEATURE_USER_STACKS : 0) |
			    KONTEND_FEATURE_ANNOTATIONS | KONTEND_FEATURE_SLEEPS |
			    KONTEND_FEATURE_THREAD_TIMES | KONTEND_FEATURE_BLAME,
		.hook = health.hook,
		.blind = health.blind,
		.missed = health.missed,
		.clock = kontend_clock_id(),
		.nr_cpus = nr_cpu_ids,
		.max_recorders = KONTEND_MAX_RECORDERS,
		.nr_recorders = kontend_dispatch_count(),
		.max_waiters = kontend_sleepers_capacity(),
	};
	kontend_resident_get_info(info);
	kontend_stack_get_info(info);
	return 0;
}

static int configure(const struct call *call, void *config)
{
	struct kontend_recorder *recorder;
	int err = call->recorder ? -EBUSY : kontend_config_resolve(config);

	if (err)
		return err;
	recorder = kontend_recorder_create(config, call->client->pid_ns);
	return IS_ERR(recorder) ? PTR_ERR(recorder) : adopt(call->client, recorder, false);
}

static int enable(const struct call *call, void *unused)
{
	return call->client->resident ? -EPERM : kontend_recorder_enable(call->recorder);
}

static int disable(const struct call *call, void *unused)
{
	if (call->client->resident)
		return -EPERM;
	kontend_recorder_disable(call->recorder);
	return 0;
}

static int get_config(const struct call *call, void *config)
{
	*(struct kontend_config *)config = call->recorder->config;
	return 0;
}

static int get_state(const struct call *call, void *argument)
{
	struct kontend_state *state = argument;

	if (state->reserved)
		return -EINVAL;
	kontend_recorder_get_state(call->recorder, state);
	kontend_mapping_get_layout(call->recorder, state);
	return 0;
}

static int read_stats(const struct call *call, void *request)
{
	return kontend_stats_read(call->recorder, request, call->client->pid_ns);
}

static int read_waiters(const struct call *call, void *request)
{
	return kontend_waiters_read(request, call->recorder, call->client->pid_ns);
}

static void get_sleep_totals(const struct kontend_recorder *recorder, struct kontend_totals *totals)
{
	unsigned int cpu, type = array_index_nospec(totals->type, BITS_PER_TYPE(u32));

	memset_after(totals, 0, type);
	for_each_possible_cpu(cpu) {
		totals->count += READ_ONCE(kontend_recorder_cpu(recorder, cpu)->sleeps[type].count);
		totals->wait_ns +=
			READ_ONCE(kontend_recorder_cpu(recorder, cpu)->sleeps[type].wait_ns);
	}
}

static int get_totals(const struct call *call, void *argument)
{
	struct kontend_totals *totals = argument;

	if (call->recorder && call->recorder->samples && totals->type < BITS_PER_TYPE(u32) &&
	    (KONTEND_SLEEP_TYPES & BIT(totals->type))) {
		get_sleep_totals(call->recorder, totals);
		return 0;
	}
	/* Our copy is whole, however much of it the caller gets. */
	totals->size = sizeof(*totals);
	return kontend_get_totals(totals);
}

static int get_cache(const struct call *call, void *argument)
{
	struct kontend_cache *cache = argument;

	return cache->reserved ? -EINVAL : kontend_class_get_cache(cache);
}

static int get_region(const struct call *call, void *region)
{
	return kontend_regions_get(region);
}

static int resident_enable(const struct call *call, void *config)
{
	return kontend_resident_enable(config);
}

static int resident_disable(const struct call *call, void *unused)
{
	return kontend_resident_disable();
}

static int resident_attach(const struct call *call, void *unused)
{
	struct kontend_recorder *recorder = kontend_resident_get();

	return recorder ? adopt(call->client, recorder, true) : -ENOENT;
}

static int get_counter(const struct call *call, void *info)
{
	return kontend_sampler_get_counter(call->recorder, info);
}

static int set_sampler(const struct call *call, void *config)
{
	return call->client->resident ? -EPERM : kontend_sampler_set(call->recorder, config);
}

static int get_sampler(const struct call *call, void *state)
{
	return kontend_sampler_get_state(call->recorder, state);
}

static int watch(const struct call *call, void *change)
{
	return kontend_sampler_watch(call->recorder, change);
}

static int read_names(const struct call *call, void *request)
{
	return kontend_names_read(request);
}

static int read_timers(const struct call *call, void *request)
{
	return kontend_timers_read(request);
}

static int measure_cost(const struct call *call, void *argument)
{
	struct kontend_cost *cost = argument;

	if (cost->reserved)
		return -EINVAL;
	if (!call->recorder || call->client->resident)
		return kontend_sources_measure(0, &cost->wait_ns);
	return kontend_recorder_measure(call->recorder, &cost->wait_ns);
}

static int read_stack_samples(const struct call *call, void *request)
{
	if (!call->recorder->samples)
		return -ENODATA;
	WRITE_ONCE(call->client->reads_samples, true);
	return kontend_stack_samples_read(call->recorder->samples, request, call->client->pid_ns);
}

static int teach(const struct call *call, void *rules)
{
	return kontend_unwind_rules_teach(rules);
}

static int get_file_name(const struct call *call, void *file)
{
	return kontend_object_get_file(file);
}

static int get_object(const struct call *call, void *object)
{
	return kontend_object_get(object, call->client->pid_ns);
}

static int read_thread_times(const struct call *call, void *times)
{
	return kontend_thread_times_read(call->recorder, times);
}

static int get_stored(const struct call *call, void *argument)
{
	struct kontend_stored *stored = argument;
	struct kontend_wait_record *wait = (void *)stored->record;
	int err;

	if (stored->reserved)
		return -EINVAL;
	err = call->recorder->format.blame ? kontend_store_read(stored) : -ENODATA;
	if (err || wait->header.type != KONTEND_RECORD_WAIT)
		return err;
	rcu_read_lock();
	kontend_task_translate(&wait->key, call->client->pid_ns);
	rcu_read_unlock();
	wait->header.tid = wait->key.waiter.tid;
	return 0;
}

static int prepare_unload(const struct call *call, void *unload)
{
	return kontend_unload_prepare(unload, call->client->pid_ns);
}

#define RETURNS BIT(0) /* the argument goes back to the caller */
#define NEEDS_RECORDER BIT(1)

static const struct command {
	int (*run)(const struct call *call, void *argument);
	unsigned int flags;
	u32 size;
	u32 least_size; /* a smaller argument would lose results; this never grows */
} commands[] = {
	[_IOC_NR(KONTEND_IOC_GET_INFO)] = { get_info, RETURNS, sizeof(struct kontend_info) },
	[_IOC_NR(KONTEND_IOC_CONFIGURE)] = { configure, 0, sizeof(struct kontend_config) },
	[_IOC_NR(KONTEND_IOC_ENABLE)] = { enable, NEEDS_RECORDER },
	[_IOC_NR(KONTEND_IOC_DISABLE)] = { disable, NEEDS_RECORDER },
	[_IOC_NR(KONTEND_IOC_GET_CONFIG)] = { get_config, RETURNS | NEEDS_RECORDER,
					      sizeof(struct kontend_config) },
	[_IOC_NR(KONTEND_IOC_GET_STATE)] = { get_state, RETURNS | NEEDS_RECORDER,
					     sizeof(struct kontend_state) },
	[_IOC_NR(KONTEND_IOC_READ_STATS)] = { read_stats, RETURNS | NEEDS_RECORDER,
					      sizeof(struct kontend_read_stats),
					      offsetofend(struct kontend_read_stats, reserved) },
	[_IOC_NR(KONTEND_IOC_READ_WAITERS)] = { read_waiters, RETURNS,
						sizeof(struct kontend_read_waiters),
						offsetofend(struct kontend_read_waiters, batch) },
	[_IOC_NR(KONTEND_IOC_GET_TOTALS)] = { get_totals, RETURNS, sizeof(struct kontend_totals),
					      offsetofend(struct kontend_totals, buckets) },
	[_IOC_NR(KONTEND_IOC_GET_CACHE)] = { get_cache, RETURNS, sizeof(struct kontend_cache) },
	[_IOC_NR(KONTEND_IOC_GET_REGION)] = { get_region, RETURNS, sizeof(struct kontend_region) },
	[_IOC_NR(KONTEND_IOC_RESIDENT_ENABLE)] = { resident_enable, 0,
						   sizeof(struct kontend_config) },
	[_IOC_NR(KONTEND_IOC_RESIDENT_DISABLE)] = { resident_disable },
	[_IOC_NR(KONTEND_IOC_RESIDENT_ATTACH)] = { resident_attach },
	[_IOC_NR(KONTEND_IOC_READ_NAMES)] = { read_names, RETURNS, sizeof(struct kontend_read_list),
					      offsetofend(struct kontend_read_list, batch) },
	[_IOC_NR(KONTEND_IOC_READ_TIMERS)] = { read_timers, RETURNS,
					       sizeof(struct kontend_read_list),
					       offsetofend(struct kontend_read_list, batch) },
	[_IOC_NR(KONTEND_IOC_GET_COUNTER)] = { get_counter, RETURNS,
					       sizeof(struct kontend_counter_info) },
	[_IOC_NR(KONTEND_IOC_SET_SAMPLER)] = { set_sampler, NEEDS_RECORDER,
					       sizeof(struct kontend_sampler_config) },
	[_IOC_NR(KONTEND_IOC_GET_SAMPLER)] = { get_sampler, RETURNS | NEEDS_RECORDER,
					       sizeof(struct kontend_sampler_state) },
	[_IOC_NR(KONTEND_IOC_WATCH)] = { watch, NEEDS_RECORDER, sizeof(struct kontend_watch) },
	[_IOC_NR(KONTEND_IOC_MEASURE_COST)] = { measure_cost, RETURNS,
						sizeof(struct kontend_cost) },
	[_IOC_NR(KONTEND_IOC_READ_STACK_SAMPLES)] = { read_stack_samples, RETURNS | NEEDS_RECORDER,
						      sizeof(struct kontend_read_stack_samples),
						      offsetofend(struct kontend_read_stack_samples,
								  unsampled) },
	[_IOC_NR(KONTEND_IOC_TEACH)] = { teach, 0, sizeof(struct kontend_teach) },
	[_IOC_NR(KONTEND_IOC_GET_FILE)] = { get_file_name, RETURNS, sizeof(struct kontend_file) },
	[_IOC_NR(KONTEND_IOC_READ_THREAD_TIMES)] = { read_thread_times, RETURNS | NEEDS_RECORDER,
						     sizeof(struct kontend_thread_times),
						     offsetofend(struct kontend_thread_times, ns) },
	[_IOC_NR(KONTEND_IOC_GET_STORED)] = { get_stored, RETURNS | NEEDS_RECORDER,
					      sizeof(struct kontend_stored),
					      offsetofend(struct kontend_stored, record) },
	[_IOC_NR(KONTEND_IOC_GET_OBJECT)] = { get_object, RETURNS, sizeof(struct kontend_object) },
	[_IOC_NR(KONTEND_IOC_PREPARE_UNLOAD)] = { prepare_unload, RETURNS,
						  sizeof(struct kontend_unload) },
};

static int run_with_argument(const struct call *call, const struct command *command,
			     u32 __user *user_argument)
{
	u32 user_size, shared_size, *argument;
	int err;

	if (get_user(user_size, user_argument))
		return -EFAULT;
	if (user_size < max_t(u32, command->least_size, sizeof(u64)))
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	shared_size = min(user_size, command->size);
	argument = kmalloc(command->size, GFP_KERNEL);
	if (!argument)
		return -ENOMEM;

	err = copy_struct_from_user(argument, command->size, user_argument, user_size);
	if (err)
		goto free;
	*argument = shared_size;
	/* Check that the results can be copied back before the command clears anything. */
	if ((command->flags & RETURNS) && copy_to_user(user_argument, argument, shared_size)) {
		err = -EFAULT;
		goto free;
	}

	err = command->run(call, argument);
	*argument = shared_size;
	if (!err && (command->flags & RETURNS) &&
	    copy_to_user(user_argument, argument, shared_size))
		err = -EFAULT;
free:
	kfree(argument);
	return err;
}

long kontend_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	unsigned int index = number - KONTEND_IOC_GET_INFO;
	struct call call = { .client = file->private_data };
	const struct command *command;
	int err;

	if (index >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = &commands[array_index_nospec(index, ARRAY_SIZE(commands))];
	err = kontend_totals_wake();
	if (err)
		return err;

	/* New options replace the resident recorder, so an attached client uses the current one. */
	call.recorder = kontend_client_recorder(call.client);
	call.recorder = call.recorder && call.client->resident ?
				kontend_resident_get() :
				kontend_recorder_get(call.recorder);

	if ((command->flags & NEEDS_RECORDER) && !call.recorder)
		err = -ENXIO;
	else if (command->size)
		err = run_with_argument(&call, command, (u32 __user *)argument);
	else
		err = command->run(&call, NULL);
	kontend_recorder_put(call.recorder);
	return err;
}
