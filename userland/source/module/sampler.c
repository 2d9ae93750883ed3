// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/sampler.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "names/names.h"
#include "source/module/config.h"
#include "source/module/device.h"
#include "source/module/watch.h"
#include "source/records.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

#define CLOSING_POLL_US 1000
#define MODULE_SCOPES (KONTEND_SCOPE_CPU + 1)

static_assert(SCOPE_THREAD == KONTEND_SCOPE_THREAD && SCOPE_CPU == KONTEND_SCOPE_CPU &&
		      UNIT_COUNT == KONTEND_UNIT_COUNT && UNIT_LETTER == KONTEND_UNIT_LETTER,
	      "captures number scopes and units as the module does");

struct sampler {
	const struct sample_writer *writer;
	sampler_process_fn found_process;
	void *data;
	struct kontend *device;
	struct kontend_reader *reader;
	struct kontend_sampler_config config;
	int socket; /* for "kontend watch"; negative if there is none */
	uint32_t names[MODULE_SCOPES][64]; /* strings, by bit; 0 for a counter that is not shown */
	struct capture_sample sample; /* the one being emitted */
};

/* Of the request, only the filters on tasks and CPUs and the kind of ring apply to samples. */
static int configure(struct sampler *sampler, const struct request *request)
{
	const struct counters_options *options = request->counters;
	struct request own = {
		.filter = request->filter,
		.cgroup_id = request->cgroup_id,
		.ring_bytes = request->ring_bytes,
		.overwrite = request->overwrite,
	};
	struct kontend_config config;
	int err;

	own.filter.type_mask = 0;
	own.filter.min_wait_ns = 0;
	sampler->config = (struct kontend_sampler_config){
		.size = sizeof(sampler->config),
		.flags = (options->high_frequency ? KONTEND_SAMPLER_HIGH_FREQUENCY : 0) |
			 (options->all_threads ? KONTEND_SAMPLER_ALL_THREADS : 0),
		.period_ns = options->period_ns ?: KONTEND_DEFAULT_PERIOD_NS,
		.fast_period_ns = options->fast_period_ns,
	};
	/* The command has no id yet, but it and all that it starts descend from this process. */
	if (request->around_command && !options->all_threads && !request_filters_tasks(request)) {
		own.filter.pids[own.filter.nr_pids++] = getpid();
		sampler->config.flags |= KONTEND_SAMPLER_NOT_CALLER;
	}

	config = config_of_request(&own);
	err = device_explain_config(kontend_configure(sampler->device, &config));
	if (err)
		return err;
	return device_explain(kontend_set_sampler(sampler->device, &sampler->config),
			      "set up the sampler");
}

static int watch_task(struct sampler *sampler, uint32_t action, uint32_t tid)
{
	return watch_explain(kontend_watch(sampler->device, action, tid), tid);
}

struct sampler *sampler_open(const struct request *request, const struct sample_writer *writer,
			     sampler_process_fn found_process, void *data)
{
	const struct tid_list *watched = &request->counters->watched;
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	int err;

	sampler->writer = writer;
	sampler->found_process = found_process;
	sampler->data = data;
	sampler->socket = -1;

	err = device_explain(kontend_open(&sampler->device), "open the device for counters");
	if (!err)
		err = configure(sampler, request);
	for (uint32_t i = 0; i < watched->count && !err; i++)
		err = watch_task(sampler, KONTEND_WATCH_ADD, watched->tids[i]);
	if (!err)
		err = device_explain(kontend_reader_open(sampler->device, &sampler->reader),
				     "map the counters' rings");
	if (!err)
		return sampler;
	sampler_close(sampler);
	return NULL;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	watch_close(sampler->socket);
	kontend_reader_close(sampler->reader);
	kontend_close(sampler->device);
	free(sampler);
}

int sampler_start(struct sampler *sampler)
{
	sampler->socket = watch_listen();
	if (sampler->socket < 0)
		message("'kontend watch' will not reach this recording (%s); it needs a private kontend/counters in /run, or for a user in $XDG_RUNTIME_DIR",
			strerror(-sampler->socket));
	return device_explain(kontend_enable(sampler->device), "start sampling");
}

