// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/watch.h"

#include <errno.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "source/module/device.h"
#include "util/alloc.h"
#include "util/message.h"

#define REPLY_SECONDS 10
/* So that a flood of requests cannot keep the rings from being read. */
#define REQUESTS_AT_ONCE 16

struct watch_request {
	uint32_t action;
	uint32_t argument;
};

struct reply {
	int64_t result;
	struct kontend_sampler_state state;
};

struct peer {
	struct sockaddr_un address;
	socklen_t length;
	struct ucred credentials;
};

/* The directory of this user's sockets, for the caller to free; or NULL. */
static char *directory_path(void)
{
	const char *base = geteuid() ? secure_getenv("XDG_RUNTIME_DIR") : "/run";

	return base && *base ? xasprintf("%s/kontend/counters", base) : NULL;
}

/* Whoever can reach a socket can stall its reader, so nobody else may enter. */
static int make_directory(void)
{
	char *path = directory_path(), *last;
	struct stat status;
	int err = 0;

	if (!path)
		return -ENOENT;
	last = strrchr(path, '/');
	*last = '\0';
	mkdir(path, 0755);
	*last = '/';
	if ((mkdir(path, 0700) && errno != EEXIST) || lstat(path, &status))
		err = -errno;
	else if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
		err = -EPERM;
	free(path);
	return err;
}

/* Containers may share the directory, yet have their own process ids. */
static int address_of(const char *pid, struct sockaddr_un *address)
{
	char *directory = directory_path();
	struct stat namespace = { 0 };
	size_t length;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!directory)
		return -ENOENT;
	stat("/proc/self/ns/pid", &namespace);
	length = snprintf(address->sun_path, sizeof(address->sun_path), "%s/%llu-%s", directory,
			  (unsigned long long)namespace.st_ino, pid);
	free(directory);
	return length < sizeof(address->sun_path) ? 0 : -ENAMETOOLONG;
}

static int address_of_process(uint32_t pid, struct sockaddr_un *address)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", pid);
	return address_of(text, address);
}

