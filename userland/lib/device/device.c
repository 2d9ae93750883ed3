// SPDX-License-Identifier: LGPL-2.1-or-later
/* The device and its ioctls. */
#include <kontend/kontend.h>

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "os/clock.h"

#define BATCH_BYTES (4 * KONTEND_MIN_READ_BYTES)
/* The module reads as many tables at once as their rows are sure to fit. Most is never touched. */
#define STATS_BYTES_PER_CPU (4UL << 20)
#define MAX_STATS_BYTES (32UL << 20)

struct kontend {
	int fd;
	uint32_t nr_cpus;
	int64_t clock_offset_ns;
};

static int request(struct kontend *device, unsigned long command, const void *argument)
{
	while (ioctl(device->fd, command, argument) < 0)
		if (errno != EINTR)
			return -errno;
	return 0;
}

int kontend_open(struct kontend **device)
{
	struct kontend_info info = { .size = sizeof(info) };
	struct kontend *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return -ENOMEM;
	opened->fd = open(KONTEND_DEVICE, O_RDWR | O_CLOEXEC);
	if (opened->fd < 0) {
		err = -errno;
		goto free_device;
	}
	err = kontend_get_info(opened, &info);
	if (err == -ENOTTY || (!err && info.abi_version != KONTEND_ABI_VERSION))
		err = -EPROTO;
	if (err)
		goto close_fd;
	opened->nr_cpus = info.nr_cpus;
	opened->clock_offset_ns = 0;
	kontend_read_time_offset(&opened->clock_offset_ns);
	*device = opened;
	return 0;

close_fd:
	close(opened->fd);
free_device:
	free(opened);
	return err;
}

void kontend_close(struct kontend *device)
{
	if (!device)
		return;
	close(device->fd);
	free(device);
}

int kontend_fd(const struct kontend *device)
{
	return device->fd;
}

uint64_t kontend_now_ns(const struct kontend *device)
{
	return read_clock_ns(CLOCK_MONOTONIC) - device->clock_offset_ns;
}

int kontend_get_info(struct kontend *device, struct kontend_info *info)
{
	return request(device, KONTEND_IOC_GET_INFO, info);
}

int kontend_get_totals(struct kontend *device, struct kontend_totals *totals)
{
	return request(device, KONTEND_IOC_GET_TOTALS, totals);
}

int kontend_get_cache(struct kontend *device, struct kontend_cache *cache)
{
	return request(device, KONTEND_IOC_GET_CACHE, cache);
}

int kontend_get_region(struct kontend *device, struct kontend_region *region)
{
	return request(device, KONTEND_IOC_GET_REGION, region);
}

int kontend_configure(struct kontend *device, const struct kontend_config *config)
{
	return request(device, KONTEND_IOC_CONFIGURE, config);
}

int kontend_enable(struct kontend *device)
{
	return request(device, KONTEND_IOC_ENABLE, NULL);
}

int kontend_disable(struct kontend *device)
{
	return request(device, KONTEND_IOC_DISABLE, NULL);
}

int kontend_get_config(struct kontend *device, struct kontend_config *config)
{
	return request(device, KONTEND_IOC_GET_CONFIG, config);
}

int kontend_measure_cost(struct kontend *device, struct kontend_cost *cost)
{
	return request(device, KONTEND_IOC_MEASURE_COST, cost);
}

int kontend_get_state(struct kontend *device, struct kontend_state *state)
{
	return request(device, KONTEND_IOC_GET_STATE, state);
}

int kontend_resident_enable(struct kontend *device, const struct kontend_config *config)
{
	return request(device, KONTEND_IOC_RESIDENT_ENABLE, config);
}

int kontend_resident_disable(struct kontend *device)
{
	return request(device, KONTEND_IOC_RESIDENT_DISABLE, NULL);
}

int kontend_resident_attach(struct kontend *device)
{
	return request(device, KONTEND_IOC_RESIDENT_ATTACH, NULL);
}

static int call_for_each(const char *buffer, size_t used, kontend_record_fn callback, void *data)
{
	const struct kontend_record *record;
	int result = 0;

	for (size_t offset = 0; offset < used && !result; offset += record->size) {
		record = (const void *)(buffer + offset);
		if (record->size < sizeof(*record) || record->size > used - offset)
			return -EBADMSG;
		result = callback(record, data);
	}
	return result;
}

