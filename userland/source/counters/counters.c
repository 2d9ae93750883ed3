// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "layout/ring_file.h"
#include "names/names.h"
#include "source/counters/cgroup_counters.h"
#include "source/counters/process_memory.h"
#include "source/machine.h"
#include "source/module/sampler.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

#define DEFAULT_MEMORY_PERIOD_NS NS_PER_SECOND
/* A few samples in a ring wake nobody, so the rings are also read this often. */
#define POLL_NS (100 * NS_PER_MS)

/* The timer for a group of counters that userland reads itself. */
struct rate {
	int timer;
	uint64_t missed;
	struct logged logged;
};

enum {
	RATE_CGROUP,
	RATE_MEMORY,
	NR_RATES
};

static const struct counter_kind missed_kinds[] = {
	[RATE_CGROUP] = { "missed_cgroup_ticks", SCOPE_SYSTEM, UNIT_COUNT, true },
	[RATE_MEMORY] = { "missed_expensive_ticks", SCOPE_SYSTEM, UNIT_COUNT, true },
};

struct counters {
	struct source source;
	const struct source_context *context;
	const struct request *request;
	struct sampler *sampler;
	int epoll;
	struct rate rates[NR_RATES];
	uint32_t command; /* its process, or 0 */
	struct sample_writer writer;
	bool listed;
	uint32_t listed_generation; /* of the dictionary in which the counters were listed */
	struct cgroup_counters *cgroups;
	struct process_memory memory;
};

static struct counters *counters_of(struct source *source)
{
	return container_of(source, struct counters, source);
}

static void add_cgroup_of(struct counters *counters, uint32_t task)
{
	const struct capture *capture = counters->writer.capture;

	cgroup_counters_add(counters->cgroups,
			    capture_string(capture, capture_task(capture, task)->cgroup));
}

/* Sample the cgroup that was named, or else those of the targets. A command starts in ours. */
static void choose_cgroups(struct counters *counters)
{
	const struct request *request = counters->request;
	const struct kontend_task named = { .cgroup_id = request->cgroup_id };
	const struct filter *filter = &request->filter;
	struct names *names = counters->writer.names;

	if (request->cgroup_id) {
		add_cgroup_of(counters, names_task(names, &named));
	} else if (request_has_targets(request)) {
		for (uint32_t i = 0; i < filter->nr_pids; i++)
			add_cgroup_of(counters, names_thread(names, filter->pids[i], 0, NULL));
		for (uint32_t i = 0; i < filter->nr_tids; i++)
			add_cgroup_of(counters, names_thread(names, filter->tids[i], 0, NULL));
	} else if (request->around_command) {
		add_cgroup_of(counters, names_thread(names, getpid(), 0, NULL));
	} else {
		cgroup_counters_add(counters->cgroups, "/");
		/* With no waits to choose among them, all are sampled, as all threads are. */
		if (!context_wants(counters->context, WANT_RECORDING))
			cgroup_counters_add_quotas(counters->cgroups);
	}
	cgroup_counters_start(counters->cgroups);
}

/* The first tick is now, and the others are whole periods after it. */
static int start_rate(struct counters *counters, int index, uint64_t period_ns)
{
	const struct itimerspec times = {
		.it_interval = { period_ns / NS_PER_SECOND, period_ns % NS_PER_SECOND },
		.it_value = { 0, 1 },
	};
	struct epoll_event event = { .events = EPOLLIN };
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

	counters->rates[index].timer = timer;
	if (timer < 0 || epoll_ctl(counters->epoll, EPOLL_CTL_ADD, timer, &event))
		return -1;
	return timerfd_settime(timer, 0, &times, NULL);
}

static int counters_start(struct source *source)
{
	struct counters *counters = counters_of(source);
	const struct counters_options *options = counters->request->counters;
	int err;

	counters->writer.sink = counters->context->sink;
	choose_cgroups(counters);
	counters->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (counters->epoll < 0 ||
	    start_rate(counters, RATE_CGROUP, options->period_ns ?: KONTEND_DEFAULT_PERIOD_NS) ||
	    start_rate(counters, RATE_MEMORY,
		       options->memory_period_ns ?: DEFAULT_MEMORY_PERIOD_NS)) {
		err = -errno;
		message("cannot set up the counters' timers: %s; check 'ulimit -n'",
			strerror(-err));
		return err;
	}
	err = sampler_start(counters->sampler);
	return err ?: sampler_wake(counters->sampler, counters->epoll);
}

static int counters_set_command(struct source *source, uint32_t pid)
{
	struct counters *counters = counters_of(source);

	/* With a filter, the command only decides how long to measure. */
	if (request_filters_tasks(counters->request))
		return 0;
	counters->command = pid;
	return sampler_follow(counters->sampler, pid);
}

static int counters_fd(struct source *source)
{
	return counters_of(source)->epoll;
}

static uint64_t counters_deadline_ns(struct source *source, uint64_t now_ns)
{
	return now_ns + POLL_NS;
}

