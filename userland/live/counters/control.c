// SPDX-License-Identifier: GPL-2.0-or-later
#include "live/counters/control.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "live/device.h"
#include "util/message.h"

#define REPLY_SECONDS 10
/* So that a flood of requests cannot keep the rings from being read. */
#define REQUESTS_AT_ONCE 16
#define PREFIX_BYTES 64

struct request {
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

/* Containers may share their sockets' names, yet have their own process ids. */
static void name_prefix(char prefix[PREFIX_BYTES])
{
	struct stat namespace = { 0 };

	stat("/proc/self/ns/pid", &namespace);
	snprintf(prefix, PREFIX_BYTES, "kontend-counters/%llu/",
		 (unsigned long long)namespace.st_ino);
}

static socklen_t address_of(uint32_t pid, struct sockaddr_un *address)
{
	char prefix[PREFIX_BYTES];

	name_prefix(prefix);
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s%u", prefix, pid);
}

/* With @attach, bind() or connect(), to @pid's name. It learns who sends each datagram. */
static int open_socket(uint32_t pid, int flags, typeof(bind) *attach)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | flags, 0), on = 1, err;
	struct sockaddr_un address;
	socklen_t length = address_of(pid, &address);

	if (fd < 0)
		return -errno;
	/* This also gives a client the name that replies go to. */
	if (!setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) &&
	    !attach(fd, (struct sockaddr *)&address, length))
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

int control_listen(void)
{
	return open_socket(getpid(), SOCK_NONBLOCK, bind);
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

static int carry_out(struct kontend *device, const struct request *request)
{
	switch (request->action) {
	case CONTROL_SHOW:
		return 0;
	case CONTROL_ADD:
		return kontend_watch(device, KONTEND_WATCH_ADD, request->argument);
	case CONTROL_REMOVE:
		return kontend_watch(device, KONTEND_WATCH_REMOVE, request->argument);
	case CONTROL_HIGH_FREQUENCY:
		return switch_mode(device, request->argument);
	default:
		return -EINVAL;
	}
}

void control_serve(int fd, struct kontend *device)
{
	for (int i = 0; i < REQUESTS_AT_ONCE; i++) {
		struct reply reply = { .state.size = sizeof(reply.state) };
		struct request request;
		struct peer peer = { 0 };
		ssize_t length = receive(fd, &request, sizeof(request), &peer);

		if (length < 0)
			return;
		if (peer.credentials.uid && peer.credentials.uid != geteuid())
			reply.result = -EACCES;
		else if (length != sizeof(request))
			reply.result = -EINVAL;
		else
			reply.result = carry_out(device, &request) ?:
					       kontend_get_sampler(device, &reply.state);
		/* Whoever does not take the reply goes without. */
		sendto(fd, &reply, sizeof(reply), MSG_NOSIGNAL, (struct sockaddr *)&peer.address,
		       peer.length);
	}
}

size_t control_find(uint32_t *pids, size_t most)
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	char prefix[PREFIX_BYTES], line[512];
	size_t count = 0;

	if (!sockets)
		return 0;
	name_prefix(prefix);
	while (fgets(line, sizeof(line), sockets)) {
		const char *name = strchr(line, '@');

		if (!name || strncmp(name + 1, prefix, strlen(prefix)) != 0)
			continue;
		if (count < most)
			pids[count] = strtoul(name + 1 + strlen(prefix), NULL, 10);
		count++;
	}
	fclose(sockets);
	return count;
}

int control_ask(uint32_t pid, enum control_action action, uint32_t argument,
		struct kontend_sampler_state *state)
{
	const struct timeval patience = { .tv_sec = REPLY_SECONDS };
	const struct request request = { action, argument };
	int fd = open_socket(pid, 0, connect);
	struct reply reply = { 0 };
	struct peer peer = { 0 };
	ssize_t length;

	if (fd < 0)
		return fd;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	length = send(fd, &request, sizeof(request), MSG_NOSIGNAL) < 0 ?
			 -errno :
			 receive(fd, &reply, sizeof(reply), &peer);
	close(fd);
	if (length < 0)
		return length == -EAGAIN ? -ETIMEDOUT : length;
	/* Anybody can take a name. */
	if ((size_t)length < sizeof(reply) || (uint32_t)peer.credentials.pid != pid ||
	    reply.state.nr_watched > KONTEND_MAX_WATCHED)
		return -ECONNREFUSED;
	*state = reply.state;
	return reply.result;
}

int control_explain_watch(int err, uint32_t tid)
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
