/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The socket to which the processes of a command send their memory: see APP_ENV_READER. */
#ifndef SOURCE_APPS_LISTENER_H
#define SOURCE_APPS_LISTENER_H

#include "source/apps/discover.h"

struct listener;

/*
 * Tells the commands that we start, through the environment. NULL after a message. The listener
 * takes over SIGALRM and ITIMER_REAL.
 */
struct listener *listener_open(void);
/* NULL is harmless, here and below. */
void listener_close(struct listener *listener);

/* Readable when listener_receive() has work; or -1. */
int listener_fd(const struct listener *listener);
/* Call @found for the memory that has arrived, and pass on notices. Never blocks. */
void listener_receive(struct listener *listener, memory_found_fn found, void *data);

#endif
