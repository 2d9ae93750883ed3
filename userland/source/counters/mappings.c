// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/mappings.h"

#include <fnmatch.h>
#include <string.h>

#include "names/maps.h"
#include "util/alloc.h"

/* The first that matches counts. Following the links in map_files would need CAP_SYS_ADMIN. */
static const struct {
	const char *pattern;
	enum mapping_kind kind;
} rules[] = {
	{ "/dmabuf:*", MAPPING_DMA_BUF },
	{ "anon_inode:dmabuf*", MAPPING_DMA_BUF },
	{ "/dev/zero (deleted)", MAPPING_SHARED },
	{ "/dev/zero", MAPPING_ANONYMOUS },
	{ "/dev/shm/*", MAPPING_SHARED },
	{ "/dev/hugepages/*", MAPPING_SHARED },
	{ "/memfd:*", MAPPING_SHARED },
	{ "/SYSV* (deleted)", MAPPING_SHARED },
	{ "\\[anon_shmem:*", MAPPING_SHARED },
	{ "/anon_hugepage (deleted)", MAPPING_ANONYMOUS },
	{ "/dev/*", MAPPING_DEVICE },
	{ "/sys/*", MAPPING_DEVICE },
	{ "anon_inode:*", MAPPING_DEVICE },
	{ "socket:*", MAPPING_DEVICE },
	{ "/*", MAPPING_FILE },
};

static enum mapping_kind kind_of(const char *name)
{
	for (size_t i = 0; *name && i < ARRAY_SIZE(rules); i++)
		if (!fnmatch(rules[i].pattern, name, 0))
			return rules[i].kind;
	return MAPPING_ANONYMOUS;
}

bool mappings_add_up(FILE *maps, int64_t bytes[NR_MAPPING_KINDS])
{
	struct maps_area area = { 0 };
	bool any = false;

	memset(bytes, 0, NR_MAPPING_KINDS * sizeof(*bytes));
	while (maps_next(maps, &area)) {
		/* That page is the kernel's, and no part of the process's size. */
		if (strcmp(area.path, "[vsyscall]") != 0)
			bytes[kind_of(area.path)] += area.end - area.start;
		any = true;
	}
	return any && !ferror(maps);
}
