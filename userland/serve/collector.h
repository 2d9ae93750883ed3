/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The privileged half of serve: a child process that keeps the module loaded, counts the waits for
 * each lock, answers scrapes, and forks a worker for each profile. It has no network socket, and
 * all that it takes from the other half is two numbers, which it checks.
 */
#ifndef SERVE_COLLECTOR_H
#define SERVE_COLLECTOR_H

#include <stdint.h>
#include <sys/types.h>

#include "source/request.h"

enum job {
	JOB_METRICS,
	JOB_PROFILE,
	JOB_HOLDERS_PROFILE,
	NR_JOBS
};

struct collector {
	/* Set these before collector_start(). */
	struct request request; /* only its filters and sizes */
	unsigned int max_seconds;
	size_t most_locks;
	unsigned int concealed; /* CONCEAL_* bits */
	/* private: */
	pid_t pid;
	int socket;
};

/* Call with one thread. The child closes @unwanted_fd. 0, or a negative errno after a message. */
int collector_start(struct collector *collector, int unwanted_fd);
/* End all jobs; collector_ask() fails from here on. */
void collector_shut_down(struct collector *collector);
/* Once nobody asks any more, wait for the child. 0, or a negative errno after a message. */
int collector_finish(struct collector *collector);

/*
 * Run a job, from any thread, and return its output in *@body, which the caller frees.
 * -EBUSY: too many profiles are running. -ECANCELED: the peer of the socket @client_fd
 * left, or we are shutting down. -EIO: it failed, and said why on standard error.
 */
int collector_ask(const struct collector *collector, enum job job, unsigned int seconds,
		  int client_fd, char **body, size_t *length);

#endif
