// SPDX-License-Identifier: GPL-2.0-only
/* The counters of threads and processes against /proc and getrusage, under work that moves them. */
#include "sampler_truth.h"

/* Numbered as in proc(5). */
static int64_t stat_field(const char *text, int number)
{
	return word(strrchr(text, ')'), number - 2);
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
	if (!result)
		return NULL;
	/* Code that is new to it could wait for a disk after the reading, so it runs no such code. */
	for (int i = 0; i < 2; i++)
		*(struct scheduling *)result = scheduling_of(syscall(SYS_gettid));
	syscall(SYS_exit, 0);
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
	MOVED_TO(THREAD, tid, "state", (unsigned char)strrchr(text, ')')[2], 0, 0);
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

TEST_F_TIMEOUT(machine, threads_and_processes, 120)
{
	struct scheduling *exited = touch(getpagesize(), MAP_SHARED | MAP_ANONYMOUS, -1);
	struct session *session, *slow;
	struct rusage usage;
	pid_t pid;

	if (access("/proc/self/sched", F_OK))
		SKIP(return, "this kernel has no /proc/PID/sched to compare with");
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

TEST_HARNESS_MAIN
