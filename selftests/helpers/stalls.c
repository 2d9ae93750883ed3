// SPDX-License-Identifier: GPL-2.0-only
/*
 * stalls SCENE...: in each, a process of that name keeps a pthread mutex from one named "victim".
 * It begins and ends its hold in other states than the one that takes most of it.
 *
 * "throttled" moves to the cgroup whose cgroup.procs is $PROCS. "journal", "handle" and "buffer"
 * write in the current directory, which is on $DISK.
 * "stuck-..." creates the file "stuck" and never lets go.
 */
#include <fcntl.h>
#include <linux/kontend.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "fixture/fixture.h"
#include "helpers/rival.h"
#include "helpers/shared_mutex.h"

#define HOLD_MS 40
#define STUCK "stuck-"

struct shared {
	pthread_mutex_t mutex;
	pid_t victim;
	bool is_held;
};

static struct shared *shared;

static bool is_stuck;
static int data;
static long scene_start_ms;

static long check(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

#define CHECK(call) check(call, #call)

static long now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A state must outlast the starting and ending of processes, which is slow on a debug kernel. */
static long outlasting_ms(void)
{
	return HOLD_MS + 2 * (now_ms(CLOCK_MONOTONIC) - scene_start_ms);
}

static void compute(long ms)
{
	for (long end = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
	     now_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("" : "+m"(i));
}

static void ask_fixture(unsigned long command, struct fixture_request request)
{
	CHECK(ioctl(CHECK(open(FIXTURE_DEVICE, O_RDWR)), command, &request));
}

static pid_t start(const char *name, void (*function)(void))
{
	pid_t pid = CHECK(fork());

	if (pid)
		return pid;
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	function();
	_exit(0);
}

static void finish(pid_t pid)
{
	int status;

	if (CHECK(waitpid(pid, &status, 0)) && status)
		errx(1, "process %d failed", pid);
}

/* Wait until @pid sleeps under the kernel's @function. */
static void await_sleep(pid_t pid, const char *function)
{
	char path[32], stack[4096];

	snprintf(path, sizeof(path), "/proc/%d/stack", pid);
	do {
		int fd = CHECK(open(path, O_RDONLY));

		usleep(200);
		stack[CHECK(read(fd, stack, sizeof(stack) - 1))] = '\0';
		close(fd);
	} while (!strstr(stack, function));
}

static void say_stuck(void)
{
	if (is_stuck)
		close(CHECK(creat("stuck", 0600)));
}

static void be_running(void)
{
	for (int i = 0; i < HOLD_MS / 5; i++, usleep(100))
		compute(5);
}

static void hog(void)
{
	CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	compute(outlasting_ms());
}

static void be_preempted(void)
{
	cpu_set_t here = {};
	pid_t pid;

	CPU_SET(sched_getcpu(), &here);
	CHECK(sched_setaffinity(0, sizeof(here), &here));
	pid = start("hog", hog);
	while (!CHECK(waitpid(pid, NULL, WNOHANG)))
		;
}

/* Sleeps must outlast the work between them, which is long on a debug kernel. */
static void sleep_often(void (*sleep_for)(long us))
{
	long used_ms = 0;

	for (int i = 0; i < HOLD_MS; i++) {
		long before_ms = now_ms(CLOCK_THREAD_CPUTIME_ID);

		sleep_for(1000 + 3000 * used_ms);
		used_ms = now_ms(CLOCK_THREAD_CPUTIME_ID) - before_ms;
	}
}

static void sleep_on_timer(long us)
{
	usleep(us);
}

static void sleep_in_io(long us)
{
	ask_fixture(FIXTURE_HAMMER, (struct fixture_request){ .lock = KONTEND_LOCK_MUTEX,
							      .mode = FIXTURE_HOLD_IO,
							      .rounds = 1,
							      .hold_us = us });
}

static void be_asleep(void)
{
	sleep_often(sleep_on_timer);
}

static void be_in_io(void)
{
	sleep_often(sleep_in_io);
}

/* A debug kernel spends about HOLD_MS on the rest of the hold. */
static void await_grace_periods(void)
{
	for (long end = now_ms(CLOCK_MONOTONIC) + 5L * HOLD_MS; now_ms(CLOCK_MONOTONIC) < end;)
		CHECK(syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0));
}

static void be_throttled(void)
{
	CHECK(write(CHECK(open(getenv("PROCS") ?: "", O_WRONLY)), "0", 1));
	say_stuck();
	do {
		compute(HOLD_MS / 4);
	} while (is_stuck);
}

static void await_commits(void)
{
	for (int i = 0; i < 4; i++) {
		CHECK(fchmod(data, 0600 + i));
		CHECK(fsync(data));
	}
}

static void change_data(void)
{
	CHECK(fchmod(data, 0640));
}

static void commit(void)
{
	CHECK(syncfs(data));
}

/* One process reads its inode inside a handle, while a second asks for a commit. */
static void await_handle(void)
{
	int directory = CHECK(open(".", O_RDONLY));
	pid_t owner, committer;

	CHECK(ioctl(CHECK(open(getenv("DISK") ?: "", O_RDONLY)), BLKFLSBUF));
	owner = start("owner", change_data);
	await_sleep(owner, "ext4_get_inode_loc");
	committer = start("committer", commit);
	await_sleep(committer, "jbd2_log_wait_commit");
	usleep(1000);
	CHECK(fchmod(directory, 0750));
	finish(owner);
	finish(committer);
}

/* The inode's buffer is changed again while a commit writes it. */
static void await_buffer(void)
{
	pid_t committer;

	change_data();
	committer = start("committer", commit);
	await_sleep(committer, "jbd2_log_wait_commit");
	usleep(2000);
	change_data();
	finish(committer);
}

static void ignore(int signal)
{
}

static void keep_data(void)
{
	signal(SIGUSR1, ignore);
	ask_fixture(FIXTURE_KEEP,
		    (struct fixture_request){ .lock = FIXTURE_FILE_DATA, .index = data });
}

static void lock_file(void)
{
	CHECK(flock(CHECK(open("data", O_RDONLY)), LOCK_EX));
}

static void write_locked(void)
{
	lock_file();
	CHECK(write(data, "", 1));
}

static void direct_chain(void)
{
	pid_t holder = getppid(), keeper = start("keeper", keep_data), writer;

	await_sleep(keeper, "fixture_keep");
	writer = start("writer", write_locked);
	await_sleep(writer, "vfs_write");
	CHECK(kill(holder, SIGUSR2));
	await_sleep(holder, "flock");
	say_stuck();
	if (is_stuck)
		pause();
	usleep((HOLD_MS + outlasting_ms()) * 1000);
	CHECK(kill(keeper, SIGUSR1));
	finish(keeper);
	finish(writer);
}

/* Wait for a file lock, whose holder waits to write to a file that a third process keeps. */
static void be_in_chain(void)
{
	sigset_t ready;
	pid_t director;

	sigemptyset(&ready);
	sigaddset(&ready, SIGUSR2);
	sigprocmask(SIG_BLOCK, &ready, NULL);
	director = start("director", direct_chain);
	CHECK(sigwaitinfo(&ready, NULL));
	lock_file();
	finish(director);
}

static const struct scene {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "running", be_running },	{ "preempted", be_preempted },
	{ "asleep", be_asleep },	{ "io", be_in_io },
	{ "rcu", await_grace_periods }, { "throttled", be_throttled },
	{ "journal", await_commits },	{ "handle", await_handle }, { "buffer", await_buffer }, { "chain", be_in_chain },
	{},
}, *scene;

