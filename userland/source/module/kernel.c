// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/kernel.h"

#include <errno.h>
#include <sys/param.h>

#include "ring/reader.h"
#include "source/module/annotations.h"
#include "source/machine.h"
#include "source/records.h"
#include "names/names.h"
#include "util/message.h"
#include "util/units.h"

/* How often the kernel's tables are emptied: the more often, the fewer rows they must hold. */
#define FIRST_COLLECT_NS (50 * NS_PER_MS)
#define MIN_COLLECT_NS (5 * NS_PER_MS)
#define MAX_COLLECT_NS (250 * NS_PER_MS)
/* A few events wake nobody. */
#define EVENT_POLL_NS (100 * NS_PER_MS)

/* What a callback of the library needs. */
struct delivery {
	struct kernel *kernel;
	struct capture_sink *sink;
	int sink_error;
};

bool kernel_open(struct kernel *kernel, struct live_context *context, enum device_mode mode)
{
	*kernel = (struct kernel){ .device = device_open(mode), .context = context };
	if (kernel->device)
		kernel->annotations = annotations_new(context, kernel->device);
	return kernel->device;
}

void kernel_close(struct kernel *kernel)
{
	annotations_free(kernel->annotations);
	kontend_reader_close(kernel->reader);
	device_close(kernel->device);
}

static int map_rings(struct kernel *kernel)
{
	return device_explain(kontend_reader_open(kernel->device, &kernel->reader),
			      "map the rings");
}

int kernel_configure(struct kernel *kernel)
{
	struct kontend_config config = kernel->context->config;
	int err;

	if (!kernel->device)
		return 0;
	/* The size may be meant for applications alone. */
	if (!(config.flags & KONTEND_CONFIG_EVENTS))
		config.ring_bytes = 0;
	err = device_explain_config(kontend_configure(kernel->device, &config));
	return err || !(config.flags & KONTEND_CONFIG_EVENTS) ? err : map_rings(kernel);
}

int kernel_attach_resident(struct kernel *kernel)
{
	struct kontend_config *config = &kernel->context->config;
	int err;

	config->size = sizeof(*config);
	err = kontend_resident_attach(kernel->device) ?: kontend_get_config(kernel->device, config);
	if (err == -ENOENT)
		message("the resident recorder has not been enabled; run 'kontend enable' first");
	else
		device_explain(err, "attach to the resident recorder");
	return err;
}

int kernel_freeze_rings(struct kernel *kernel)
{
	int err = kontend_reader_open(kernel->device, &kernel->reader);

	if (err == -ENODATA)
		message("the resident recorder keeps no events; run 'kontend disable' and 'kontend flush', then 'kontend enable --ring-size 1M'");
	else if (err == -EXDEV)
		message("the resident recorder's events can be read only from the initial pid namespace; run this there");
	else if (err)
		device_explain(err, "map the rings");
	else
		kontend_reader_freeze(kernel->reader);
	return err;
}

static bool keeps_stats(const struct kernel *kernel)
{
	return kernel->device && context_wants(kernel->context, KONTEND_CONFIG_STATS);
}

int kernel_skip_timers(struct kernel *kernel)
{
	return kernel->annotations ? annotations_pass_timers(kernel->annotations, NULL) : 0;
}

int kernel_start(struct kernel *kernel)
{
	if (!kernel->device)
		return 0;
	kernel->collect_interval_ns = FIRST_COLLECT_NS;
	kernel->next_collect_ns = machine_now_ns() + FIRST_COLLECT_NS;
	return device_explain(kontend_enable(kernel->device), "start recording");
}

int kernel_stop(struct kernel *kernel)
{
	return kernel->device ? device_explain(kontend_disable(kernel->device), "stop recording") :
				0;
}

int kernel_fd(const struct kernel *kernel)
{
	return kernel->reader ? kontend_fd(kernel->device) : -1;
}

uint64_t kernel_deadline_ns(const struct kernel *kernel, uint64_t now_ns)
{
	uint64_t deadline_ns = kernel->reader ? now_ns + EVENT_POLL_NS : UINT64_MAX;

	return keeps_stats(kernel) ? MIN(deadline_ns, kernel->next_collect_ns) : deadline_ns;
}

bool kernel_is_crowded(const struct kernel *kernel)
{
	return kernel->reader && kernel->reader->backlogged;
}

int kernel_next_record(struct kernel *kernel, uint64_t horizon_ns,
		       const struct kontend_record **record)
{
	if (!kernel->reader)
		return 0;
	return device_explain(kontend_reader_next_until(kernel->reader, horizon_ns, record),
			      "read the rings");
}

int kernel_pass_record(struct kernel *kernel, const struct kontend_record *record,
		       struct capture_sink *sink)
{
	const struct live_context *context = kernel->context;

	if (record->type == KONTEND_RECORD_WAIT && sink_taking(sink, wait)) {
		const struct kontend_wait_record *wait = (const void *)record;
		const struct capture_wait event = wait_of_record(
			wait, names_site(context->names, record, &wait->key, &wait->stack));

		return sink_wait(sink, &event);
	}
	if (record->type == KONTEND_RECORD_LOSS) {
		const struct capture_loss loss =
			loss_of_record((const void *)record, context_node(context));

		return sink_loss(sink, &loss);
	}
	if (record_is_annotation(record))
		return annotations_pass_annotation(kernel->annotations, record, sink);
	return 0;
}