int kontend_read_stats(struct kontend *device, struct kontend_read_stats *stats,
		       kontend_record_fn callback, void *data)
{
	struct kontend_batch batch = {
		.capacity = MIN(device->nr_cpus * STATS_BYTES_PER_CPU, MAX_STATS_BYTES),
	};
	char *buffer;
	int result;

	if (stats->size < offsetof(struct kontend_read_stats, spin_watch))
		return -EINVAL;
	buffer = malloc(batch.capacity);
	if (!buffer)
		return -ENOMEM;
	batch.buffer = (uintptr_t)buffer;
	memset(&stats->batch, 0,
	       MIN(stats->size, sizeof(*stats)) - offsetof(struct kontend_read_stats, batch));
	do {
		struct kontend_read_stats step = {
			.size = sizeof(step),
			.flags = stats->flags,
			.batch = batch,
		};

		result = request(device, KONTEND_IOC_READ_STATS, &step);
		if (result)
			break;
		stats->dropped_count += step.dropped_count;
		stats->dropped_wait_ns += step.dropped_wait_ns;
		stats->dropped_spin_ns += step.dropped_spin_ns;
		stats->missed += step.missed;
		stats->duration_ns += step.duration_ns;
		stats->blind |= step.blind;
		if (!batch.cursor && stats->size >= sizeof(*stats))
			stats->spin_watch = step.spin_watch;
		batch.cursor = step.batch.cursor;
		result = call_for_each(buffer, step.batch.used, callback, data);
	} while (!result && batch.cursor);
	free(buffer);
	return result;
}

/* Repeat @command until its list ends. @batch is a member of its argument @step. */
static int read_list(struct kontend *device, unsigned long command, void *step,
		     struct kontend_batch *batch, kontend_record_fn callback, void *data)
{
	char *buffer = malloc(BATCH_BYTES);
	int result;

	if (!buffer)
		return -ENOMEM;
	*batch = (struct kontend_batch){ .buffer = (uintptr_t)buffer, .capacity = BATCH_BYTES };
	do {
		result = request(device, command, step);
		if (!result)
			result = call_for_each(buffer, batch->used, callback, data);
	} while (!result && batch->cursor);
	free(buffer);
	return result;
}

int kontend_read_waiters(struct kontend *device, uint32_t flags, kontend_record_fn callback,
			 void *data)
{
	struct kontend_read_waiters step = { .size = sizeof(step), .flags = flags };

	return read_list(device, KONTEND_IOC_READ_WAITERS, &step, &step.batch, callback, data);
}

int kontend_read_names(struct kontend *device, uint32_t from, kontend_record_fn callback,
		       void *data)
{
	struct kontend_read_list step = { .size = sizeof(step), .from = from };

	return read_list(device, KONTEND_IOC_READ_NAMES, &step, &step.batch, callback, data);
}

int kontend_read_timers(struct kontend *device, kontend_record_fn callback, void *data)
{
	struct kontend_read_list step = { .size = sizeof(step) };

	return read_list(device, KONTEND_IOC_READ_TIMERS, &step, &step.batch, callback, data);
}

int kontend_read_stack_samples(struct kontend *device, uint64_t *unsampled,
			       kontend_record_fn callback, void *data)
{
	struct kontend_read_stack_samples step = { .size = sizeof(step) };
	int result = read_list(device, KONTEND_IOC_READ_STACK_SAMPLES, &step, &step.batch, callback,
			       data);

	/* Only the last step has a count. */
	*unsampled = step.unsampled;
	return result;
}

int kontend_teach(struct kontend *device, const struct kontend_teach *rules)
{
	return request(device, KONTEND_IOC_TEACH, rules);
}

int kontend_get_file(struct kontend *device, struct kontend_file *file)
{
	return request(device, KONTEND_IOC_GET_FILE, file);
}

int kontend_read_thread_times(struct kontend *device, struct kontend_thread_times *times)
{
	return request(device, KONTEND_IOC_READ_THREAD_TIMES, times);
}

int kontend_get_stored(struct kontend *device, struct kontend_stored *stored)
{
	return request(device, KONTEND_IOC_GET_STORED, stored);
}

int kontend_get_object(struct kontend *device, struct kontend_object *object)
{
	return request(device, KONTEND_IOC_GET_OBJECT, object);
}

uint64_t kontend_record_object(const struct kontend_record *record)
{
	const struct kontend_kernel_wait_record *wait = (const void *)record;
	const struct kontend_waiter_record *waiter = (const void *)record;
	const struct kontend_row_record *row = (const void *)record;

	/* An earlier module's frames start where the id would be. */
	switch (record->type) {
	case KONTEND_RECORD_WAIT:
		return wait->wait.stack.offset >= sizeof(*wait) ? wait->object_id : 0;
	case KONTEND_RECORD_ROW:
	case KONTEND_RECORD_HOLD:
		return row->stack.offset >= sizeof(*row) ? row->object_id : 0;
	case KONTEND_RECORD_WAITER:
		return waiter->stack.offset >= sizeof(*waiter) ? waiter->object_id : 0;
	default:
		return 0;
	}
}

const struct kontend_blame *kontend_record_blame(const struct kontend_record *record,
						 const struct kontend_stack *stack)
{
	if (!(record->flags & KONTEND_FLAG_BLAME))
		return NULL;
	return (const void *)(kontend_stack_frames(record, stack) + stack->nr_kernel +
			      stack->nr_user);
}

const uint64_t *kontend_stack_frames(const struct kontend_record *record,
				     const struct kontend_stack *stack)
{
	return (const void *)((const char *)record + stack->offset);
}
