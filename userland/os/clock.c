// SPDX-License-Identifier: LGPL-2.1-or-later
#include "os/clock.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "os/read_text.h"

/* The namespaces differ between unshare() and fork(), and on older kernels even after exec(). */
static bool children_share_time_namespace(void)
{
	struct stat ours, theirs;

	return !stat("/proc/self/ns/time", &ours) &&
	       !stat("/proc/self/ns/time_for_children", &theirs) && ours.st_ino == theirs.st_ino;
}

void kontend_read_time_offset(int64_t *offset_ns)
{
	static const char label[] = "monotonic";
	char text[128], *rest;
	long long seconds;

	/* The file describes the children's namespace. */
	if (!children_share_time_namespace() ||
	    kontend_read_text("/proc/self/timens_offsets", text, sizeof(text)) <= 0 ||
	    strncmp(text, label, strlen(label)) != 0)
		return;
	seconds = strtoll(text + strlen(label), &rest, 10);
	*offset_ns = seconds * NS_PER_SECOND + strtoll(rest, NULL, 10);
}
