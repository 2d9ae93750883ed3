/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --user-locks: getting the pthread shim into a command. */
#ifndef CLI_USER_LOCKS_H
#define CLI_USER_LOCKS_H

#include <sys/types.h>

/*
 * Add the shim to LD_PRELOAD, and warn if @command, unless NULL, is a program that will not
 * load it. 0, or a negative errno after a message.
 */
int user_locks_preload(const char *command);
/* Warn if process @pid runs without the shim. */
void user_locks_check(pid_t pid);

#endif
