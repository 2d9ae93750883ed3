/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where serve listens. Every failure is explained before it is returned. */
#ifndef SERVE_LISTEN_H
#define SERVE_LISTEN_H

#include <netdb.h>
#include <stdbool.h>

#define LISTEN_DEFAULT_HOST "127.0.0.1"
#define LISTEN_DEFAULT_PORT "9747"

struct listen_address {
	char host[NI_MAXHOST]; /* empty for every interface */
	char port[NI_MAXSERV];
};

/* "PORT", "HOST", "HOST:PORT", "[IPV6]:PORT", ":PORT", "*:PORT" or a URL. 0, or -EINVAL. */
int listen_parse(const char *text, struct listen_address *address);
/* Returns a listening socket, or a negative errno. */
int listen_open(const struct listen_address *address);

/* Can only this machine connect to @socket? */
bool listen_is_loopback(int socket);
/* Say on standard error where @socket listens. */
void listen_announce(int socket);

#endif
