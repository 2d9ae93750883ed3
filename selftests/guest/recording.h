/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of the module share. A step that cannot be carried out ends the test. */
#ifndef SELFTESTS_RECORDING_H
#define SELFTESTS_RECORDING_H

#include <err.h>
#include <kontend/kontend.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "fixture/driver.h"
#include "guest/kernel.h"
#include "kselftest_harness.h"

/* The harness's 30 seconds are too few on the debug kernel. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 230

#define MS 1000000ULL

/* Stop unless @call, which returns a negative errno, succeeds. */
#define MUST(call) must(call, #call)

static inline void must(int result, const char *call)
{
	if (result < 0)
		errx(KSFT_FAIL, "%s: %s", call, strerror(-result));
}

/* Load kontend.ko afresh. Returns a negative errno if it refuses. */
static inline int reload_module(const char *parameters)
{
	const char *modules = getenv("MODULES");
	char path[4096];
	int fd, result;

	if (!modules)
		errx(KSFT_FAIL, "modules load only in a guest: use make check");
	if (syscall(SYS_delete_module, "kontend", O_NONBLOCK) && errno != ENOENT)
		err(KSFT_FAIL, "unloading the module");
	snprintf(path, sizeof(path), "%s/kontend.ko", modules);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		err(KSFT_FAIL, "%s", path);
	result = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return result;
}

static inline void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(KSFT_FAIL, "%s", path);
	close(fd);
}

static inline struct kontend *open_device(void)
{
	struct kontend *device;

	MUST(kontend_open(&device));
	return device;
}

static inline struct kontend_info module_info(void)
{
	struct kontend_info info = { .size = sizeof(info) };
	struct kontend *device = open_device();

	MUST(kontend_get_info(device, &info));
	kontend_close(device);
	return info;
}

/* A recorder that is enabled. It keeps statistics unless @config asks for events. */
static inline struct kontend *start_recorder(struct kontend_config config)
{
	struct kontend *device = open_device();

	config.size = sizeof(config);
	if (!(config.flags & KONTEND_CONFIG_EVENTS))
		config.flags |= KONTEND_CONFIG_STATS;
	MUST(kontend_configure(device, &config));
	MUST(kontend_enable(device));
	return device;
}

#define START(...) start_recorder((struct kontend_config){ .size = 0, __VA_ARGS__ })
#define REQUEST(...) ((struct fixture_request){ __VA_ARGS__ })

static inline struct fixture_request fixture(unsigned long command, struct fixture_request request)
{
	MUST(fixture_run(command, &request));
	return request;
}

#define PASS_THROUGH(...) fixture(FIXTURE_PASS, REQUEST(__VA_ARGS__))

/* A thread's name is part of a row's key, and changing it is far quicker than a fork. */
static inline void become_another_thread(unsigned int number)
{
	char name[KONTEND_COMM_BYTES];

	snprintf(name, sizeof(name), "t%u", number);
	prctl(PR_SET_NAME, name);
}

static inline struct duel fight(struct fixture_request request)
{
	struct duel duel;

	MUST(duel_run(&duel, request, "waiter"));
	return duel;
}

/* The rows that match, added up. */
struct sum {
	/* What to match; 0 matches all. A sleeping lock can share its address with its spinlock. */
	uint64_t lock;
	uint32_t type_mask;
	uint32_t tid;
	uint32_t holder;
	uint32_t class_offset;
	uint8_t class_kind;
	uint8_t holder_state;
	uint8_t flags; /* all of these */
	bool holds; /* in place of waits */

	uint64_t rows, count, failed, wait_ns, spin_ns, min_ns, max_ns;
	uint64_t heaviest_ns; /* the most time in one row */
	uint64_t buckets[KONTEND_NR_BUCKETS];
	/* The row among them with the most waits: a stall of the host can lengthen any. */
	struct kontend_row_record top;
	uint64_t frames[2 * KONTEND_MAX_STACK_DEPTH];
	/* Of the whole recorder. */
	struct kontend_read_stats stats;
};

