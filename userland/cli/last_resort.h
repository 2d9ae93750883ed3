/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Staying with the measured command after a crash, or when memory has run out. If this process
 * just ended, sudo, ssh, systemd or a container's runtime would end the command too. So it
 * executes itself again, which frees its memory and its recorder, and only waits.
 */
#ifndef CLI_LAST_RESORT_H
#define CLI_LAST_RESORT_H

#include "cli/child.h"

/* The first argument of that new start. */
#define LAST_RESORT_ARGUMENT "--last-resort"

/* Guard @child, which runs, until last_resort_disarm(). */
void last_resort_arm(const struct child *child);
void last_resort_disarm(void);
/* Wait for the command that the words after LAST_RESORT_ARGUMENT describe. Returns the status. */
int last_resort_wait(int argc, char **argv);

#endif