int sampler_follow(struct sampler *sampler, uint32_t pid)
{
	return watch_task(sampler, KONTEND_WATCH_TARGET, pid);
}

int sampler_wake(const struct sampler *sampler, int epoll)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, kontend_fd(sampler->device), &event) ||
	    (sampler->socket >= 0 && epoll_ctl(epoll, EPOLL_CTL_ADD, sampler->socket, &event)))
		return device_explain(-errno, "wait for samples");
	return 0;
}

int sampler_list(struct sampler *sampler)
{
	for (uint32_t index = 0;; index++) {
		struct kontend_counter_info info = { .size = sizeof(info), .index = index };
		int err = kontend_get_counter(sampler->device, &info);
		const struct counter_kind kind = { info.name, info.scope, info.unit,
						   info.flags & KONTEND_COUNTER_CUMULATIVE };

		if (err)
			return err == -ENOENT ? 0 : device_explain(err, "list the counters");
		if (info.scope >= MODULE_SCOPES || info.bit >= ARRAY_SIZE(sampler->names[0]) ||
		    info.unit > KONTEND_UNIT_LETTER)
			continue;

		sampler->names[info.scope][info.bit] =
			capture_add_text(sampler->writer->capture, info.name);
		err = series_list(sampler->writer, &kind, info.absent[0] ? info.absent : NULL);
		if (err)
			return err;
	}
}

static int emit_value(const struct kontend_sample_record *record, unsigned int bit,
		      uint64_t time_ns, int64_t value, void *data)
{
	struct sampler *sampler = data;
	struct capture_sample *sample = &sampler->sample;

	sample->name = sampler->names[record->scope][bit];
	sample->time_ns = time_ns;
	sample->value = value;
	return sample->name ? sink_sample(sampler->writer->sink, sample) : 0;
}

static int emit_record(struct sampler *sampler, const struct kontend_record *header)
{
	const struct kontend_sample_record *record = (const void *)header;
	const struct sample_writer *writer = sampler->writer;
	int err;

	if (header->type == KONTEND_RECORD_LOSS) {
		const struct capture_loss loss = loss_of_record((const void *)header, writer->node);

		return sink_loss(writer->sink, &loss);
	}
	if (header->type != KONTEND_RECORD_SAMPLE || record->scope >= MODULE_SCOPES)
		return 0;

	sampler->sample = (struct capture_sample){
		.node = writer->node,
		.subject = names_task(writer->names, &record->task),
		.scope = record->scope,
		.id = record->id,
	};
	err = kontend_sample_values(record, emit_value, sampler);
	if (err || record->scope != KONTEND_SCOPE_PROCESS)
		return err;
	return sampler->found_process(sampler->data, record);
}

/* @flags are KONTEND_READER_* bits. */
static int emit_records(struct sampler *sampler, uint32_t flags)
{
	const struct kontend_record *record;
	int found;

	while ((found = kontend_reader_next(sampler->reader, flags, &record)) > 0) {
		int err = emit_record(sampler, record);

		if (err)
			return err;
	}
	return device_explain(found, "read the counters' rings");
}

int sampler_emit(struct sampler *sampler)
{
	if (sampler->socket >= 0)
		watch_serve(sampler->socket, sampler->device);
	return emit_records(sampler, 0);
}

int sampler_stop(struct sampler *sampler)
{
	struct kontend_sampler_state state = { .size = sizeof(state) };
	int err;

	/* The closing values may be more than the rings hold, so read while they are written. */
	sampler->config.flags |= KONTEND_SAMPLER_PAUSED;
	err = kontend_set_sampler(sampler->device, &sampler->config);
	while (!err && !(err = kontend_get_sampler(sampler->device, &state)) && state.sampling) {
		int sink_err = emit_records(sampler, 0);

		if (sink_err)
			return sink_err;
		usleep(CLOSING_POLL_US);
	}
	if (!err)
		err = kontend_disable(sampler->device);
	if (err)
		return device_explain(err, "stop sampling");

	if (state.nr_left_out)
		message("%s threads were not sampled, beyond the limit of %s; choose fewer with -p or --cgroup",
			format_count(state.nr_left_out).text,
			format_count(KONTEND_MAX_SAMPLED_THREADS).text);
	return emit_records(sampler, KONTEND_READER_DRAIN);
}
