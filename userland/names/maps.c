// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/maps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

uint64_t maps_device_of(int fd)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	struct maps_area area = { 0 };
	uint64_t device = 0;
	FILE *file;

	if (page == MAP_FAILED)
		return 0;
	file = fopen("/proc/self/maps", "re");
	while (file && maps_next(file, &area)) {
		if (area.start <= (uintptr_t)page && (uintptr_t)page < area.end)
			device = area.device;
	}
	if (file)
		fclose(file);
	munmap(page, 1);
	return device;
}
