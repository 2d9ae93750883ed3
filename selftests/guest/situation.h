/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For tests that put the module in a hard situation. Meanwhile a flood of waits comes at
 * full rate, and a witness, a recorder that has no part in it, must count every one.
 */
#ifndef SELFTESTS_SITUATION_H
#define SELFTESTS_SITUATION_H

#include <sys/resource.h>

#include "guest/recording.h"

#define FLOOD_THREADS 2
#define FLOOD_CPUS 4
#define FLOOD_LOCKS 64
#define WITNESS_TABLE_BYTES (32 << 20)
#define TRACING "/sys/kernel/tracing/"
#define EXAMPLE_MODULE "module/example/kontend_example"
#define SLOW_PATH "queued_spin_lock_slowpath"
#ifdef __x86_64__
#define HOOKED "native_" SLOW_PATH
#else
#define HOOKED SLOW_PATH
#endif

/* Statistics, and rings that are written all the time with no reader. */
#define BUSY_RECORDER (KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_OVERWRITE)

struct flood {
	pthread_t threads[FLOOD_THREADS];
	unsigned int started;
	bool stop;
	uint64_t locks; /* the first of FLOOD_LOCKS */
	uint64_t waits;
};

static inline void *flood_main(void *data)
{
	struct flood *flood = data;
	unsigned int cpu = __atomic_fetch_add(&flood->started, 1, __ATOMIC_RELAXED);

	/* It takes all the time that the test leaves. */
	setpriority(PRIO_PROCESS, gettid(), 10);
	while (!__atomic_load_n(&flood->stop, __ATOMIC_RELAXED)) {
		struct fixture_request done;

		/* This fails for a CPU that is not there just now. */
		pin_thread(0, cpu);
		cpu = (cpu + FLOOD_THREADS) % FLOOD_CPUS;
		done = PASS_THROUGH(.rounds = 2 * FLOOD_LOCKS, .extra = FLOOD_LOCKS);
		__atomic_store_n(&flood->locks, done.address, __ATOMIC_RELAXED);
		__atomic_fetch_add(&flood->waits, done.waits, __ATOMIC_RELAXED);
	}
	return NULL;
}

/* Let some more waits come. */
static inline void flood_await(struct flood *flood)
{
	uint64_t enough = __atomic_load_n(&flood->waits, __ATOMIC_RELAXED) + 8 * FLOOD_LOCKS;

	while (__atomic_load_n(&flood->waits, __ATOMIC_RELAXED) < enough)
		usleep(1000);
}

static inline void flood_start(struct flood *flood)
{
	*flood = (struct flood){};
	for (int i = 0; i < FLOOD_THREADS; i++)
		MUST(-pthread_create(&flood->threads[i], NULL, flood_main, flood));
	flood_await(flood);
}

static inline void flood_stop(struct flood *flood)
{
	flood_await(flood);
	__atomic_store_n(&flood->stop, true, __ATOMIC_RELAXED);
	for (int i = 0; i < FLOOD_THREADS; i++)
		MUST(-pthread_join(flood->threads[i], NULL));
}

struct witness {
	struct kontend *device;
	struct flood flood;
	uint64_t flood_waits, all_waits;
};

static inline void witness_start(struct witness *witness)
{
	/*
	 * The flood's waits take no time, so its rows are the first that a full table folds,
	 * and a slow host gives other rows longer to gather. Every possible CPU gets a table,
	 * so where there are many, keep to the default.
	 */
	uint32_t table_bytes = module_info().nr_cpus <= FLOOD_CPUS ? WITNESS_TABLE_BYTES : 0;

	*witness = (struct witness){ START(.flags = BUSY_RECORDER, .ring_bytes = 64 << 10,
					   .table_bytes = table_bytes) };
	flood_start(&witness->flood);
}

static inline int count_flood(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	struct witness *witness = data;

	witness->all_waits += row->count;
	if (row->key.lock - witness->flood.locks < FLOOD_LOCKS * sizeof(uint32_t))
		witness->flood_waits += row->count;
	return 0;
}

