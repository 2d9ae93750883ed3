/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "-- COMMAND" that a measurement runs around. Only the user's wish ends it early. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct child {
	const char *name;
	pid_t pid; /* 0 unless it runs */
	int status; /* as a shell gives it */
	uint64_t deadline_ns; /* when -d is over, on CLOCK_MONOTONIC; 0 without -d */
};

/* With @divert, its standard output is our standard error. 0, or an errno after a message. */
int child_start(struct child *child, char **argv, bool divert);
bool child_has_ended(struct child *child);
/*
 * If it still runs, pass on the signal that stopped us, or else send SIGTERM, and give it
 * a few seconds. Dying of that SIGTERM counts as success.
 */
void child_stop(struct child *child);
/*
 * Measuring has failed. If the command still runs, say so, and wait until it ends, or until a
 * signal or its deadline stops it. Returns the status to exit with, which is never 0.
 */
int child_wait_unmeasured(struct child *child);

#endif
