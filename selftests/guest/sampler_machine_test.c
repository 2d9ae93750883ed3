// SPDX-License-Identifier: GPL-2.0-only
/* The counters of the system and the CPUs against /proc and /sys, under work that moves them. */
#include <glob.h>
#include <linux/mempolicy.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "sampler_truth.h"

#define PRETEND_KHZ "/sys/module/kontend_cpufreq/parameters/khz"

/* @key may start several lines, whose numbers are added up. */
static const struct source {
	const char *name;
	const char *file;
	const char *key;
	int64_t scale;
	int64_t slack;
} sources[] = {
	{ "free_bytes", "meminfo", "\nMemFree:", 1024, 4 * MIB },
	{ "available_bytes", "meminfo", "\nMemAvailable:", 1024, 4 * MIB },
	{ "shared_bytes", "meminfo", "\nShmem:", 1024, MIB },
	{ "buffer_bytes", "meminfo", "\nBuffers:", 1024, MIB },
	{ "cached_bytes", "meminfo", "\nCached:", 1024, MIB },
	{ "dirty_bytes", "meminfo", "\nDirty:", 1024, MIB },
	{ "writeback_bytes", "meminfo", "\nWriteback:", 1024, MIB },
	{ "active_bytes", "meminfo", "\nActive:", 1024, 2 * MIB },
	{ "inactive_bytes", "meminfo", "\nInactive:", 1024, 2 * MIB },
	{ "paged_in_bytes", "vmstat", "\npgpgin", 1024, 1023 },
	{ "paged_out_bytes", "vmstat", "\npgpgout", 1024, 1023 },
	{ "major_faults", "vmstat", "\npgmajfault", 1 },
	{ "allocation_stalls", "vmstat", "\nallocstall_", 1 },
	{ "kswapd_runs", "vmstat", "\npageoutrun", 1 },
	{ "kswapd_reclaimed_pages", "vmstat", "\npgsteal_kswapd", 1 },
	{ "direct_reclaimed_pages", "vmstat", "\npgsteal_direct", 1 },
};

static void read_sources(int64_t *values)
{
	const char *text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (!i || strcmp(sources[i].file, sources[i - 1].file) != 0)
			text = text_of("/proc/%s", sources[i].file);
		values[i] = 0;
		for (const char *line = text; (line = strstr(line, sources[i].key)); line++)
			values[i] += atoll(strchr(line, ' ')) * sources[i].scale;
	}
}

/* The machine never stands still, so a sample must lie between two readings around it. */
static void expect_memory(struct __test_metadata *_metadata, struct session *session)
{
	int64_t before[ARRAY_SIZE(sources)], later[ARRAY_SIZE(sources)];

	read_sources(before);
	await_passes(session, 1);
	read_sources(later);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		expect_between(_metadata, sources[i].name,
			       latest(session, SYSTEM, 0, sources[i].name),
			       MIN(before[i], later[i]) - sources[i].slack,
			       MAX(before[i], later[i]) + sources[i].slack);
}

static void fill_cache(int disk, int64_t bytes)
{
	for (int64_t offset = 0; offset < bytes; offset += MIB / 8)
		MUST(readahead(disk, offset, MIB / 8));
}

/* The reserve is shared out among the nodes by their sizes. */
static long reserve_above_free_kib(void)
{
	long all = number_after(text_of("/proc/meminfo"), "MemTotal");
	const char *node = text_of("/sys/devices/system/node/node0/meminfo");

	return (number_after(node, "MemFree") + 32768) * all / number_after(node, "MemTotal");
}

