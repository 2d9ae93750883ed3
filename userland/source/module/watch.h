/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Changing the sampler of another kontend process: a request and a reply, through a
 * datagram socket that is named after its id, in a directory that only its user can enter.
 */
#ifndef SOURCE_MODULE_WATCH_H
#define SOURCE_MODULE_WATCH_H

#include <kontend/sampler.h>
#include <stddef.h>

enum watch_action {
	WATCH_SHOW,
	WATCH_ADD, /* the argument is a thread */
	WATCH_REMOVE,
	WATCH_HIGH_FREQUENCY, /* the argument is 0 or 1 */
};

/* This process's socket, which never blocks; or a negative errno. */
int watch_listen(void);
/* A negative @fd is harmless. */
void watch_close(int fd);
/* Answer the requests that are waiting at @fd. */
void watch_serve(int fd, struct kontend *device);

/* Put up to @most of the processes that listen in @pids. Returns how many there are. */
size_t watch_find(uint32_t *pids, size_t most);
/*
 * Returns 0 and the @state afterwards, an error of the sampler's ioctls, -ECONNREFUSED if
 * @pid does not listen, or -ETIMEDOUT.
 */
int watch_ask(uint32_t pid, enum watch_action action, uint32_t argument,
	      struct kontend_sampler_state *state);
/* Explain why the watch list did not take a change for @tid, if so. Returns @err. */
int watch_explain(int err, uint32_t tid);

#endif