/* Disable the recorder and read its rings to their ends. Returns how many events it wrote. */
static inline uint64_t expect_balanced(struct __test_metadata *_metadata, struct kontend *device)
{
	struct kontend_accounts accounts = { .size = sizeof(accounts) };
	const struct kontend_record *record;
	struct kontend_reader *reader;
	int got;

	MUST(kontend_disable(device));
	MUST(kontend_reader_open(device, &reader));
	while ((got = kontend_reader_next(reader, KONTEND_READER_DRAIN, &record)) > 0)
		;
	EXPECT_EQ(got, 0);
	MUST(kontend_reader_accounts(reader, KONTEND_ALL_CPUS, &accounts));
	EXPECT_EQ(accounts.written, accounts.read + accounts.dropped + accounts.overwritten);
	kontend_reader_close(reader);
	return accounts.written;
}

/* Unless it says that it was @blind, the witness has every wait of the flood, once. */
static inline void witness_finish(struct __test_metadata *_metadata, struct witness *witness,
				  uint32_t blind)
{
	struct kontend_read_stats stats = { .size = sizeof(stats) };
	uint64_t written;

	flood_stop(&witness->flood);
	written = expect_balanced(_metadata, witness->device);
	MUST(kontend_read_stats(witness->device, &stats, count_flood, witness));
	EXPECT_EQ(written, witness->all_waits + stats.dropped_count);
	EXPECT_EQ(stats.blind, blind);
	EXPECT_LE(witness->flood_waits, witness->flood.waits);
	if (!blind)
		EXPECT_EQ(witness->flood_waits, witness->flood.waits)
	TH_LOG("its table dropped %llu", stats.dropped_count);
	kontend_close(witness->device);
}

/* A fresh recorder counts the waits that only a working hook sees. */
static inline void expect_exact_counts(struct __test_metadata *_metadata)
{
	struct kontend *device = START(.table_bytes = 256 << 10);
	uint64_t lock = PASS_THROUGH(.mode = FIXTURE_PASS_FIRST, .rounds = 10).address;

	EXPECT_EQ(SUM(device, .lock = lock).count, 10);
	kontend_close(device);
}

/* A recorder with no waits in its rings, but counters at both rates, and @flags. */
static inline struct kontend *start_sampler(uint32_t flags)
{
	struct kontend_sampler_config config = { .size = sizeof(config),
						 .flags = KONTEND_SAMPLER_HIGH_FREQUENCY,
						 .period_ns = 20 * MS };
	struct kontend *device = START(.flags = KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_NO_WAITS |
						KONTEND_CONFIG_OVERWRITE | flags,
				       .ring_bytes = 64 << 10);

	MUST(ioctl(kontend_fd(device), KONTEND_IOC_SET_SAMPLER, &config) ? -errno : 0);
	return device;
}

static inline bool file_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char line[1024];

	if (!file)
		err(KSFT_FAIL, "%s", path);
	while (!found && fgets(line, sizeof(line), file))
		found = strstr(line, text);
	fclose(file);
	return found;
}

static inline uint64_t tracepoint_id(const char *name)
{
	char path[128], line[32];
	FILE *id;

	snprintf(path, sizeof(path), TRACING "events/%s/id", name);
	id = fopen(path, "re");
	if (!id || !fgets(line, sizeof(line), id))
		err(KSFT_FAIL, "%s", path);
	fclose(id);
	return strtoull(line, NULL, 10);
}

/* A tracepoint's probe cannot be listed, but one left behind by the module crashes here. */
static inline void expect_nothing_hooked(struct __test_metadata *_metadata)
{
	EXPECT_FALSE(file_has(TRACING "enabled_functions", SLOW_PATH));
	PASS_THROUGH(.mode = FIXTURE_PASS_PARAVIRT, .rounds = 1);
}

static inline int remove_module(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? -errno : 0;
}

/* @path is below the modules' directory. Returns a descriptor for finit_module(). */
static inline int open_module(const char *path)
{
	char full[4096];
	int fd;

	snprintf(full, sizeof(full), "%s/%s.ko", getenv("MODULES"), path);
	fd = open(full, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		err(KSFT_FAIL, "%s", full);
	return fd;
}

static inline int insert_module(const char *path, const char *parameters)
{
	int fd = open_module(path);
	int result = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;

	close(fd);
	return result;
}

/* Long tests do LONG_SCALE percent of their rounds. */
static inline unsigned int scaled(unsigned int rounds)
{
	return rounds * strtoul(getenv("LONG_SCALE") ?: "100", NULL, 10) / 100 ?: 1;
}

#endif
