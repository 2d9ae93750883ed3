/* SPDX-License-Identifier: GPL-2.0-only */
/* A good request for each ioctl, for tests that go through them all. */
#ifndef SELFTESTS_REQUESTS_H
#define SELFTESTS_REQUESTS_H

#include <stddef.h>

#include "guest/situation.h"

/* What must have been done to the device first. Each includes those before it. */
enum preparation {
	JUST_OPENED,
	CONFIGURED,
	SAMPLING,
	ENABLED,
	RESIDENT_ENABLED, /* this one includes none */
};

#define WITH(structure) sizeof(struct structure)
#define BATCH(structure) offsetof(struct structure, batch)

static const struct request {
	unsigned long command;
	enum preparation needs;
	uint32_t size;
	uint32_t batch_offset;
} requests[] = {
	{ KONTEND_IOC_GET_INFO, JUST_OPENED, WITH(kontend_info) },
	{ KONTEND_IOC_CONFIGURE, JUST_OPENED, WITH(kontend_config) },
	{ KONTEND_IOC_ENABLE, SAMPLING },
	{ KONTEND_IOC_DISABLE, ENABLED },
	{ KONTEND_IOC_GET_CONFIG, CONFIGURED, WITH(kontend_config) },
	{ KONTEND_IOC_GET_STATE, ENABLED, WITH(kontend_state) },
	{ KONTEND_IOC_READ_STATS, ENABLED, WITH(kontend_read_stats), BATCH(kontend_read_stats) },
	{ KONTEND_IOC_READ_WAITERS, ENABLED, WITH(kontend_read_waiters),
	  BATCH(kontend_read_waiters) },
	{ KONTEND_IOC_GET_TOTALS, JUST_OPENED, WITH(kontend_totals) },
	{ KONTEND_IOC_GET_CACHE, JUST_OPENED, WITH(kontend_cache) },
	{ KONTEND_IOC_GET_REGION, JUST_OPENED, WITH(kontend_region) },
	{ KONTEND_IOC_RESIDENT_ENABLE, JUST_OPENED, WITH(kontend_config) },
	{ KONTEND_IOC_RESIDENT_DISABLE, RESIDENT_ENABLED },
	{ KONTEND_IOC_RESIDENT_ATTACH, RESIDENT_ENABLED },
	{ KONTEND_IOC_READ_NAMES, JUST_OPENED, WITH(kontend_read_list), BATCH(kontend_read_list) },
	{ KONTEND_IOC_READ_TIMERS, JUST_OPENED, WITH(kontend_read_list), BATCH(kontend_read_list) },
	{ KONTEND_IOC_GET_COUNTER, JUST_OPENED, WITH(kontend_counter_info) },
	{ KONTEND_IOC_SET_SAMPLER, CONFIGURED, WITH(kontend_sampler_config) },
	{ KONTEND_IOC_GET_SAMPLER, SAMPLING, WITH(kontend_sampler_state) },
	{ KONTEND_IOC_WATCH, ENABLED, WITH(kontend_watch) },
	{ KONTEND_IOC_MEASURE_COST, ENABLED, WITH(kontend_cost) },
	{ KONTEND_IOC_READ_STACK_SAMPLES, ENABLED, WITH(kontend_read_stack_samples),
	  BATCH(kontend_read_stack_samples) },
	{ KONTEND_IOC_TEACH, JUST_OPENED, WITH(kontend_teach) },
	{ KONTEND_IOC_GET_FILE, JUST_OPENED, WITH(kontend_file) },
	{ KONTEND_IOC_READ_THREAD_TIMES, ENABLED, WITH(kontend_thread_times) },
	{ KONTEND_IOC_GET_STORED, ENABLED, WITH(kontend_stored) },
	{ KONTEND_IOC_GET_OBJECT, JUST_OPENED, WITH(kontend_object) },
	{ KONTEND_IOC_PREPARE_UNLOAD, JUST_OPENED, WITH(kontend_unload) },
};

#define REQUEST_FOR(command) (&requests[_IOC_NR(command)])

/* No cache's id can be guessed, and no file's or record's. */
static inline bool finds_nothing(const struct request *request)
{
	return request->command == KONTEND_IOC_GET_CACHE ||
	       request->command == KONTEND_IOC_GET_FILE ||
	       request->command == KONTEND_IOC_GET_OBJECT ||
	       request->command == KONTEND_IOC_GET_STORED;
}

union argument {
	uint32_t size;
	struct kontend_config config;
	struct kontend_read_waiters waiters;
	struct kontend_teach teach;
	struct kontend_watch watch;
	uint32_t words[1024];
};

static inline struct kontend_batch *batch_of(const struct request *request,
					     union argument *argument)
{
	return request->batch_offset ? (void *)((char *)argument + request->batch_offset) : NULL;
}

/* @buffer has KONTEND_MIN_READ_BYTES. */
static inline void fill_argument(const struct request *request, union argument *argument,
				 void *buffer)
{
	memset(argument, 0, sizeof(*argument));
	argument->size = request->size;
	if (batch_of(request, argument))
		*batch_of(request, argument) = (struct kontend_batch){
			.buffer = (uintptr_t)buffer,
			.capacity = KONTEND_MIN_READ_BYTES,
		};

	switch (request->command) {
	case KONTEND_IOC_CONFIGURE:
	case KONTEND_IOC_RESIDENT_ENABLE:
		argument->config.flags = BUSY_RECORDER | KONTEND_CONFIG_ANNOTATIONS |
					 KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_THREAD_TIMES |
					 KONTEND_CONFIG_BLAME;
		argument->config.table_bytes = KONTEND_MIN_TABLE_BYTES;
		argument->config.ring_bytes = 16 << 10;
		argument->config.nr_pids = 1;
		argument->config.pids[0] = getpid();
		break;
	case KONTEND_IOC_READ_WAITERS:
		argument->waiters.flags = KONTEND_WAITERS_SLEEPERS | KONTEND_WAITERS_SLEEPS |
					  KONTEND_WAITERS_HOLDERS;
		break;
	case KONTEND_IOC_TEACH:
		argument->teach.nr_rules = 2;
		break;
	case KONTEND_IOC_WATCH:
		argument->watch.tid = 1;
		break;
	}
}

/* Returns an errno, or 0. */
static inline int send_good_request(int fd, unsigned long command)
{
	static __thread uint64_t buffer[KONTEND_MIN_READ_BYTES / sizeof(uint64_t)];
	union argument argument;

	fill_argument(REQUEST_FOR(command), &argument, buffer);
	return ioctl(fd, command, &argument) ? errno : 0;
}

/* Disable the resident recorder, and clear it. */
static inline void reset_resident(void)
{
	struct kontend_read_stats stats = { .size = sizeof(stats), .flags = KONTEND_STATS_CLEAR };
	struct sum sum = {};
	struct kontend *device = open_device();

	while (!kontend_resident_disable(device))
		;
	/* It may never have been enabled, or keep no statistics. */
	if (!kontend_resident_attach(device))
		kontend_read_stats(device, &stats, add_row, &sum);
	kontend_close(device);
}

static inline void expect_every_ioctl_listed(struct __test_metadata *_metadata)
{
	struct kontend *device = open_device();

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		ASSERT_EQ(requests[i].command, _IO(KONTEND_IOC_TYPE, i));
	EXPECT_EQ(ioctl(kontend_fd(device), _IO(KONTEND_IOC_TYPE, ARRAY_SIZE(requests)), NULL), -1);
	EXPECT_EQ(errno, ENOTTY);
	kontend_close(device);
}

#endif