static inline int add_row(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	const uint32_t *buckets = (const void *)((const char *)row + row->buckets_offset);
	struct sum *sum = data;

	if (record->type != (sum->holds ? KONTEND_RECORD_HOLD : KONTEND_RECORD_ROW) ||
	    (sum->lock && row->key.lock != sum->lock) ||
	    (sum->type_mask && !(sum->type_mask & 1U << row->key.type)) ||
	    (sum->tid && row->key.waiter.tid != sum->tid) ||
	    (sum->class_offset && row->key.class_offset != sum->class_offset) ||
	    (sum->class_kind && row->key.class_kind != sum->class_kind) ||
	    (sum->holder_state && row->key.holder_state != sum->holder_state) ||
	    (record->flags & sum->flags) != sum->flags ||
	    (sum->holder && row->key.holder.tid != sum->holder))
		return 0;

	if (!sum->rows++ || row->min_ns < sum->min_ns)
		sum->min_ns = row->min_ns;
	if (row->max_ns > sum->max_ns)
		sum->max_ns = row->max_ns;
	if (row->wait_ns > sum->heaviest_ns)
		sum->heaviest_ns = row->wait_ns;
	sum->count += row->count;
	sum->failed += row->failed;
	sum->wait_ns += row->wait_ns;
	sum->spin_ns += row->spin_ns;
	for (int i = 0; i < row->nr_buckets; i++)
		sum->buckets[row->first_bucket + i] += buckets[i];
	if (row->count >= sum->top.count) {
		sum->top = *row;
		memcpy(sum->frames, kontend_stack_frames(record, &row->stack),
		       (row->stack.nr_kernel + row->stack.nr_user) * sizeof(uint64_t));
	}
	return 0;
}

static inline struct sum sum_rows(struct kontend *device, struct sum sum)
{
	sum.stats.size = sizeof(sum.stats);
	MUST(kontend_read_stats(device, &sum.stats, add_row, &sum));
	return sum;
}

#define SUM(device, ...) sum_rows(device, (struct sum){ .rows = 0, __VA_ARGS__ })

/* Does the return address @address lie in the function @name? The kernel says. */
static inline bool is_in_function(uint64_t address, const char *name)
{
	struct fixture_symbol symbol = { .address = address - 1 };

	MUST(fixture_run(FIXTURE_NAME, &symbol));
	symbol.name[strcspn(symbol.name, ". ")] = '\0';
	return !strcmp(symbol.name, name);
}

static inline bool within_percent(uint64_t ours, uint64_t truth, unsigned int percent)
{
	return (ours > truth ? ours - truth : truth - ours) * 100 <= truth * percent;
}

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* The module converts cycles by itself, so its clock may differ from the system's by this. */
static inline uint64_t with_clock_error(uint64_t ns)
{
	return ns + ns / 100;
}

/* All that @device has beside @sum. Any of it may have been nested in @sum's waits. */
static inline uint64_t other_waits_ns(struct kontend *device, const struct sum *sum)
{
	struct sum all = SUM(device);

	return all.wait_ns + all.stats.dropped_wait_ns - sum->wait_ns;
}

/*
 * @inner_ns was measured inside @sum's waits, and @outer_ns around them. A stall of the host
 * lengthens all three, and cannot change their order.
 */
static inline void expect_length(struct __test_metadata *_metadata, struct kontend *device,
				 const struct sum *sum, uint64_t inner_ns, uint64_t outer_ns)
{
	EXPECT_GE(with_clock_error(sum->wait_ns + other_waits_ns(device, sum)), inner_ns);
	EXPECT_LE(sum->wait_ns, with_clock_error(outer_ns));
}

struct measured_duel {
	struct fixture_request truth;
	struct sum sum;
	uint64_t other_waits_ns;
};