/* Emit the list of counters, unless this dictionary has had it. */
static int list_once(struct counters *counters)
{
	const struct sample_writer *writer = &counters->writer;
	const struct request *request = counters->request;
	bool has_target = request_filters_tasks(request) || request->around_command;
	int err;

	if (!capture_was_reset(writer->capture, &counters->listed_generation) && counters->listed)
		return 0;
	counters->listed = true;

	err = sampler_list(counters->sampler);
	for (int i = 0; i < NR_RATES && !err; i++)
		err = series_list(writer, &missed_kinds[i], NULL);
	if (!err)
		err = cgroup_counters_list(counters->cgroups, writer);
	return err ?: process_memory_list(writer, has_target ? NULL : "they need -p or a command");
}

/* Only the targets' memory is sampled: reading every process's mappings would be felt. */
static bool is_target(const struct counters *counters, uint32_t pid)
{
	const struct request *request = counters->request;

	for (uint32_t i = 0; i < request->filter.nr_pids; i++)
		if (request->filter.pids[i] == pid)
			return true;
	if (pid == counters->command)
		return true;
	return (request_filters_tasks(request) || request->around_command) &&
	       !request->counters->all_threads;
}

static int found_process(void *data, const struct kontend_sample_record *record)
{
	struct counters *counters = data;

	if (!is_target(counters, record->id))
		return 0;
	counters->writer.now_ns = machine_now_ns();
	return process_memory_follow(&counters->memory, &counters->writer, record);
}

/* Sample the counters of one rate, if its timer has fired or these are the closing values. */
static int tick(struct counters *counters, int index)
{
	struct sample_writer *writer = &counters->writer;
	struct rate *rate = &counters->rates[index];
	uint64_t ticks;
	int err;

	if (read(rate->timer, &ticks, sizeof(ticks)) == sizeof(ticks))
		rate->missed += ticks - 1;
	else if (!writer->closing)
		return 0;

	writer->now_ns = machine_now_ns();
	err = series_log(writer, &missed_kinds[index], 0, 0, &rate->logged, rate->missed);
	if (err)
		return err;
	if (index == RATE_CGROUP)
		return cgroup_counters_sample(counters->cgroups, writer);
	return process_memory_sample(&counters->memory, writer);
}

static int tick_all(struct counters *counters)
{
	int err = 0;

	for (int i = 0; i < NR_RATES && !err; i++)
		err = tick(counters, i);
	return err;
}

static int counters_end_sweep(struct source *source, enum sweep sweep, uint64_t time_ns)
{
	struct counters *counters = counters_of(source);
	int err;

	cgroup_counters_add_waits(counters->cgroups, counters->writer.capture);
	/* counters_stop() has emitted all the rest by then. */
	if (sweep == SWEEP_LAST)
		return cgroup_counters_catch_up(counters->cgroups, &counters->writer);
	err = list_once(counters);
	if (!err)
		err = sampler_emit(counters->sampler);
	return err ?: tick_all(counters);
}

static int counters_stop(struct source *source)
{
	struct counters *counters = counters_of(source);
	int err = list_once(counters);

	if (!err)
		err = sampler_stop(counters->sampler);
	cgroup_counters_stop(counters->cgroups);
	counters->writer.closing = true;
	return err ?: tick_all(counters);
}

static void counters_close(struct source *source)
{
	struct counters *counters = counters_of(source);

	process_memory_destroy(&counters->memory);
	cgroup_counters_free(counters->cgroups);
	for (int i = 0; i < NR_RATES; i++)
		if (counters->rates[i].timer >= 0)
			close(counters->rates[i].timer);
	if (counters->epoll >= 0)
		close(counters->epoll);
	sampler_close(counters->sampler);
	free(counters);
}

static const struct source_ops counters_ops = {
	.start = counters_start,
	.set_command = counters_set_command,
	.stop = counters_stop,
	.close = counters_close,
	.fd = counters_fd,
	.deadline_ns = counters_deadline_ns,
	.end_sweep = counters_end_sweep,
};

int counters_source_open(struct source_context *context)
{
	struct counters *counters = xcalloc(1, sizeof(*counters));
	const struct request *request = &context->request;

	source_add(context, &counters->source, &counters_ops);
	counters->context = context;
	counters->request = request;
	counters->epoll = -1;
	for (int i = 0; i < NR_RATES; i++)
		counters->rates[i].timer = -1;
	counters->cgroups = cgroup_counters_new();
	counters->writer = (struct sample_writer){
		.capture = context->capture,
		.names = context->names,
		.node = context_node(context),
		.repeat_ns = request->overwrite ? KONTEND_DEFAULT_REPEAT_NS : 0,
	};

	counters->sampler = sampler_open(request, &counters->writer, found_process, counters);
	if (!counters->sampler)
		return -ENODEV;
	if (request->around_command)
		setenv(APP_ENV_MALLOC, "1", false);
	return 0;
}
