// SPDX-License-Identifier: GPL-2.0-only
/*
 * keepers releases | asleep|running|preempted|impatient WAITERS
 *
 * With "releases" each function keep_NAME holds a lock once, while a thread called NAME waits.
 * It then makes the file "done", and stays so that its code can be read however late.
 * Otherwise keep_for_ever holds a mutex, and the file "stuck" is there once the others wait.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <time.h>

#include "helpers/rival.h"

#define OUT_OF_LINE __attribute__((noipa))
#define HOLD_US 2000
#define PATIENCE_NS 50000000
/* This keeps the call before it from becoming a jump. */
#define GO_ON() ({ __asm__ volatile(""); })

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static int semaphore;
static pid_t rival;
static pthread_t thread;

static int open_ledger(void)
{
	return open("ledger", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
}

static void *want_mutex(void *unused)
{
	rival_arrives(&rival);
	pthread_mutex_lock(&table_mutex);
	pthread_mutex_unlock(&table_mutex);
	return NULL;
}

static void *want_mutex_briefly(void *unused)
{
	rival_arrives(&rival);
	for (;;) {
		struct timespec end;

		clock_gettime(CLOCK_REALTIME, &end);
		end.tv_sec += (end.tv_nsec + PATIENCE_NS) / 1000000000;
		end.tv_nsec = (end.tv_nsec + PATIENCE_NS) % 1000000000;
		if (!pthread_mutex_timedlock(&table_mutex, &end))
			return NULL;
	}
}

static void *want_rwlock(void *unused)
{
	rival_arrives(&rival);
	pthread_rwlock_wrlock(&table_rwlock);
	return NULL;
}

static void *want_file(void *unused)
{
	int fd = open_ledger();

	rival_arrives(&rival);
	flock(fd, LOCK_EX);
	close(fd);
	return NULL;
}

static void *want_semaphore(void *unused)
{
	rival_arrives(&rival);
	semop(semaphore, &(struct sembuf){ 0, -1, SEM_UNDO }, 1);
	return NULL;
}

static OUT_OF_LINE void let_wait(const char *name, void *(*want)(void *))
{
	rival = 0;
	prctl(PR_SET_NAME, name);
	if (pthread_create(&thread, NULL, want, NULL))
		errx(1, "cannot start a thread");
	prctl(PR_SET_NAME, "keeper");
	rival_await_sleep(&rival);
	usleep(HOLD_US);
}

static OUT_OF_LINE void table_mutex_unlock(void)
{
	pthread_mutex_unlock(&table_mutex);
	GO_ON();
}

static OUT_OF_LINE void put_latch(void)
{
	pthread_mutex_unlock(&table_mutex);
	GO_ON();
}

static OUT_OF_LINE void keep_plain(void)
{
	pthread_mutex_lock(&table_mutex);
	let_wait("plain", want_mutex);
	pthread_mutex_unlock(&table_mutex);
	GO_ON();
}

static OUT_OF_LINE void keep_jumping(void)
{
	pthread_mutex_lock(&table_mutex);
	let_wait("jumping", want_mutex);
	pthread_mutex_unlock(&table_mutex);
}

static OUT_OF_LINE void keep_wrapped(void)
{
	pthread_mutex_lock(&table_mutex);
	let_wait("wrapped", want_mutex);
	table_mutex_unlock();
}

static OUT_OF_LINE void keep_latched(void)
{
	pthread_mutex_lock(&table_mutex);
	let_wait("latched", want_mutex);
	put_latch();
	GO_ON();
}

static OUT_OF_LINE void keep_reading(void)
{
	pthread_rwlock_rdlock(&table_rwlock);
	let_wait("reading", want_rwlock);
	pthread_rwlock_unlock(&table_rwlock);
	GO_ON();
}

static OUT_OF_LINE void keep_file(void)
{
	int fd = open_ledger();

	flock(fd, LOCK_EX);
	let_wait("file", want_file);
	flock(fd, LOCK_UN);
	GO_ON();
}

static OUT_OF_LINE void keep_closing(void)
{
	int fd = open_ledger();

	flock(fd, LOCK_EX);
	let_wait("closing", want_file);
	close(fd);
	GO_ON();
}

static OUT_OF_LINE void keep_semaphore(void)
{
	let_wait("semaphore", want_semaphore);
	semop(semaphore, &(struct sembuf){ 0, 1, 0 }, 1);
	GO_ON();
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void release_each(void)
{
#define RUN(function) (function(), pthread_join(thread, NULL))
	/* A waiter that other threads keep from its CPU has no holder to blame. */
	stay_on_this_cpu();
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }))
		errx(1, "cannot get a real-time priority");
	semaphore = semget(IPC_PRIVATE, 1, 0600);
	RUN(keep_plain);
	RUN(keep_jumping);
	RUN(keep_wrapped);
	RUN(keep_latched);
	RUN(keep_reading);
	RUN(keep_file);
	RUN(keep_closing);
	RUN(keep_semaphore);
	semctl(semaphore, 0, IPC_RMID);
	close(open("done", O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
	pause();
}

static OUT_OF_LINE void *churn(void *unused)
{
	for (unsigned long count = 1; count; count++)
		GO_ON();
	return NULL;
}

/* From here on, this thread has little of one CPU. */
static void make_room_for_a_hog(void)
{
	stay_on_this_cpu();
	if (pthread_create(&thread, NULL, churn, NULL) || nice(10) < 0)
		errx(1, "cannot start a hog");
}

static OUT_OF_LINE void keep_for_ever(const char *how, long waiters)
{
	pthread_mutex_lock(&table_mutex);
	while (waiters-- > 0)
		let_wait("waiter", strcmp(how, "impatient") ? want_mutex : want_mutex_briefly);
	close(open("stuck", O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
	if (!strcmp(how, "preempted"))
		make_room_for_a_hog();
	if (!strcmp(how, "preempted") || !strcmp(how, "running"))
		churn(NULL);
	pause();
	GO_ON();
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "releases"))
		release_each();
	else if (argc == 3)
		keep_for_ever(argv[1], strtol(argv[2], NULL, 0));
	else
		errx(2, "usage: keepers releases | asleep|running|preempted|impatient WAITERS");
	return 0;
}
