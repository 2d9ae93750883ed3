// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "layout/ring_file.h"
#include "source/counters/cgroup_counters.h"
#include "source/counters/control.h"
#include "source/counters/process_memory.h"
#include "source/counters/module_counters.h"
#include "source/module/device.h"
#include "source/records.h"
#include "names/names.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

#define DEFAULT_EXPENSIVE_PERIOD_NS NS_PER_SECOND
#define CLOSING_POLL_US 1000

/* One of userland's own rates. */
struct rate {
	int timer;
	uint64_t missed;
	struct logged logged;
};

enum {
	RATE_CGROUP,
	RATE_EXPENSIVE,
	NR_RATES
};

static const struct counter_kind missed_kinds[] = {
	[RATE_CGROUP] = { "missed_cgroup_ticks", SCOPE_SYSTEM, UNIT_COUNT, true },
	[RATE_EXPENSIVE] = { "missed_expensive_ticks", SCOPE_SYSTEM, UNIT_COUNT, true },
};

struct counters {
	struct counters_options options;
	struct kontend_config config;
	struct kontend_sampler_config sampler;
	struct kontend *device;
	struct kontend_reader *reader;
	int epoll;
	int control;
	struct rate rates[NR_RATES];
	uint32_t command; /* its process, or 0 */

	struct outlet outlet;
	bool listed; /* in this dictionary */
	struct module_counters module;
	struct cgroup_counters *cgroups;
	struct expensive expensive;
};

static bool is_filtered(const struct kontend_config *config)
{
	return config->nr_pids || config->nr_tids || config->cgroup_id;
}

static void choose_config(struct counters *counters, const struct kontend_config *given)
{
	const struct counters_options *options = &counters->options;
	struct kontend_config *config = &counters->config;

	*config = (struct kontend_config){
		.size = sizeof(*config),
		.flags = KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_NO_WAITS |
			 (given->flags & (KONTEND_CONFIG_CPU_FILTER | KONTEND_CONFIG_OVERWRITE)),
		.ring_bytes = given->ring_bytes,
		.cgroup_id = given->cgroup_id,
		.nr_pids = given->nr_pids,
		.nr_tids = given->nr_tids,
	};
	memcpy(config->pids, given->pids, sizeof(config->pids));
	memcpy(config->tids, given->tids, sizeof(config->tids));
	memcpy(config->cpu_mask, given->cpu_mask, sizeof(config->cpu_mask));
	counters->sampler = (struct kontend_sampler_config){
		.size = sizeof(counters->sampler),
		.flags = (options->high_frequency ? KONTEND_SAMPLER_HIGH_FREQUENCY : 0) |
			 (options->all_threads ? KONTEND_SAMPLER_ALL_THREADS : 0),
		.period_ns = options->period_ns ?: KONTEND_DEFAULT_PERIOD_NS,
		.fast_period_ns = options->fast_period_ns,
	};
	/* The command has no id yet, but it and all that it starts descend from us. */
	if (options->around_command && !options->all_threads && !is_filtered(config)) {
		config->pids[config->nr_pids++] = getpid();
		counters->sampler.flags |= KONTEND_SAMPLER_NOT_CALLER;
	}
	if (config->flags & KONTEND_CONFIG_OVERWRITE)
		counters->outlet.repeat_ns = KONTEND_DEFAULT_REPEAT_NS;
}

static int open_sampler(struct counters *counters)
{
	const struct tid_list *watched = &counters->options.watched;
	int err = device_explain(kontend_open(&counters->device), "open the device for counters");

	if (err)
		return err;
	err = device_explain_config(kontend_configure(counters->device, &counters->config));
	if (err)
		return err;
	err = device_explain(kontend_set_sampler(counters->device, &counters->sampler),
			     "set up the sampler");
	for (uint32_t i = 0; i < watched->count && !err; i++)
		err = control_explain_watch(kontend_watch(counters->device, KONTEND_WATCH_ADD,
							  watched->tids[i]),
					    watched->tids[i]);
	if (err)
		return err;
	err = kontend_reader_open(counters->device, &counters->reader);
	return device_explain(err, "map the counters' rings");
}

