// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/filter_threads.h"

#include "capture/lock_types.h"
#include "stages/filter_items.h"
#include "util/alloc.h"

/* Append each of @ids once, the lowest first. */
static void append_ids(char **text, const char *option, const uint32_t *ids, uint32_t count)
{
	for (uint32_t last = 0, next;; last = next) {
		next = 0;
		for (uint32_t i = 0; i < count; i++) {
			if (ids[i] > last && (!next || ids[i] < next))
				next = ids[i];
		}
		if (!next)
			return;
		xappendf(text, "%s%s %u", *text ? " " : "", option, next);
	}
}

char *filter_threads_text(const struct filter *filter)
{
	char *text = NULL;

	append_ids(&text, "-p", filter->pids, filter->nr_pids);
	append_ids(&text, "--tid", filter->tids, filter->nr_tids);
	if (filter->cgroup) {
		const char *path = cgroup_below_mount(filter->cgroup);
		size_t length;

		path += strspn(path, "/");
		for (length = strlen(path); length && path[length - 1] == '/';)
			length--;
		xappendf(&text, "%s--cgroup /%.*s", text ? " " : "", (int)length, path);
	}
	return text;
}

bool filter_narrows_locks(const struct filter *filter)
{
	return (filter->type_mask && (KONTEND_DEFAULT_TYPES & ~filter->type_mask)) ||
	       filter->has_cpus || filter->nr_locks || filter->nr_callers || filter->min_wait_ns;
}
