// SPDX-License-Identifier: GPL-2.0-only
/* Each of the module's counters against /proc, /sys or getrusage, under work that moves it. */
#include <glob.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "sampling.h"

#define MIB (1024LL * 1024)
#define TICK_NS (10 * (int64_t)MS)
/* They are unpacked beside the source that the harness comes from. */
#define KERNELS "\"$KSELFTEST\"/../../../../kernel-*"
#define DISK "/dev/nullb0"
#define SCHEDSTATS "/proc/sys/kernel/sched_schedstats"
#define MIN_FREE "/proc/sys/vm/min_free_kbytes"
#define PRETEND_KHZ "/sys/module/kontend_cpufreq/parameters/khz"

#define EXPECT_BETWEEN(name, value, least, most)                                       \
	do {                                                                           \
		int64_t value_ = (value), least_ = (least), most_ = (most);            \
                                                                                       \
		EXPECT_TRUE(value_ >= least_ && value_ <= most_)                       \
		TH_LOG("%s is %ld, not from %ld to %ld", name, value_, least_, most_); \
	} while (0)

/* Valid until the next call. */
static __attribute__((format(printf, 1, 2))) const char *text_of(const char *format, ...)
{
	static char text[16384];
	va_list arguments;
	char path[128];
	ssize_t length;
	int fd;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	for (length = 0; fd >= 0;) {
		ssize_t more = read(fd, text + length, sizeof(text) - 1 - length);

		if (more <= 0)
			break;
		length += more;
	}
	if (!length)
		err(KSFT_FAIL, "%s", path);
	close(fd);
	text[length] = '\0';
	return text;
}

static const char *after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	if (!found)
		errx(KSFT_FAIL, "no '%s' in: %s", key, text);
	return found + strlen(key) + strspn(found + strlen(key), " \t:");
}

static int64_t number_after(const char *text, const char *key)
{
	return atoll(after(text, key));
}

/* The word that has @index others before it. */
static int64_t word(const char *text, int index)
{
	while (index--)
		text = strchr(text, ' ') + 1;
	return atoll(text);
}

/* Numbered as in proc(5). */
static int64_t stat_field(const char *text, int number)
{
	return word(strrchr(text, ')'), number - 2);
}

/* A disk that takes @ns for each request, and keeps nothing. */
static bool add_disk(unsigned int ns)
{
	char command[256];

	syscall(SYS_delete_module, "null_blk", 0);
	snprintf(command, sizeof(command),
		 "modules=$(ls -d " KERNELS "/lib/modules/$(uname -r)) && "
		 "modprobe -d \"$modules/../../..\" null_blk gb=1 irqmode=2 completion_nsec=%u",
		 ns);
	return !system(command);
}

static int open_disk(int flags)
{
	int fd = open(DISK, O_RDWR | O_CLOEXEC | flags);

	if (fd < 0)
		err(KSFT_FAIL, DISK);
	return fd;
}

static volatile char *touch(size_t bytes, int flags, int fd)
{
	volatile char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(KSFT_FAIL, "mmap");
	madvise((void *)memory, bytes, MADV_RANDOM);
	madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < bytes; offset += getpagesize())
		memory[offset] = 1;
	return memory;
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

/* Until the ticks have found this thread both in its own code and in the kernel's. */
static void burn(void)
{
	static char buffer[MIB];
	int zero = open("/dev/zero", O_RDONLY);
	struct rusage usage;

	do {
		for (volatile int i = 0; i < 100000; i++)
			;
		MUST(read(zero, buffer, sizeof(buffer)));
		getrusage(RUSAGE_THREAD, &usage);
	} while ((!usage.ru_utime.tv_sec && usage.ru_utime.tv_usec < 30000) ||
		 (!usage.ru_stime.tv_sec && usage.ru_stime.tv_usec < 30000));
}

/* What the kernel forgets when a thread exits. */
struct scheduling {
	int64_t run_queue_ns, io_wait_ns, io_waits, migrations;
};

