// SPDX-License-Identifier: GPL-2.0-only
/*
 * churn poll|files: until it is killed, a thread on each of two CPUs does the one thing.
 *
 * "poll" adds one pipe to a shared and to a private epoll instance, and takes it out again.
 * "files" looks for names that are not there, in a directory of its own.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

static int ends[2], shared;

static void run_on(long cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %ld", cpu);
}

static void add_and_remove(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) ||
	    epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL))
		err(1, "epoll_ctl");
}

static void *churn_polls(void *cpu)
{
	int own = epoll_create1(0), fd = dup(ends[0]);

	run_on((long)cpu);
	for (;;) {
		for (int i = 0; i < 1000; i++)
			add_and_remove(own, fd);
		for (int i = 0; i < 100; i++)
			add_and_remove(shared, fd);
	}
	return NULL;
}

/* A lookup that fails leaves a dentry on the LRU, until its directory is removed. */
static void *churn_files(void *cpu)
{
	char directory[32], name[64];

	run_on((long)cpu);
	snprintf(directory, sizeof(directory), "churn-%ld", (long)cpu);
	for (;;) {
		if (mkdir(directory, 0700))
			err(1, "%s", directory);
		for (int i = 0; i < 200; i++) {
			snprintf(name, sizeof(name), "%s/%d", directory, i);
			if (!access(name, F_OK))
				errx(1, "%s exists", name);
		}
		rmdir(directory);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	void *(*churn)(void *cpu) = argc > 1 && !strcmp(argv[1], "poll") ? churn_polls :
									   churn_files;
	pthread_t thread;

	shared = epoll_create1(0);
	if (pipe(ends) || pthread_create(&thread, NULL, churn, (void *)1))
		err(1, "cannot start");
	churn(NULL);
	return 0;
}
