// SPDX-License-Identifier: GPL-2.0-or-later
#include "live/apps/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/message.h"

#define BACKLOG 4096
/* Anybody may connect, so neither silent callers nor a flood of them may hold us up. */
#define MAX_SILENT 256

struct listener {
	int socket;
	int epoll;
	char token[33];
	int silent[MAX_SILENT]; /* connections that have sent nothing yet, oldest first */
	size_t nr_silent;
};

static int watch(const struct listener *listener, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(listener->epoll, EPOLL_CTL_ADD, fd, &event);
}

/* An abstract name leaves nothing behind. Everybody can see it, but not the token. */
static int start_listening(struct listener *listener)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *name = address.sun_path + 1, *value;
	uint64_t secret[3];
	int length, result;

	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return -1;
	length = sprintf(name, "kontend-%016" PRIx64, secret[0]);
	sprintf(listener->token, "%016" PRIx64 "%016" PRIx64, secret[1], secret[2]);
	if (bind(listener->socket, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + 1 + length) ||
	    listen(listener->socket, BACKLOG) || watch(listener, listener->socket))
		return -1;
	value = xasprintf("%s:%s", name, listener->token);
	result = setenv(APP_ENV_READER, value, 1);
	free(value);
	return result;
}

struct listener *listener_open(void)
{
	struct listener *listener = xcalloc(1, sizeof(*listener));

	listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	listener->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (listener->socket >= 0 && listener->epoll >= 0 && !start_listening(listener))
		return listener;
	message("cannot listen for the command's own events: %s; start it first, and use -p",
		strerror(errno));
	listener_close(listener);
	return NULL;
}

void listener_close(struct listener *listener)
{
	if (!listener)
		return;
	for (size_t i = 0; i < listener->nr_silent; i++)
		close(listener->silent[i]);
	close(listener->epoll);
	close(listener->socket);
	free(listener);
}

int listener_fd(const struct listener *listener)
{
	return listener ? listener->epoll : -1;
}

/* Take the connection's one message and close it, or return false if that is yet to come. */
static bool receive(const struct listener *listener, int connection, memory_found_fn found,
		    void *data)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control;
	char token[sizeof(listener->token)];
	struct msghdr packet = {
		.msg_iov = &(struct iovec){ token, sizeof(token) },
		.msg_iovlen = 1,
		.msg_control = &control,
		/* With no room for a second descriptor, the kernel closes it. */
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t length = recvmsg(connection, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	socklen_t size = sizeof(struct ucred);
	struct ucred sender;
	int fd;

	if (length < 0 && errno == EAGAIN)
		return false;
	if (length >= 0 && packet.msg_controllen && control.header.cmsg_type == SCM_RIGHTS) {
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		if (length == sizeof(token) - 1 && !memcmp(token, listener->token, length) &&
		    !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &sender, &size) && sender.pid)
			found(data, sender.pid, fd);
		close(fd);
	}
	close(connection);
	return true;
}

static void keep_silent(struct listener *listener, int connection)
{
	int *silent = listener->silent;

	if (listener->nr_silent == MAX_SILENT) {
		close(silent[0]);
		memmove(silent, silent + 1, --listener->nr_silent * sizeof(*silent));
	}
	silent[listener->nr_silent++] = connection;
	watch(listener, connection);
}

void listener_receive(struct listener *listener, memory_found_fn found, void *data)
{
	size_t kept = 0;

	if (!listener)
		return;
	for (size_t i = 0; i < listener->nr_silent; i++)
		if (!receive(listener, listener->silent[i], found, data))
			listener->silent[kept++] = listener->silent[i];
	listener->nr_silent = kept;

	for (unsigned int i = 0; i <= BACKLOG; i++) {
		int connection = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0)
			break;
		if (!receive(listener, connection, found, data))
			keep_silent(listener, connection);
	}
}
