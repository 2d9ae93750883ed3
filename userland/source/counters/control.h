/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Changing the sampler of another kontend process: a request and a reply, through a
 * datagram socket that is named after its id, in a directory that only its user can enter.
 */
#ifndef SOURCE_COUNTERS_CONTROL_H
#define SOURCE_COUNTERS_CONTROL_H

#include <kontend/sampler.h>
#include <stddef.h>

enum control_action {
	CONTROL_SHOW,
	CONTROL_ADD, /* the argument is a thread */
	CONTROL_REMOVE,
	CONTROL_HIGH_FREQUENCY, /* the argument is 0 or 1 */
};

/* This process's socket, which never blocks; or a negative errno. */
int control_listen(void);
/* A negative @fd is harmless. */
void control_close(int fd);
/* Answer the requests that are waiting at @fd. */
void control_serve(int fd, struct kontend *device);

/* Put up to @most of the processes that listen in @pids. Returns how many there are. */
size_t control_find(uint32_t *pids, size_t most);
/*
 * Returns 0 and the @state afterwards, an error of the sampler's ioctls, -ECONNREFUSED if
 * @pid does not listen, or -ETIMEDOUT.
 */
int control_ask(uint32_t pid, enum control_action action, uint32_t argument,
		struct kontend_sampler_state *state);
/* Explain why the watch list did not take a change for @tid, if so. Returns @err. */
int control_explain_watch(int err, uint32_t tid);

#endif
