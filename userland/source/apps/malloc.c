// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/malloc.h"

#include <stddef.h>

#include "source/apps/discover.h"

static void read_statistics(void *data, uint32_t pid, int fd)
{
	struct app_header before, header, after;
	struct app_malloc *latest = data;

	if (!search_read_header(fd, &before) || !search_read_header(fd, &header) ||
	    !search_read_header(fd, &after) || header.version != APP_VERSION)
		return;
	if (!(header.requests.flags & APP_REQUEST_MALLOC))
		search_request(fd, offsetof(struct app_requests, flags),
			       header.requests.flags | APP_REQUEST_MALLOC);
	if (before.malloc.seq && before.malloc.seq % 2 == 0 &&
	    before.malloc.seq == after.malloc.seq && header.malloc.time_ns >= latest->time_ns)
		*latest = header.malloc;
}

bool apps_malloc(uint32_t pid, struct app_malloc *statistics)
{
	*statistics = (struct app_malloc){ 0 };
	search_descriptors(pid, read_statistics, statistics);
	return statistics->seq;
}
