// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "source/apps/unseen.h"
#include "util/alloc.h"
#include "util/message.h"

#define BACKLOG 4096
#define TOKEN_BYTES 32
/* Anybody may connect, so neither silent callers nor a flood of them may hold us up. */
#define MAX_SILENT 256
#define MAX_STRANGERS 16 /* in one call */
#define PATIENCE_US 2000
/* Longer than a traced process takes to handle one signal, or it would do nothing else. */
#define REPEAT_US 200000

struct listener {
	int socket;
	int epoll;
	char token[TOKEN_BYTES + 1];
	int silent[MAX_SILENT]; /* connections that have sent nothing yet, oldest first */
	size_t nr_silent;
	unsigned int nr_strangers;
};

static void do_nothing(int number)
{
}

/*
 * Letting go of a descriptor that somebody sent can block, as a lingering socket's last close
 * does, until a signal comes. So one keeps coming while we are @impatient.
 */
static void be_impatient(bool impatient)
{
	const struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	const struct timeval patience = { .tv_usec = impatient ? PATIENCE_US : 0 };
	const struct timeval repeat = { .tv_usec = REPEAT_US };
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigaction(SIGALRM, &action, NULL);
	/* Whoever started us may have left it blocked. */
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ repeat, patience }, NULL);
}

static void close_promptly(int fd)
{
	be_impatient(true);
	close(fd);
	be_impatient(false);
}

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
		close_promptly(listener->silent[i]);
	close(listener->epoll);
	close_promptly(listener->socket);
	free(listener);
}

int listener_fd(const struct listener *listener)
{
	return listener ? listener->epoll : -1;
}

/* The descriptor in the connection's first message, or -1. */
static int take_descriptor(int connection)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control;
	/* With no room for a second descriptor, the kernel lets go of it. */
	struct msghdr packet = { .msg_control = &control, .msg_controllen = CMSG_LEN(sizeof(int)) };
	int fd = -1;

	be_impatient(true);
	if (recvmsg(connection, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) >= 0 &&
	    packet.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	be_impatient(false);
	return fd;
}

/* Take the connection's one message and close it, or return false if that is yet to come. */
static bool receive(struct listener *listener, int connection, memory_found_fn found, void *data)
{
	struct {
		char token[TOKEN_BYTES];
		struct app_notice notice;
	} packet;
	ssize_t length = recv(connection, &packet, sizeof(packet), MSG_DONTWAIT | MSG_PEEK);
	bool has_token = length >= TOKEN_BYTES &&
			 !memcmp(packet.token, listener->token, TOKEN_BYTES);
	socklen_t size = sizeof(struct ucred);
	struct ucred sender;
	int fd = -1;

	if (length < 0 && errno == EAGAIN)
		return false;
	if (has_token && length == TOKEN_BYTES &&
	    !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &sender, &size) && sender.pid)
		fd = take_descriptor(connection);
	if (fd >= 0) {
		found(data, sender.pid, fd);
		close_promptly(fd);
	} else if (has_token && length == sizeof(packet)) {
		unseen_take_notice(&packet.notice);
	} else {
		listener->nr_strangers++;
	}
	close_promptly(connection);
	return true;
}

static void keep_silent(struct listener *listener, int connection)
{
	int *silent = listener->silent;

	if (listener->nr_silent == MAX_SILENT) {
		listener->nr_strangers++;
		close_promptly(silent[0]);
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
	listener->nr_strangers = 0;
	for (size_t i = 0; i < listener->nr_silent; i++)
		if (listener->nr_strangers >= MAX_STRANGERS ||
		    !receive(listener, listener->silent[i], found, data))
			listener->silent[kept++] = listener->silent[i];
	listener->nr_silent = kept;

	for (unsigned int i = 0; i <= BACKLOG && listener->nr_strangers < MAX_STRANGERS; i++) {
		int connection = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0)
			break;
		if (!receive(listener, connection, found, data))
			keep_silent(listener, connection);
	}
}