/* With @attach, bind() or connect(), to @pid's name. It learns who sends each datagram. */
static int open_socket(uint32_t pid, int flags, typeof(bind) *attach)
{
	struct sockaddr_un address;
	int err = address_of_process(pid, &address), on = 1, fd;

	if (err)
		return err;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | flags, 0);
	if (fd < 0)
		return -errno;
	/* This also gives a client the name that replies go to. */
	if (!setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) &&
	    !attach(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* Returns the datagram's whole length, or a negative errno. */
static ssize_t receive(int fd, void *buffer, size_t size, struct peer *peer)
{
	/* There is no room for descriptors, so the kernel closes any that are sent. */
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control = { 0 };
	struct iovec data = { buffer, size };
	struct msghdr datagram = {
		.msg_name = &peer->address,
		.msg_namelen = sizeof(peer->address),
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(fd, &datagram, MSG_TRUNC);

	if (length < 0)
		return -errno;
	if (control.header.cmsg_type != SCM_CREDENTIALS)
		return -EBADMSG;
	memcpy(&peer->credentials, CMSG_DATA(&control.header), sizeof(peer->credentials));
	peer->length = datagram.msg_namelen;
	return length;
}

static void remove_name(void)
{
	struct sockaddr_un address;

	if (!address_of_process(getpid(), &address))
		unlink(address.sun_path);
}

int watch_listen(void)
{
	int err = make_directory();

	if (err)
		return err;
	/* An earlier owner of our id may have been killed. */
	remove_name();
	return open_socket(getpid(), SOCK_NONBLOCK, bind);
}

void watch_close(int fd)
{
	if (fd < 0)
		return;
	remove_name();
	close(fd);
}

static int switch_mode(struct kontend *device, bool high_frequency)
{
	struct kontend_sampler_state state = { .size = sizeof(state) };
	int err = kontend_get_sampler(device, &state);
	const struct kontend_sampler_config config = {
		.size = sizeof(config),
		.flags = (state.flags & ~KONTEND_SAMPLER_HIGH_FREQUENCY) |
			 (high_frequency ? KONTEND_SAMPLER_HIGH_FREQUENCY : 0),
		.period_ns = state.period_ns,
		.fast_period_ns = state.fast_period_ns,
		.repeat_ns = state.repeat_ns,
	};

	return err ?: kontend_set_sampler(device, &config);
}

static int carry_out(struct kontend *device, const struct watch_request *request)
{
	switch (request->action) {
	case WATCH_SHOW:
		return 0;
	case WATCH_ADD:
		return kontend_watch(device, KONTEND_WATCH_ADD, request->argument);
	case WATCH_REMOVE:
		return kontend_watch(device, KONTEND_WATCH_REMOVE, request->argument);
	case WATCH_HIGH_FREQUENCY:
		return switch_mode(device, request->argument);
	default:
		return -EINVAL;
	}
}

void watch_serve(int fd, struct kontend *device)
{
	for (int i = 0; i < REQUESTS_AT_ONCE; i++) {
		struct reply reply = { .state.size = sizeof(reply.state) };
		struct watch_request request;
		struct peer peer = { 0 };
		ssize_t length = receive(fd, &request, sizeof(request), &peer);

		if (length < 0)
			return;
		if (length != sizeof(request))
			reply.result = -EINVAL;
		else
			reply.result = carry_out(device, &request) ?:
					       kontend_get_sampler(device, &reply.state);
		/* Whoever does not take the reply goes without. */
		sendto(fd, &reply, sizeof(reply), MSG_NOSIGNAL, (struct sockaddr *)&peer.address,
		       peer.length);
	}
}

size_t watch_find(uint32_t *pids, size_t most)
{
	struct sockaddr_un pattern;
	size_t count = 0;
	glob_t found;

	if (address_of("*", &pattern) || glob(pattern.sun_path, 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		uint32_t pid = strtoul(strrchr(found.gl_pathv[i], '-') + 1, NULL, 10);
		int fd = open_socket(pid, 0, connect);

		/* A process that was killed leaves its name behind. */
		if (fd < 0)
			continue;
		close(fd);
		if (count < most)
			pids[count] = pid;
		count++;
	}
	globfree(&found);
	return count;
}

int watch_ask(uint32_t pid, enum watch_action action, uint32_t argument,
	      struct kontend_sampler_state *state)
{
	const struct timeval patience = { .tv_sec = REPLY_SECONDS };
	const struct watch_request request = { action, argument };
	int fd = open_socket(pid, 0, connect);
	struct reply reply = { 0 };
	struct peer peer = { 0 };
	ssize_t length;

	if (fd < 0)
		return -ECONNREFUSED;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	length = send(fd, &request, sizeof(request), MSG_NOSIGNAL) < 0 ?
			 -errno :
			 receive(fd, &reply, sizeof(reply), &peer);
	close(fd);
	if (length < 0)
		return length == -EAGAIN ? -ETIMEDOUT : length;
	if ((size_t)length < sizeof(reply) || (uint32_t)peer.credentials.pid != pid ||
	    reply.state.nr_watched > KONTEND_MAX_WATCHED)
		return -ECONNREFUSED;
	*state = reply.state;
	return reply.result;
}

int watch_explain(int err, uint32_t tid)
{
	if (err == -ESRCH)
		message("there is no thread %u; 'ps -eL' lists threads", tid);
	else if (err == -ENOENT)
		message("thread %u is not on the watch list; 'kontend watch' shows it", tid);
	else if (err == -EBUSY)
		message("thread %u is a target's main thread, and always watched; use '--high-frequency off' to sample it less",
			tid);
	else if (err == -ENOSPC)
		message("the watch list is full at %d threads; remove some before adding %u",
			KONTEND_MAX_WATCHED, tid);
	else
		device_explain(err, "change the watch list");
	return err;
}
