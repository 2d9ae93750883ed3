// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/maps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

bool maps_next(FILE *file, struct maps_area *area)
{
	while (getline(&area->line, &area->capacity, file) > 0) {
		unsigned int major, minor;
		int path = 0;

		*strchrnul(area->line, '\n') = '\0';
		if (sscanf(area->line,
			   "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &area->start, &area->end, area->access, &area->offset, &major, &minor,
			   &area->inode, &path) != 7)
			continue;
		area->device = makedev(major, minor);
		area->path = area->line + path;
		return true;
	}
	free(area->line);
	*area = (struct maps_area){ 0 };
	return false;
}
