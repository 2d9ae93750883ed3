/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "-- COMMAND" that a measurement runs around. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

struct child {
	const char *name;
	pid_t pid; /* 0 unless it runs */
	int status; /* as a shell gives it */
};

/* With @divert, its standard output is our standard error. 0, or an errno after a message. */
int child_start(struct child *child, char **argv, bool divert);
bool child_has_ended(struct child *child);
/*
 * If it still runs, pass on the signal that stopped us, or else send SIGTERM, and give it
 * a few seconds. Dying of that SIGTERM counts as success.
 */
void child_stop(struct child *child);

#endif