static int wake_on(struct counters *counters, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return fd < 0 || epoll_ctl(counters->epoll, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static int open_descriptors(struct counters *counters)
{
	int err;

	counters->epoll = epoll_create1(EPOLL_CLOEXEC);
	err = counters->epoll < 0 ? -errno : wake_on(counters, kontend_fd(counters->device));
	for (int i = 0; i < NR_RATES && !err; i++) {
		counters->rates[i].timer =
			timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
		err = wake_on(counters, counters->rates[i].timer);
	}
	return device_explain(err, "set up the counters' timers");
}

struct counters *counters_open(const struct counters_options *options,
			       const struct kontend_config *config)
{
	struct counters *counters = xcalloc(1, sizeof(*counters));

	counters->options = *options;
	counters->epoll = -1;
	counters->control = -1;
	for (int i = 0; i < NR_RATES; i++)
		counters->rates[i].timer = -1;
	counters->cgroups = cgroup_counters_new();
	choose_config(counters, config);
	if (open_sampler(counters) || open_descriptors(counters)) {
		counters_close(counters);
		return NULL;
	}
	if (options->around_command)
		setenv(APP_ENV_MALLOC, "1", false);
	return counters;
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

void counters_close(struct counters *counters)
{
	if (!counters)
		return;
	expensive_destroy(&counters->expensive);
	cgroup_counters_free(counters->cgroups);
	for (int i = 0; i < NR_RATES; i++)
		close_if_open(counters->rates[i].timer);
	control_close(counters->control);
	close_if_open(counters->epoll);
	kontend_reader_close(counters->reader);
	kontend_close(counters->device);
	free(counters);
}

void counters_renew(struct counters *counters, struct capture *capture, struct names *names,
		    uint32_t node)
{
	if (!counters)
		return;
	counters->outlet.capture = capture;
	counters->outlet.names = names;
	counters->outlet.node = node;
	counters->listed = false;
}

static void add_cgroup_of(struct counters *counters, uint32_t task)
{
	const struct capture *capture = counters->outlet.capture;

	cgroup_counters_add(counters->cgroups,
			    capture_string(capture, capture_task(capture, task)->cgroup));
}

/* The one named, or else the targets'. A command starts in ours. */
static void choose_cgroups(struct counters *counters)
{
	const struct kontend_config *config = &counters->config;
	const struct kontend_task named = { .cgroup_id = config->cgroup_id };
	struct names *names = counters->outlet.names;

	if (config->cgroup_id) {
		add_cgroup_of(counters, names_task(names, &named));
	} else if (is_filtered(config)) {
		for (uint32_t i = 0; i < config->nr_pids; i++)
			add_cgroup_of(counters, names_thread(names, config->pids[i], 0, NULL));
		for (uint32_t i = 0; i < config->nr_tids; i++)
			add_cgroup_of(counters, names_thread(names, config->tids[i], 0, NULL));
	} else if (counters->options.around_command) {
		add_cgroup_of(counters, names_thread(names, getpid(), 0, NULL));
	} else {
		cgroup_counters_add(counters->cgroups, "/");
	}
}

/* The first tick is now, and the others are whole periods after it. */
static int start_rate(struct rate *rate, uint64_t period_ns)
{
	const struct itimerspec times = {
		.it_interval = { period_ns / NS_PER_SECOND, period_ns % NS_PER_SECOND },
		.it_value = { 0, 1 },
	};

	return timerfd_settime(rate->timer, 0, &times, NULL) ? -errno : 0;
}

int counters_start(struct counters *counters)
{
	uint64_t expensive_ns;
	int err;

	if (!counters)
		return 0;
	choose_cgroups(counters);
	counters->control = control_listen();
	err = counters->control < 0 ? counters->control : wake_on(counters, counters->control);
	if (err)
		message("'kontend watch' will not reach this recording (%s); it needs a private kontend/counters in /run, or for a user in $XDG_RUNTIME_DIR",
			strerror(-err));

	expensive_ns = counters->options.expensive_period_ns ?: DEFAULT_EXPENSIVE_PERIOD_NS;
	err = start_rate(&counters->rates[RATE_CGROUP], counters->sampler.period_ns);
	if (!err)
		err = start_rate(&counters->rates[RATE_EXPENSIVE], expensive_ns);
	return device_explain(err ?: kontend_enable(counters->device), "start sampling");
}

int counters_set_command(struct counters *counters, uint32_t pid)
{
	if (!counters)
		return 0;
	/* With a filter, the command only sets the time. */
	if (is_filtered(&counters->config) &&
	    !(counters->sampler.flags & KONTEND_SAMPLER_NOT_CALLER))
		return 0;
	counters->command = pid;
	return control_explain_watch(kontend_watch(counters->device, KONTEND_WATCH_TARGET, pid),
				     pid);
}

int counters_fd(const struct counters *counters)
{
	return counters ? counters->epoll : -1;
}

static int list(struct counters *counters)
{
	const struct outlet *outlet = &counters->outlet;
	bool has_target = is_filtered(&counters->config) || counters->options.around_command;
	int err = module_counters_list(&counters->module, counters->device, outlet);

	for (int i = 0; i < NR_RATES && !err; i++)
		err = outlet_list(outlet, &missed_kinds[i], NULL);
	if (!err)
		err = cgroup_counters_list(counters->cgroups, outlet);
	counters->listed = true;
	return err ?: expensive_list(outlet, has_target ? NULL : "they need -p or a command");
}

/* Reading every process's mappings would be felt. */
static bool is_target(const struct counters *counters, uint32_t pid)
{
	const struct kontend_config *config = &counters->config;

	for (uint32_t i = 0; i < config->nr_pids; i++)
		if (config->pids[i] == pid)
			return true;
	return pid == counters->command || (is_filtered(config) && !counters->options.all_threads);
}

static int pass_record(struct counters *counters, const struct kontend_record *record)
{
	const struct kontend_sample_record *sample = (const void *)record;
	struct outlet *outlet = &counters->outlet;
	int err;

	if (record->type == KONTEND_RECORD_LOSS) {
		const struct capture_loss loss = loss_of_record((const void *)record, outlet->node);

		return sink_loss(outlet->sink, &loss);
	}
	if (record->type != KONTEND_RECORD_SAMPLE)
		return 0;
	err = module_counters_pass(&counters->module, outlet, sample);
	if (err || sample->scope != KONTEND_SCOPE_PROCESS || !is_target(counters, sample->id))
		return err;
	outlet->now_ns = kontend_now_ns(counters->device);
	return expensive_follow(&counters->expensive, outlet, sample);
}

/* @flags are KONTEND_READER_* bits. */
static int pass_records(struct counters *counters, struct capture_sink *sink, uint32_t flags)
{
	const struct kontend_record *record;
	int found = 0, err;

	counters->outlet.sink = sink;
	err = counters->listed ? 0 : list(counters);
	while (!err && (found = kontend_reader_next(counters->reader, flags, &record)) > 0)
		err = pass_record(counters, record);
	return err ?: device_explain(found, "read the counters' rings");
}

static int tick(struct counters *counters, int index)
{
	struct rate *rate = &counters->rates[index];
	struct outlet *outlet = &counters->outlet;
	uint64_t ticks;
	int err;

	if (read(rate->timer, &ticks, sizeof(ticks)) == sizeof(ticks))
		rate->missed += ticks - 1;
	else if (!outlet->closing)
		return 0;
	outlet->now_ns = kontend_now_ns(counters->device);
	err = outlet_log(outlet, &missed_kinds[index], 0, 0, &rate->logged, rate->missed);
	if (err)
		return err;
	if (index == RATE_CGROUP)
		return cgroup_counters_sample(counters->cgroups, outlet);
	return expensive_sample(&counters->expensive, outlet);
}

/* The module's samples, and then those of our own rates that are due. */
static int pass_samples(struct counters *counters, struct capture_sink *sink, uint32_t flags)
{
	int err = pass_records(counters, sink, flags);

	for (int i = 0; i < NR_RATES && !err; i++)
		err = tick(counters, i);
	return err;
}

int counters_pass(struct counters *counters, struct capture_sink *sink)
{
	if (!counters)
		return 0;
	if (counters->control >= 0)
		control_serve(counters->control, counters->device);
	return pass_samples(counters, sink, 0);
}

int counters_stop(struct counters *counters, struct capture_sink *sink)
{
	struct kontend_sampler_state state = { .size = sizeof(state) };
	int err;

	if (!counters)
		return 0;
	/* The closing values may be more than the rings hold, so read while they are written. */
	counters->sampler.flags |= KONTEND_SAMPLER_PAUSED;
	err = kontend_set_sampler(counters->device, &counters->sampler);
	while (!err && !(err = kontend_get_sampler(counters->device, &state)) && state.sampling) {
		int sink_err = pass_records(counters, sink, 0);

		if (sink_err)
			return sink_err;
		usleep(CLOSING_POLL_US);
	}
	if (device_explain(err ?: kontend_disable(counters->device), "stop sampling"))
		return err ?: -EIO;
	if (state.nr_left_out)
		message("%s threads were not sampled, beyond the limit of %s; choose fewer with -p or --cgroup",
			format_count(state.nr_left_out).text,
			format_count(KONTEND_MAX_SAMPLED_THREADS).text);
	counters->outlet.closing = true;
	return pass_samples(counters, sink, KONTEND_READER_DRAIN);
}
