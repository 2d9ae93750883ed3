// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/listen.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

#define SCHEME "http://"
#define MAX_PORT 65535

/* Cut the spaces off @text, and of a URL all but the host and port. */
static char *strip(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	if (!strncasecmp(text, SCHEME, strlen(SCHEME))) {
		text += strlen(SCHEME);
		*strchrnul(text, '/') = '\0';
	}
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

/* Cut @text up. What it does not give keeps its default. Returns false if it is ambiguous. */
static bool split(char *text, const char **host, const char **port)
{
	char *colon = strrchr(text, ':'), *bracket = strchr(text, ']');

	if (!text[strspn(text, "0123456789")]) {
		*port = text;
		return true;
	}
	*host = text;
	if (!strcmp(text, "::") || !strcmp(text, "::1"))
		return true;
	if (colon && (!bracket || colon > bracket)) {
		*colon = '\0';
		*port = colon + 1;
	}
	if (text[0] == '[' && bracket > text + 1 && !bracket[1]) {
		*bracket = '\0';
		*host = text + 1;
		return true;
	}
	/* netstat writes every interface's port as ":::9747". */
	if (!strcmp(text, "*") || !strcmp(text, "::"))
		*host = "";
	return !strpbrk(*host, ":[]/ ");
}

int listen_parse(const char *text, struct listen_address *address)
{
	const char *host = LISTEN_DEFAULT_HOST, *port = LISTEN_DEFAULT_PORT;
	char *copy = xasprintf("%s", text);
	bool valid = split(strip(copy), &host, &port) && *port &&
		     read_digits(port, strlen(port), MAX_PORT) >= 0 &&
		     strlen(host) < sizeof(address->host) && strlen(port) < sizeof(address->port);

	if (valid) {
		snprintf(address->host, sizeof(address->host), "%s", host);
		snprintf(address->port, sizeof(address->port), "%s", port);
	} else {
		message("--listen: '%s' is not PORT, HOST:PORT or [IPV6]:PORT; :PORT listens on every interface",
			text);
	}
	free(copy);
	return valid ? 0 : -EINVAL;
}

/* The IPv6 wildcard takes IPv4 too, but a kernel may have no IPv6. */
static const char *every_interface(void)
{
	int fd = socket(AF_INET6, SOCK_STREAM, 0);

	if (fd < 0)
		return "0.0.0.0";
	close(fd);
	return "::";
}

int listen_open(const struct listen_address *address)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *host = *address->host ? address->host : every_interface();
	struct addrinfo *found;
	int fd, on = 1, off = 0, error = getaddrinfo(host, address->port, &hints, &found);

	if (error) {
		message("--listen: cannot find '%s': %s; give one of this machine's addresses",
			host, gai_strerror(error));
		return -EADDRNOTAVAIL;
	}
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    (found->ai_family == AF_INET6 &&
	     setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, SOMAXCONN)) {
		message("cannot listen on port %s of %s: %s; choose another address with --listen",
			address->port, host, strerror(errno));
		if (fd >= 0)
			close(fd);
		fd = -EADDRNOTAVAIL;
	}
	freeaddrinfo(found);
	return fd;
}

/* Find @socket's own address, in numbers. */
static bool find_address(int socket, struct listen_address *address)
{
	struct sockaddr_storage raw = { 0 };
	socklen_t length = sizeof(raw);

	return !getsockname(socket, (struct sockaddr *)&raw, &length) &&
	       !getnameinfo((struct sockaddr *)&raw, length, address->host, sizeof(address->host),
			    address->port, sizeof(address->port), NI_NUMERICHOST | NI_NUMERICSERV);
}

bool listen_is_loopback(int socket)
{
	struct listen_address address;

	return !find_address(socket, &address) || !strcmp(address.host, "::1") ||
	       !strncmp(address.host, "127.", strlen("127.")) ||
	       !strncmp(address.host, "::ffff:127.", strlen("::ffff:127."));
}

void listen_announce(int socket)
{
	struct listen_address address;

	if (find_address(socket, &address))
		message(strchr(address.host, ':') ? "serving on http://[%s]:%s" :
						    "serving on http://%s:%s",
			address.host, address.port);
}
