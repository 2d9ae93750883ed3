// SPDX-License-Identifier: LGPL-2.1-or-later
/* Only glibc has the functions that fortified code calls. */
#undef _FORTIFY_SOURCE
#include "lib/trace/reader_socket.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PATIENCE_SECONDS 1

/* Anybody can bind the socket's abstract name once the reader has gone, so check who listens. */
static bool peer_is_trusted(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == 0 || peer.uid == geteuid());
}

/* Send @message, whose first part this sets to the token. */
static void send_message(const char *address, struct msghdr *message)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	const char *colon = strrchr(address, ':');
	size_t length = colon ? colon - address : 0;
	int connection;

	if (!length || length >= sizeof(name.sun_path))
		return;
	connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connection < 0)
		return;
	memcpy(name.sun_path + 1, address, length);
	message->msg_iov[0] = (struct iovec){ (char *)colon + 1, strlen(colon + 1) };
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!connect(connection, (struct sockaddr *)&name,
		     offsetof(struct sockaddr_un, sun_path) + 1 + length) &&
	    peer_is_trusted(connection))
		sendmsg(connection, message, MSG_NOSIGNAL);
	close(connection);
}

void kontend_send_memory(const char *address, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	struct iovec token;
	struct msghdr message = {
		.msg_iov = &token,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	if (fd < 0)
		return;
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	send_message(address, &message);
}

void kontend_send_notice(const char *address, const struct app_notice *notice)
{
	struct iovec parts[] = { { NULL, 0 }, { (void *)notice, sizeof(*notice) } };

	send_message(address, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 });
}