static int take_row(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	struct live_context *context = data;
	uint64_t buckets[KONTEND_NR_BUCKETS];
	struct capture_row named;
	const uint32_t *counts;

	if (record->type != KONTEND_RECORD_ROW)
		return 0;
	counts = (const void *)((const char *)row + row->buckets_offset);
	named = (struct capture_row){
		.site = names_site(context->names, record, &row->key, &row->stack),
		.cpu = record->cpu,
		.stats.count = row->count,
		.stats.failed = row->failed,
		.stats.wait_ns = row->wait_ns,
		.stats.spin_ns = row->spin_ns,
		.stats.min_ns = row->min_ns,
		.stats.max_ns = row->max_ns,
		.stats.histogram =
			histogram_from_u32(buckets, counts, row->first_bucket, row->nr_buckets),
	};
	return sink_row(&context->pending.sink, &named);
}

static int read_stats(struct kernel *kernel, struct kontend_read_stats *stats)
{
	struct capture_period *period = &kernel->context->pending.period;
	int err;

	names_refresh(kernel->context->names);
	err = kontend_read_stats(kernel->device, stats, take_row, kernel->context);
	period->dropped_count += stats->dropped_count;
	period->dropped_wait_ns += stats->dropped_wait_ns;
	period->dropped_spin_ns += stats->dropped_spin_ns;
	period->missed += stats->missed;
	period->blind |= stats->blind;
	return device_explain(err, "read the statistics");
}

static int collect_stats(struct kernel *kernel)
{
	struct kontend_read_stats stats = { .size = sizeof(stats), .flags = KONTEND_STATS_CLEAR };
	uint64_t interval = kernel->collect_interval_ns;
	int err = read_stats(kernel, &stats);

	interval = stats.dropped_count ? interval / 4 : interval + interval / 8;
	kernel->collect_interval_ns = MIN(MAX(interval, MIN_COLLECT_NS), MAX_COLLECT_NS);
	kernel->next_collect_ns = machine_now_ns() + kernel->collect_interval_ns;
	return err;
}

/* Without statistics, the state tells what the events leave out. */
static int collect_state(struct kernel *kernel)
{
	struct capture_period *period = &kernel->context->pending.period;
	struct kontend_state state = { .size = sizeof(state) };
	int err = kontend_get_state(kernel->device, &state);

	if (err)
		return device_explain(err, "read the recorder's state");
	period->blind |= state.blind;
	period->missed += state.missed - kernel->missed;
	kernel->missed = state.missed;
	return 0;
}

int kernel_collect_if_due(struct kernel *kernel)
{
	if (!keeps_stats(kernel) || machine_now_ns() < kernel->next_collect_ns)
		return 0;
	return collect_stats(kernel);
}

int kernel_collect(struct kernel *kernel)
{
	if (!kernel->device)
		return 0;
	return keeps_stats(kernel) ? collect_stats(kernel) : collect_state(kernel);
}

int kernel_collect_resident(struct kernel *kernel, bool clear, uint64_t *duration_ns)
{
	struct kontend_read_stats stats = {
		.size = sizeof(stats),
		.flags = clear ? KONTEND_STATS_CLEAR : 0,
	};
	int err = read_stats(kernel, &stats);

	*duration_ns = stats.duration_ns;
	return err;
}

int kernel_collect_timers(struct kernel *kernel)
{
	if (!kernel->annotations)
		return 0;
	return annotations_pass_timers(kernel->annotations, &kernel->context->pending.sink);
}

static int take_waiter(const struct kontend_record *record, void *data)
{
	struct delivery *delivery = data;
	struct live_context *context = delivery->kernel->context;
	uint32_t types = context->config.type_mask;
	struct capture_waiter waiter;

	if (record->type != KONTEND_RECORD_WAITER && record->type != KONTEND_RECORD_SLEEPER)
		return 0;
	if (!names_waiter(context->names, (const void *)record, &waiter))
		return 0;
	/* Only its stack tells a sleeper's type, so the kernel could not filter by it. */
	if (types && !(types >> capture_site(context->capture, waiter.site)->type & 1))
		return 0;
	if (record->type == KONTEND_RECORD_SLEEPER)
		delivery->kernel->sleepers_gone = false;
	delivery->sink_error = sink_waiter(delivery->sink, &waiter);
	return delivery->sink_error;
}

int kernel_pass_waiters(struct kernel *kernel, struct capture_sink *sink, bool thorough)
{
	/* Unwinding every sleeping thread is costly, and finds only waits older than the hooks. */
	uint32_t flags = thorough || !kernel->sleepers_gone ? KONTEND_WAITERS_SLEEPERS : 0;
	struct delivery delivery = { .kernel = kernel, .sink = sink };
	int err;

	if (!kernel->device || !sink_taking(sink, waiter))
		return 0;
	names_refresh(kernel->context->names);
	kernel->sleepers_gone = true;
	err = kontend_read_waiters(kernel->device, flags, take_waiter, &delivery);
	return delivery.sink_error ?: device_explain(err, "list the open waits");
}
