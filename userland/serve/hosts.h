/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The names that serve answers to. A web page can point its own site's name at any address, and
 * then read what is there (DNS rebinding). Such a request has that name in its Host header.
 */
#ifndef SERVE_HOSTS_H
#define SERVE_HOSTS_H

#include <stdbool.h>

#include "util/intern.h"

/* An all-zero one has no names but "localhost". Addresses in numbers are always answered. */
struct hosts {
	bool is_public; /* other machines connect, by names that cannot all be known here */
	/* private: */
	struct intern names;
};

/* Here and below, letter case, a port and a final dot make no difference. */
void hosts_add(struct hosts *hosts, const char *name);
/* @host is a request's header, or NULL. A public server refuses strange names to browsers only. */
bool hosts_allow(const struct hosts *hosts, const char *host, bool from_browser);

#endif
