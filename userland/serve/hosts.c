// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* The caller frees the result. */
static char *bare_name(const char *host)
{
	bool bracketed = host[0] == '[';
	int length = strcspn(host + bracketed, bracketed ? "]" : ":");
	char *name = xasprintf("%.*s", length, host + bracketed);

	if (length && name[length - 1] == '.')
		name[length - 1] = '\0';
	for (char *next = name; *next; next++)
		*next = tolower((unsigned char)*next);
	return name;
}

void hosts_add(struct hosts *hosts, const char *name)
{
	char *bare = bare_name(name);

	intern_add(&hosts->names, bare, strlen(bare));
	free(bare);
}

static bool is_known(const struct hosts *hosts, const char *name)
{
	struct in6_addr address;

	for (uint32_t i = 0; i < hosts->names.count; i++)
		if (!strcmp(name, intern_key(&hosts->names, i, NULL)))
			return true;
	return !strcmp(name, "localhost") || inet_pton(AF_INET, name, &address) > 0 ||
	       inet_pton(AF_INET6, name, &address) > 0;
}

bool hosts_allow(const struct hosts *hosts, const char *host, bool from_browser)
{
	char *name;
	bool known;

	/* A browser always sends the header. */
	if (!host || (hosts->is_public && !from_browser))
		return true;
	name = bare_name(host);
	known = is_known(hosts, name);
	free(name);
	return known;
}