/* Raise the first node's reserve above what is free, with enough in the cache to make up for it. */
static void force_reclaim(struct session *session, int disk, const char *min_free)
{
	const unsigned long first_node = 1;
	char text[32];

	MUST(syscall(SYS_set_mempolicy, MPOL_BIND, &first_node, 2));
	for (int tries = 0;
	     tries < 5 && !history_of(session, SYSTEM, 0, "direct_reclaimed_pages").changes;
	     tries++) {
		fill_cache(disk, 192 * MIB);
		snprintf(text, sizeof(text), "%ld", reserve_above_free_kib());
		write_file(MIN_FREE, text);
		touch(8 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
		write_file(MIN_FREE, min_free);
		await_passes(session, 1);
	}
}

TEST_F_TIMEOUT(machine, memory_and_reclaim, 120)
{
	struct session *session = start_session(OF_PROCESS(getpid()), RATES());
	void *data = touch(16 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	int disk = open_disk(0);

	expect_memory(_metadata, session);
	touch(16 * getpagesize(), MAP_PRIVATE, disk);
	touch(16 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	MUST(pwrite(disk, data, 16 * MIB, 0));
	for (int i = 0; i < 3; i++)
		MUST(pread(disk, data, 8 * MIB, 0));
	expect_memory(_metadata, session);
	EXPECT_GT(latest(session, SYSTEM, 0, "dirty_bytes"), 12 * MIB);
	MUST(fsync(disk));
	force_reclaim(session, disk, self->min_free);
	close(disk);

	ASSERT_TRUE(add_disk(1000 * MS));
	disk = open_disk(0);
	MUST(pwrite(disk, data, 4 * MIB, 0));
	MUST(sync_file_range(disk, 0, 0, SYNC_FILE_RANGE_WRITE));
	expect_memory(_metadata, session);
	close(disk);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		EXPECT_GT(history_of(session, SYSTEM, 0, sources[i].name).changes, 0)
		TH_LOG("%s never moved", sources[i].name);
	}
}

static void read_times(int64_t times[4])
{
	const char *line = after(text_of("/proc/stat"), "\ncpu1");

	times[0] = word(line, 0) + word(line, 1) + word(line, 2);
	times[1] = word(line, 3) + word(line, 4);
	times[2] = word(line, 5) + word(line, 6);
	times[3] = word(line, 7);
}

TEST(cpus_load_and_tasks)
{
	static const char *const names[] = { "busy_ns", "idle_ns", "interrupt_ns", "steal_ns" };
	static const char *const loads[] = { "load_1", "load_5", "load_15" };
	struct session *session = start_session(OF_PROCESS(getpid()), RATES());
	int64_t before[4], later[4], processes = 0;
	struct sysinfo old, new;
	glob_t found;

	await_passes(session, 1);
	for (int i = 0; i < 20; i++)
		start_sleeper(0);
	move_to(1);
	burn();
	/* The kernel takes the load every five seconds, and may have found it idle so far. */
	do
		sysinfo(&old);
	while (!(old.loads[0] * 1000 >> SI_LOAD_SHIFT));
	read_times(before);
	sysinfo(&old);
	await_passes(session, 2);
	sysinfo(&new);
	read_times(later);
	if (!glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found))
		processes = found.gl_pathc;

	/* /proc rounds each of up to three parts down to a tick. */
	for (int i = 0; i < 4; i++)
		expect_between(_metadata, names[i], latest(session, CPU, 1, names[i]),
			       before[i] * TICK_NS, (later[i] + 3) * TICK_NS);
	EXPECT_GT(history_of(session, CPU, 1, "busy_ns").changes, 0);
	EXPECT_GT(history_of(session, CPU, 1, "idle_ns").changes, 0);
	for (int i = 0; i < 3; i++)
		expect_between(_metadata, loads[i], latest(session, SYSTEM, 0, loads[i]),
			       MIN(old.loads[i], new.loads[i]) * 1000 >> SI_LOAD_SHIFT,
			       (MAX(old.loads[i], new.loads[i]) * 1000 >> SI_LOAD_SHIFT) + 1);
	EXPECT_GT(latest(session, SYSTEM, 0, "load_1"), 0);
	/* The kernel's workers come and go. */
	MOVED_TO(SYSTEM, 0, "processes", processes, 3, 3);
	MOVED_TO(SYSTEM, 0, "threads", new.procs, 3, 3);
}

TEST(what_is_absent_has_a_reason_and_no_samples)
{
	struct session *session = start_session(OF_PROCESS(getpid()), RATES());

	pause_session(session);
	EXPECT_NE(strstr(counter_of(session, THREAD, "io_wait_ns")->absent, "schedstats"), NULL);
	EXPECT_NE(strstr(counter_of(session, CPU, "frequency_hz")->absent, "cpufreq"), NULL);
	for (size_t i = 0; i < session->nr_counters; i++) {
		const struct kontend_counter_info *counter = &session->counters[i];
		uint32_t id = counter->scope <= PROCESS ? getpid() : 0;

		EXPECT_EQ(!history_of(session, counter->scope, id, counter->name).count,
			  !!counter->absent[0])
		TH_LOG("%s", counter->name);
	}
}

TEST(frequencies_follow_the_fast_rate)
{
	const char *policy = "/sys/devices/system/cpu/cpu1/cpufreq";
	struct session *session;
	uint64_t passes;

	if (access("/sys/devices/system/cpu/cpufreq", F_OK))
		SKIP(return, "this kernel has no cpufreq");
	ASSERT_EQ(system("insmod \"$MODULES/selftests/cpufreq/kontend_cpufreq.ko\""), 0);
	session = start_session(OF_PROCESS(getpid()), RATES(.flags = KONTEND_SAMPLER_HIGH_FREQUENCY,
							    .period_ns = KONTEND_MAX_PERIOD_NS));
	while (!state_of(session).passes)
		read_a_while(session);
	write_file(PRETEND_KHZ, "4500000");
	for (passes = state_of(session).fast_passes; state_of(session).fast_passes < passes + 2;)
		read_a_while(session);
	drain(session, KONTEND_READER_DRAIN);
	MOVED_TO(CPU, 1, "frequency_hz", 4500001000, 0, 0);
	EXPECT_EQ(latest(session, CPU, 1, "max_frequency_hz"),
		  atoll(text_of("%s/scaling_max_freq", policy)) * 1000);
	EXPECT_EQ(state_of(session).passes, 1);
	MUST(syscall(SYS_delete_module, "kontend_cpufreq", 0));
}

TEST(a_frequency_that_the_driver_cannot_read_is_absent)
{
	struct session *session;

	if (access("/sys/devices/system/cpu/cpufreq", F_OK))
		SKIP(return, "this kernel has no cpufreq");
	ASSERT_EQ(system("insmod \"$MODULES/selftests/cpufreq/kontend_cpufreq.ko\" reads=0"), 0);
	session = start_session(OF_PROCESS(getpid()), RATES());
	pause_session(session);
	EXPECT_NE(strstr(counter_of(session, CPU, "frequency_hz")->absent, "does not read"), NULL);
	EXPECT_EQ(history_of(session, CPU, 1, "frequency_hz").count, 0);
	EXPECT_EQ(latest(session, CPU, 1, "max_frequency_hz"), 4800000000);
	MUST(syscall(SYS_delete_module, "kontend_cpufreq", 0));
}

TEST_HARNESS_MAIN