/* Run a duel, and hold our figures against the fixture's. */
static inline struct measured_duel expect_accurate(struct __test_metadata *_metadata,
						   struct fixture_request request)
{
	struct kontend *device = START();
	struct duel duel = fight(request);
	struct fixture_request truth = duel.waiter.request;
	struct sum sum = SUM(device, .lock = shown_address(request.lock, truth.address),
			     .tid = duel.waiter.tid, .type_mask = 1U << shown_type(request.lock));
	struct measured_duel measured = { truth, sum, other_waits_ns(device, &sum) };

	printf("# %lu ns, between %llu and %llu; other waits took %lu\n", sum.wait_ns,
	       truth.sure_ns, truth.wait_ns, measured.other_waits_ns);
	EXPECT_EQ(truth.waits, request.rounds);
	EXPECT_GE(truth.sure_ns, 1000ULL * request.rounds * request.hold_us);
	EXPECT_EQ(sum.count, truth.waits);
	expect_length(_metadata, device, &sum, truth.sure_ns, truth.wait_ns);
	EXPECT_TRUE(is_in_function(sum.frames[0], "fixture_wait_for_lock"));
	EXPECT_STREQ(sum.top.key.waiter.comm, "waiter");
	EXPECT_EQ(sum.top.key.waiter.pid, getpid());
	EXPECT_EQ(sum.top.header.cpu, DUEL_WAITER_CPU);
	EXPECT_EQ(sum.failed, 0);
	kontend_close(device);
	return measured;
}

/* Does the file @name of the thread @tid hold @text? */
static inline bool task_file_has(pid_t tid, const char *name, const char *text)
{
	char path[64], content[4096];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, content, sizeof(content) - 1);
	close(fd);
	content[length > 0 ? length : 0] = '\0';
	return strstr(content, text);
}

/* A preempted thread has a stack too, but only a sleeper shows its system call's arguments. */
static inline bool sleeps_in(const struct actor *actor, const char *function)
{
	pid_t tid = __atomic_load_n(&actor->tid, __ATOMIC_ACQUIRE);

	return task_file_has(tid, "stack", function) && task_file_has(tid, "syscall", " 0x");
}

/* Wait until the thread sleeps inside the fixture, in a function whose name holds @function. */
static inline void await_sleep(const struct actor *actor, const char *function)
{
	for (int tries = 0; tries < 10000; tries++, usleep(2000)) {
		if (sleeps_in(actor, function))
			return;
	}
	errx(KSFT_FAIL, "%s never slept in %s", actor->name, function);
}

static inline void ignore_signal(int number)
{
}

static inline void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

/* Start a thread that keeps @cpu from all others, until it gets SIGUSR1. */
static inline void occupy_cpu(struct actor *occupier, int cpu)
{
	*occupier = (struct actor){ FIXTURE_OCCUPY, { .mode = 1 }, "occupier", cpu };
	MUST(actor_start(occupier));
	while (!fixture(FIXTURE_OCCUPY, REQUEST()).waits)
		usleep(1000);
}

/* Start a thread that holds fixture_mutex until release_mutex(). */
static inline void hold_mutex(struct actor *holder, unsigned int mode)
{
	*holder = (struct actor){ FIXTURE_TAKE,
				  { .lock = KONTEND_LOCK_MUTEX, .mode = mode, .hold_us = ~0U },
				  "holder",
				  -1 };
	signal(SIGUSR1, ignore_signal);
	MUST(actor_start(holder));
	await_sleep(holder, "fixture_keep");
}

static inline void release_mutex(struct actor *holder)
{
	MUST(-pthread_kill(holder->thread, SIGUSR1));
	MUST(actor_join(holder));
}

/* Start a thread that waits for fixture_mutex, and return once it sleeps there. */
static inline void wait_for_mutex(struct actor *waiter, int cpu)
{
	*waiter = (struct actor){ FIXTURE_TAKE, { .lock = KONTEND_LOCK_MUTEX }, "waiter", cpu };
	MUST(actor_start(waiter));
	await_sleep(waiter, "fixture_take_mutex");
}

#endif