static struct scheduling scheduling_of(pid_t tid)
{
	const char *text = text_of("/proc/%d/sched", tid), *io_ms = after(text, "iowait_sum");
	struct scheduling found = {
		.io_wait_ns = atoll(io_ms) * MS + atoll(strchr(io_ms, '.') + 1),
		.io_waits = number_after(text, "iowait_count"),
		.migrations = number_after(text, "nr_migrations"),
	};

	found.run_queue_ns = word(text_of("/proc/%d/schedstat", tid), 1);
	return found;
}

static void *work(void *result)
{
	void *block = aligned_alloc(4096, 4096);
	int disk = open_disk(O_DIRECT);

	for (int i = 0; i < 8; i++) {
		move_to(i % 2);
		MUST(pread(disk, block, 4096, 0));
		MUST(pwrite(disk, block, 4096, 0));
	}
	touch(4 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	touch(4 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	burn();
	if (result)
		*(struct scheduling *)result = scheduling_of(gettid());
	return NULL;
}

/* One thread works and exits. The main one works beside it, and then stops the process. */
static void run_worker(struct scheduling *exited)
{
	pthread_t thread;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "a) 1 (b\n2");
	raise(SIGSTOP);
	pthread_create(&thread, NULL, work, exited);
	touch(16 * getpagesize(), MAP_PRIVATE, open_disk(0));
	work(NULL);
	pthread_join(thread, NULL);
	setpriority(PRIO_PROCESS, 0, 5);
	raise(SIGSTOP);
	_exit(0);
}

static void expect_moved_to(struct __test_metadata *_metadata, struct session *session,
			    unsigned int scope, pid_t id, const char *name, int64_t least,
			    int64_t most)
{
	struct history history = history_of(session, scope, id, name);

	EXPECT_BETWEEN(name, history.last.value, least, most);
	EXPECT_GT(history.changes, 0) TH_LOG("%s never moved", name);
	if (counter_of(session, scope, name)->flags & KONTEND_COUNTER_CUMULATIVE) {
		EXPECT_EQ(history.decreases, 0) TH_LOG("%s fell", name);
	}
}

#define MOVED_TO(scope, id, name, truth, below, above)                                 \
	do {                                                                           \
		int64_t truth_ = (truth);                                              \
                                                                                       \
		expect_moved_to(_metadata, session, scope, id, name, truth_ - (below), \
				truth_ + (above));                                     \
	} while (0)

static void expect_thread(struct __test_metadata *_metadata, struct session *session, pid_t tid)
{
	struct scheduling truth = scheduling_of(tid);
	const char *text = text_of("/proc/%d/task/%d/stat", tid, tid);

	MOVED_TO(THREAD, tid, "user_ns", stat_field(text, 14) * TICK_NS, 0, TICK_NS - 1);
	MOVED_TO(THREAD, tid, "system_ns", stat_field(text, 15) * TICK_NS, 0, TICK_NS - 1);
	MOVED_TO(THREAD, tid, "minor_faults", stat_field(text, 10), 0, 0);
	MOVED_TO(THREAD, tid, "major_faults", stat_field(text, 12), 0, 0);
	MOVED_TO(THREAD, tid, "priority", stat_field(text, 18), 0, 0);
	MOVED_TO(THREAD, tid, "cpu", stat_field(text, 39), 0, 0);
	MOVED_TO(THREAD, tid, "state", strrchr(text, ')')[2], 0, 0);
	text = text_of("/proc/%d/status", tid);
	MOVED_TO(THREAD, tid, "voluntary_switches", number_after(text, "\nvoluntary_ctxt_switches"),
		 0, 0);
	MOVED_TO(THREAD, tid, "involuntary_switches",
		 number_after(text, "nonvoluntary_ctxt_switches"), 0, 0);
	MOVED_TO(THREAD, tid, "run_queue_ns", truth.run_queue_ns, 0, 0);
	MOVED_TO(THREAD, tid, "io_wait_ns", truth.io_wait_ns, 0, 0);
	MOVED_TO(THREAD, tid, "io_waits", truth.io_waits, 0, 0);
	MOVED_TO(THREAD, tid, "migrations", truth.migrations, 0, 0);
	EXPECT_EQ(latest(session, THREAD, tid, "user_ns") +
			  latest(session, THREAD, tid, "system_ns"),
		  word(text_of("/proc/%d/schedstat", tid), 0));
}

/* The other thread could still wait for a CPU after it had read its own figures. */
static void expect_process(struct __test_metadata *_metadata, struct session *session, pid_t pid,
			   const struct scheduling *exited)
{
	struct scheduling own = scheduling_of(pid);
	const char *text = text_of("/proc/%d/stat", pid);
	int64_t page = getpagesize(), other = latest(session, THREAD, pid, "run_queue_ns");

	MOVED_TO(PROCESS, pid, "minor_faults", stat_field(text, 10), 0, 0);
	MOVED_TO(PROCESS, pid, "major_faults", stat_field(text, 12), 0, 0);
	MOVED_TO(PROCESS, pid, "threads", stat_field(text, 20), 0, 0);
	text = text_of("/proc/%d/statm", pid);
	MOVED_TO(PROCESS, pid, "resident_bytes", word(text, 1) * page, MIB, MIB);
	MOVED_TO(PROCESS, pid, "shared_bytes", word(text, 2) * page, MIB, MIB);
	text = text_of("/proc/%d/io", pid);
	MOVED_TO(PROCESS, pid, "read_bytes", number_after(text, "rchar"), 0, 0);
	MOVED_TO(PROCESS, pid, "written_bytes", number_after(text, "wchar"), 0, 0);
	MOVED_TO(PROCESS, pid, "storage_read_bytes", number_after(text, "read_bytes"), 0, 0);
	MOVED_TO(PROCESS, pid, "storage_written_bytes", number_after(text, "write_bytes"), 0, 0);
	MOVED_TO(PROCESS, pid, "io_wait_ns", own.io_wait_ns + exited->io_wait_ns, 0, 0);
	MOVED_TO(PROCESS, pid, "io_waits", own.io_waits + exited->io_waits, 0, 0);
	MOVED_TO(PROCESS, pid, "migrations", own.migrations + exited->migrations, 0, 0);
	MOVED_TO(PROCESS, pid, "run_queue_ns", other + exited->run_queue_ns, 0,
		 exited->run_queue_ns + 10 * TICK_NS);
}

static int64_t ns_of(struct timeval time)
{
	return time.tv_sec * 1000 * MS + time.tv_usec * 1000;
}

/* A dying thread runs on a little after its parent is told. The split depends on when one looks. */
static void expect_usage(struct __test_metadata *_metadata, struct session *session, pid_t pid,
			 const struct rusage *usage)
{
	MOVED_TO(PROCESS, pid, "user_ns", ns_of(usage->ru_utime), 3 * TICK_NS, 3 * TICK_NS);
	MOVED_TO(PROCESS, pid, "system_ns", ns_of(usage->ru_stime), 3 * TICK_NS, 3 * TICK_NS);
	MOVED_TO(PROCESS, pid, "voluntary_switches", usage->ru_nvcsw, 0, 1);
	MOVED_TO(PROCESS, pid, "involuntary_switches", usage->ru_nivcsw, 0, 1);
	MOVED_TO(PROCESS, pid, "minor_faults", usage->ru_minflt, 0, 0);
}

FIXTURE(machine)
{
	char min_free[32];
};

FIXTURE_SETUP(machine)
{
	snprintf(self->min_free, sizeof(self->min_free), "%.31s", text_of(MIN_FREE));
	write_file(SCHEDSTATS, "1");
	if (!add_disk(200000))
		SKIP(return, "this kernel has no null_blk");
}

FIXTURE_TEARDOWN_PARENT(machine)
{
	write_file(MIN_FREE, self->min_free);
	write_file(SCHEDSTATS, "0");
	syscall(SYS_delete_module, "null_blk", 0);
}

TEST_F_TIMEOUT(machine, threads_and_processes, 120)
{
	struct scheduling *exited = (void *)touch(getpagesize(), MAP_SHARED | MAP_ANONYMOUS, -1);
	struct session *session, *slow;
	struct rusage usage;
	pid_t pid;

	move_to(0);
	pid = fork();
	if (!pid)
		run_worker(exited);
	waitpid(pid, NULL, WUNTRACED);
	session = start_session(OF_PROCESS(pid), RATES());
	slow = start_session(OF_PROCESS(pid), RATES(.period_ns = KONTEND_MAX_PERIOD_NS));
	while (!state_of(slow).passes)
		await_passes(session, 1);
	await_passes(session, 1);
	kill(pid, SIGCONT);
	while (!waitpid(pid, NULL, WUNTRACED | WNOHANG))
		read_a_while(session);
	await_passes(session, 5);
	expect_thread(_metadata, session, pid);
	expect_process(_metadata, session, pid, exited);

	/* This one never saw the thread that exited. */
	pause_session(slow);
	EXPECT_EQ(latest(slow, PROCESS, pid, "migrations"),
		  scheduling_of(pid).migrations + exited->migrations);

	kill(pid, SIGCONT);
	wait4(pid, NULL, 0, &usage);
	await_passes(session, 1);
	expect_usage(_metadata, session, pid, &usage);
}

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
		EXPECT_BETWEEN(sources[i].name, latest(session, SYSTEM, 0, sources[i].name),
			       MIN(before[i], later[i]) - sources[i].slack,
			       MAX(before[i], later[i]) + sources[i].slack);
}

