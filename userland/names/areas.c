// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/areas.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define DELETED " (deleted)"

/* Shared memory that has no file shows as a deleted one. A SysV segment's inode is its id. */
static char *area_name(const struct maps_area *line)
{
	const char *path = line->path, *mark = strstr(path, DELETED);
	int length = mark && !mark[strlen(DELETED)] ? mark - path : (int)strlen(path);

	if (*path != '/' || !strcmp(path, "/dev/zero" DELETED) ||
	    !strcmp(path, "/anon_hugepage" DELETED))
		return xasprintf("shared-memory");
	if (mark && !strncmp(path, "/SYSV", strlen("/SYSV")))
		return xasprintf("sysv-shm:%" PRIu64, line->inode);
	if (mark && !strncmp(path, "/memfd:", strlen("/memfd:")))
		return xasprintf("%.*s", length - 1, path + 1);
	return xasprintf("%.*s", length, path);
}

void areas_add(struct areas *areas, const struct maps_area *line)
{
	struct area *last = areas->count ? &areas->areas[areas->count - 1] : NULL;
	struct area area = { .start = line->start, .end = line->end };

	if (line->access[3] == 's') {
		area.name = area_name(line);
		area.offset = line->offset;
		area.device = line->device;
		area.inode = line->inode;
	} else if (last && !last->name && last->end == line->start) {
		last->end = line->end;
		return;
	}
	areas->areas = xgrow(areas->areas, &areas->capacity, areas->count + 1, sizeof(area));
	areas->areas[areas->count++] = area;
}

void areas_clear(struct areas *areas)
{
	while (areas->count)
		free(areas->areas[--areas->count].name);
	free(areas->areas);
	*areas = (struct areas){ 0 };
}

static int compare_with_area(const void *key, const void *element)
{
	const struct area *area = element;
	uint64_t address = *(const uint64_t *)key;

	return address < area->start ? -1 : address >= area->end;
}

const struct area *areas_find(const struct areas *areas, uint64_t address)
{
	if (!areas->count)
		return NULL;
	return bsearch(&address, areas->areas, areas->count, sizeof(struct area),
		       compare_with_area);
}