static void hold(void)
{
	pthread_mutex_lock(&shared->mutex);
	__atomic_store_n(&shared->is_held, true, __ATOMIC_RELEASE);
	rival_await_sleep(&shared->victim);
	scene_start_ms = now_ms(CLOCK_MONOTONIC);
	scene->play();
	usleep(1000);
	compute(2);
	pthread_mutex_unlock(&shared->mutex);
}

static void suffer(void)
{
	while (!__atomic_load_n(&shared->is_held, __ATOMIC_ACQUIRE))
		usleep(200);
	rival_arrives(&shared->victim);
	pthread_mutex_lock(&shared->mutex);
	pthread_mutex_unlock(&shared->mutex);
}

int main(int argc, char **argv)
{
	shared = shared_mutex_map(sizeof(*shared));
	data = CHECK(open("data", O_WRONLY | O_CREAT, 0600));

	while (*++argv) {
		pid_t holder;

		is_stuck = !strncmp(*argv, STUCK, strlen(STUCK));
		for (scene = scenes; strcmp(scene->name, *argv + is_stuck * strlen(STUCK)) != 0;) {
			if (!(++scene)->name)
				errx(2, "no scene is called %s", *argv);
		}
		shared->victim = 0;
		shared->is_held = false;
		holder = start(scene->name, hold);
		finish(start("victim", suffer));
		finish(holder);
	}
	return 0;
}
