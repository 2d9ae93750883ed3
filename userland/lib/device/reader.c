// SPDX-License-Identifier: LGPL-2.1-or-later
/* Maps a recorder's rings for ring/reader.h, and sweeps them up to a little before now. */
#include <kontend/kontend.h>

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ring/reader.h"

struct mapped_reader {
	struct kontend_reader reader; /* first, for mapped_of() */
	struct kontend *device;
	size_t map_bytes;
	uint64_t horizon_ns; /* of the present sweep */
};

static struct mapped_reader *mapped_of(struct kontend_reader *reader)
{
	return (struct mapped_reader *)reader;
}

static void unmap_ring(const struct mapped_reader *mapped, const void *map, void *consumer)
{
	if (consumer)
		munmap(consumer, getpagesize());
	munmap((void *)map, mapped->map_bytes);
}

static int map_ring(struct mapped_reader *mapped, const struct kontend_state *state, uint32_t cpu)
{
	struct kontend_reader *reader = &mapped->reader;
	const struct kontend_ring_header *header;
	off64_t offset = cpu * state->ring_stride;
	int fd = kontend_fd(mapped->device);
	void *consumer;
	int err = 0;

	header = mmap64(NULL, mapped->map_bytes, PROT_READ, MAP_SHARED, fd, offset);
	/* A CPU that is filtered out, or cannot exist, has no ring. */
	if (header == MAP_FAILED)
		return errno == ENXIO ? 0 : -errno;

	consumer = mmap64(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			  offset + state->consumer_offset);
	if (consumer == MAP_FAILED) {
		/* The resident recorder has no consumer page, and overwriting needs none. */
		if (errno == ENOMEM || !(header->flags & KONTEND_RING_OVERWRITE))
			err = -errno;
		consumer = NULL;
	}
	if (!err)
		err = kontend_ring_init(&reader->rings[reader->nr_rings], header, mapped->map_bytes,
					consumer);
	if (err)
		unmap_ring(mapped, header, consumer);
	else
		reader->nr_rings++;
	return err;
}

int kontend_reader_open(struct kontend *device, struct kontend_reader **reader)
{
	struct kontend_state state = { .size = sizeof(state) };
	struct kontend_info info = { .size = sizeof(info) };
	struct mapped_reader *opened;
	int err;

	err = kontend_get_state(device, &state);
	if (err)
		return err;
	err = kontend_get_info(device, &info);
	if (err)
		return err;
	if (!state.ring_stride)
		return -ENODATA;
	opened = calloc(1, sizeof(*opened));
	if (!opened)
		return -ENOMEM;
	opened->device = device;
	opened->map_bytes = state.ring_map_bytes;
	opened->reader.rings = calloc(info.nr_cpus, sizeof(*opened->reader.rings));
	opened->reader.merge.rings = calloc(info.nr_cpus, sizeof(struct ring *));
	if (!opened->reader.rings || !opened->reader.merge.rings)
		err = -ENOMEM;
	for (uint32_t cpu = 0; cpu < info.nr_cpus && !err; cpu++)
		err = map_ring(opened, &state, cpu);
	if (err)
		kontend_reader_close(&opened->reader);
	else
		*reader = &opened->reader;
	return err;
}

void kontend_reader_close(struct kontend_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->nr_rings; i++) {
		struct ring *ring = &reader->rings[i];

		kontend_ring_destroy(ring);
		unmap_ring(mapped_of(reader), ring->header, ring->consumer);
	}
	free(reader->merge.rings);
	free(reader->rings);
	free(mapped_of(reader));
}

int kontend_reader_next(struct kontend_reader *reader, uint32_t flags,
			const struct kontend_record **record)
{
	struct mapped_reader *mapped = mapped_of(reader);

	if (flags & ~KONTEND_READER_DRAIN)
		return -EINVAL;
	/* Read the clock before the rings' heads, so that these cover all up to the horizon. */
	if (!reader->merge.count)
		mapped->horizon_ns =
			kontend_now_ns(mapped->device) - kontend_hold_back_ns(reader->backlogged);
	return kontend_reader_next_until(
		reader, flags & KONTEND_READER_DRAIN ? UINT64_MAX : mapped->horizon_ns, record);
}

int kontend_reader_wait(struct kontend_reader *reader, int timeout_ms)
{
	struct pollfd device = { .fd = kontend_fd(mapped_of(reader)->device), .events = POLLIN };
	int ready = poll(&device, 1, timeout_ms);

	return ready < 0 ? -errno : ready;
}

int kontend_reader_accounts(struct kontend_reader *reader, int cpu,
			    struct kontend_accounts *accounts)
{
	int err = -ENXIO;

	if (accounts->size < sizeof(*accounts))
		return -EINVAL;
	*accounts = (struct kontend_accounts){ .size = accounts->size };
	for (size_t i = 0; i < reader->nr_rings; i++) {
		const struct ring *ring = &reader->rings[i];

		if (cpu != KONTEND_ALL_CPUS && ring->header->cpu != (uint32_t)cpu)
			continue;
		err = kontend_ring_add_accounts(ring, accounts);
		if (err)
			break;
	}
	return err;
}
