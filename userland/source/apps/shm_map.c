// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/shm_map.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

static LIST_HEAD(, shm_map) mappings;
static struct sigaction earlier_action;

/* The fault comes from our own read of a mapping, so the list is not changing. */
static void handle_fault(int number, siginfo_t *info, void *context)
{
	const int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

	for (struct shm_map *mapping = LIST_FIRST(&mappings); mapping;
	     mapping = LIST_NEXT(mapping, link)) {
		if ((uintptr_t)info->si_addr - (uintptr_t)mapping->base >= mapping->bytes)
			continue;
		if (mmap((void *)mapping->base, mapping->bytes, PROT_READ, flags, -1, 0) ==
		    MAP_FAILED)
			break;
		mapping->cut = true;
		return;
	}
	sigaction(SIGBUS, &earlier_action, NULL);
	raise(SIGBUS);
}

int shm_map_open(struct shm_map *mapping, int fd, size_t bytes)
{
	const struct sigaction action = { .sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO };
	void *base = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*mapping = (struct shm_map){ .base = base, .bytes = bytes };
	if (LIST_EMPTY(&mappings))
		sigaction(SIGBUS, &action, &earlier_action);
	LIST_INSERT_HEAD(&mappings, mapping, link);
	return 0;
}

void shm_map_close(struct shm_map *mapping)
{
	if (!mapping->base)
		return;
	LIST_REMOVE(mapping, link);
	if (LIST_EMPTY(&mappings))
		sigaction(SIGBUS, &earlier_action, NULL);
	munmap((void *)mapping->base, mapping->bytes);
}

bool shm_map_grow(struct shm_map *mapping, size_t bytes)
{
	void *base = mremap((void *)mapping->base, mapping->bytes, bytes, MREMAP_MAYMOVE);

	if (base == MAP_FAILED)
		return false;
	mapping->base = base;
	mapping->bytes = bytes;
	return true;
}