static void fill_cache(int disk, int64_t bytes)
{
	for (int64_t offset = 0; offset < bytes; offset += MIB / 8)
		MUST(readahead(disk, offset, MIB / 8));
}

/* Raise the reserve above what is free, with enough in the cache to make up for it. */
static void force_reclaim(struct session *session, int disk, const char *min_free)
{
	char text[32];

	for (int tries = 0;
	     tries < 5 && !history_of(session, SYSTEM, 0, "direct_reclaimed_pages").changes;
	     tries++) {
		fill_cache(disk, 192 * MIB);
		snprintf(text, sizeof(text), "%ld",
			 number_after(text_of("/proc/meminfo"), "MemFree") + 32768);
		write_file(MIN_FREE, text);
		touch(8 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
		write_file(MIN_FREE, min_free);
		await_passes(session, 1);
	}
}

TEST_F_TIMEOUT(machine, memory_and_reclaim, 120)
{
	struct session *session = start_session(OF_PROCESS(getpid()), RATES());
	const char *data = (const char *)touch(16 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	int disk = open_disk(0);

	expect_memory(_metadata, session);
	touch(16 * getpagesize(), MAP_PRIVATE, disk);
	touch(16 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	MUST(pwrite(disk, data, 16 * MIB, 0));
	for (int i = 0; i < 3; i++)
		MUST(pread(disk, (void *)data, 8 * MIB, 0));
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
	read_times(before);
	sysinfo(&old);
	await_passes(session, 2);
	sysinfo(&new);
	read_times(later);
	if (!glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found))
		processes = found.gl_pathc;

	/* /proc rounds each of up to three parts down to a tick. */
	for (int i = 0; i < 4; i++)
		EXPECT_BETWEEN(names[i], latest(session, CPU, 1, names[i]), before[i] * TICK_NS,
			       (later[i] + 3) * TICK_NS);
	EXPECT_GT(history_of(session, CPU, 1, "busy_ns").changes, 0);
	EXPECT_GT(history_of(session, CPU, 1, "idle_ns").changes, 0);
	for (int i = 0; i < 3; i++)
		EXPECT_BETWEEN(loads[i], latest(session, SYSTEM, 0, loads[i]),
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

TEST_HARNESS_MAIN
