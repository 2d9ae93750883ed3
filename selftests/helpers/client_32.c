// SPDX-License-Identifier: GPL-2.0-only
/*
 * A 32-bit x86 program that uses the device with no C library. It makes waits with the fixture,
 * and must find them by each way of reading. It exits with 0, or with the number of the step
 * that failed.
 */
#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/kontend.h>
#include <linux/mman.h>

#include "fixture/fixture.h"

#define WAITS 25

static long call(long number, long first, long second, long third)
{
	long result;

	asm volatile("int $0x80"
		     : "=a"(result)
		     : "a"(number), "b"(first), "c"(second), "d"(third)
		     : "memory");
	return result;
}

static long map(long bytes, long fd, long offset)
{
	long arguments[] = { 0, bytes, PROT_READ, MAP_SHARED, fd, offset };

	return call(__NR_mmap, (long)arguments, 0, 0);
}

#define open_device(path) call(__NR_openat, AT_FDCWD, (long)(path), O_RDWR)
#define control(fd, command, argument) call(__NR_ioctl, fd, command, (long)(argument))

static struct kontend_config config = {
	.size = sizeof(config),
	.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS,
	.nr_tids = 1,
};
static struct kontend_info info = { .size = sizeof(info) };
static struct kontend_state state = { .size = sizeof(state) };
static struct kontend_totals totals = { .size = sizeof(totals) };
static struct kontend_region region = { .size = sizeof(region) };
static struct kontend_read_stats stats = { .size = sizeof(stats) };
static struct kontend_read_waiters waiters = { .size = sizeof(waiters),
					       .flags = KONTEND_WAITERS_SLEEPERS };
static struct fixture_request passes = { .rounds = WAITS };
static __u64 buffer[KONTEND_MIN_READ_BYTES / sizeof(__u64)];

/* The fixture's waits among records of any types. */
static unsigned int count_waits(const char *records, unsigned long bytes)
{
	const struct kontend_record *record;
	unsigned int count = 0;

	for (unsigned long at = 0; at < bytes; at += record->size) {
		const struct kontend_wait_record *wait = (const void *)(records + at);
		const struct kontend_row_record *row = (const void *)wait;

		record = &wait->header;
		if (record->type == KONTEND_RECORD_WAIT && wait->key.lock == passes.address)
			count += wait->key.waiter.tid == config.tids[0];
		if (record->type == KONTEND_RECORD_ROW && row->key.lock == passes.address)
			count += row->count;
	}
	return count;
}

static void use_buffer(struct kontend_batch *batch)
{
	batch->buffer = (unsigned long)buffer;
	batch->capacity = sizeof(buffer);
}

static unsigned int waits_in_rows(long device)
{
	unsigned int count = 0;

	use_buffer(&stats.batch);
	do {
		if (control(device, KONTEND_IOC_READ_STATS, &stats))
			return 0;
		count += count_waits((const char *)buffer, stats.batch.used);
	} while (stats.batch.cursor);
	return count;
}

static unsigned int waits_in_rings(long device)
{
	unsigned int count = 0;

	for (unsigned int cpu = 0; cpu < info.nr_cpus; cpu++) {
		unsigned long address = map(state.ring_map_bytes, device, cpu * state.ring_stride);
		const struct kontend_ring_header *ring = (const void *)address;

		if (address > -4096UL)
			return 0;
		count += count_waits((const char *)ring + ring->data_offset, ring->head);
	}
	return count;
}

static int run(void)
{
	long device = open_device(KONTEND_DEVICE), fixture = open_device(FIXTURE_DEVICE);

	config.tids[0] = call(__NR_gettid, 0, 0, 0);
	if (control(device, KONTEND_IOC_GET_INFO, &info) || info.abi_version != KONTEND_ABI_VERSION)
		return 1;
	if (control(device, KONTEND_IOC_CONFIGURE, &config) ||
	    control(device, KONTEND_IOC_ENABLE, 0) || control(fixture, FIXTURE_PASS, &passes) ||
	    control(device, KONTEND_IOC_DISABLE, 0))
		return 2;
	if (control(device, KONTEND_IOC_GET_CONFIG, &config) ||
	    config.stack_depth != KONTEND_DEFAULT_STACK_DEPTH)
		return 3;
	if (waits_in_rows(device) != WAITS)
		return 4;
	if (control(device, KONTEND_IOC_GET_STATE, &state) || waits_in_rings(device) != WAITS)
		return 5;
	if (control(device, KONTEND_IOC_GET_TOTALS, &totals) || totals.count < WAITS)
		return 6;
	if (control(device, KONTEND_IOC_GET_REGION, &region) || !region.kind)
		return 7;
	use_buffer(&waiters.batch);
	return control(device, KONTEND_IOC_READ_WAITERS, &waiters) ? 8 : 0;
}

void _start(void);
void _start(void)
{
	call(__NR_exit, run(), 0, 0);
}
