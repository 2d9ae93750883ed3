/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Signals as requests to finish, so that the output is whole and the module is unloaded. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <stdbool.h>

/*
 * Catch SIGINT, SIGTERM and, unless it is ignored, SIGHUP. A repeat that comes two
 * seconds or more after the first kills the process, in case finishing hangs.
 */
void signals_catch(void);

/* Readable after one of those, or SIGCHLD, until signals_stop() is next called. */
int signals_fd(void);
/* The first signal that asked to stop, or 0. */
int signals_stop(void);
/* Did it come from the terminal, and so go to our children too? */
bool signals_from_terminal(void);

/* Was this process started with the signal ignored? */
bool signals_inherited_ignored(int number);
/* Between fork() and exec(): ignore and block just what this process was started with. */
void signals_restore_inherited(void);

#endif
