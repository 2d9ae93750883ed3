// SPDX-License-Identifier: LGPL-2.1-or-later
/* Maps a recorder's rings, and merges them in time order. */
#include "lib/reader.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ring/merge.h"

struct kontend_reader {
	struct kontend *device;
	size_t map_bytes;
	struct ring *rings;
	size_t nr_rings;

	struct ring_merge merge; /* empty between passes */
	uint64_t horizon_ns;
	bool crowded;
};

static void unmap_ring(const struct kontend_reader *reader, const void *map, void *consumer)
{
	if (consumer)
		munmap(consumer, getpagesize());
	munmap((void *)map, reader->map_bytes);
}

static int map_ring(struct kontend_reader *reader, const struct kontend_state *state, uint32_t cpu)
{
	const struct kontend_ring_header *header;
	off64_t offset = cpu * state->ring_stride;
	int fd = kontend_fd(reader->device);
	void *consumer;
	int err = 0;

	header = mmap64(NULL, reader->map_bytes, PROT_READ, MAP_SHARED, fd, offset);
	/* A CPU that is filtered out, or cannot exist, has no ring. */
	if (header == MAP_FAILED)
		return errno == ENXIO ? 0 : -errno;

	consumer = mmap64(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			  offset + state->consumer_offset);
	if (consumer == MAP_FAILED) {
		/* The resident recorder has no such page, and overwriting needs none. */
		if (errno == ENOMEM || !(header->flags & KONTEND_RING_OVERWRITE))
			err = -errno;
		consumer = NULL;
	}
	if (!err)
		err = kontend_ring_init(&reader->rings[reader->nr_rings], header, reader->map_bytes,
					consumer);
	if (err)
		unmap_ring(reader, header, consumer);
	else
		reader->nr_rings++;
	return err;
}

int kontend_reader_open(struct kontend *device, struct kontend_reader **reader)
{
	struct kontend_state state = { .size = sizeof(state) };
	struct kontend_info info = { .size = sizeof(info) };
	struct kontend_reader *opened;
	int err;

	err = kontend_get_state(device, &state) ?: kontend_get_info(device, &info);
	if (err)
		return err;
	if (!state.ring_stride)
		return -ENODATA;
	opened = calloc(1, sizeof(*opened));
	if (!opened)
		return -ENOMEM;
	opened->device = device;
	opened->map_bytes = state.ring_map_bytes;
	opened->rings = calloc(info.nr_cpus, sizeof(*opened->rings));
	opened->merge.rings = calloc(info.nr_cpus, sizeof(struct ring *));
	if (!opened->rings || !opened->merge.rings)
		err = -ENOMEM;
	for (uint32_t cpu = 0; cpu < info.nr_cpus && !err; cpu++)
		err = map_ring(opened, &state, cpu);
	if (err)
		kontend_reader_close(opened);
	else
		*reader = opened;
	return err;
}

void kontend_reader_close(struct kontend_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->nr_rings; i++) {
		struct ring *ring = &reader->rings[i];

		kontend_ring_destroy(ring);
		unmap_ring(reader, ring->header, ring->consumer);
	}
	free(reader->merge.rings);
	free(reader->rings);
	free(reader);
}

static int begin_pass(struct kontend_reader *reader)
{
	for (size_t i = 0; i < reader->nr_rings; i++) {
		int err = kontend_ring_begin_pass(&reader->rings[i]);

		if (err)
			return err;
		kontend_merge_add(&reader->merge, &reader->rings[i]);
	}
	return 0;
}

/* The oldest ring's front was returned last time, and may go now. */
static int continue_pass(struct kontend_reader *reader)
{
	int err = kontend_ring_refill(kontend_merge_oldest(&reader->merge));

	kontend_merge_update(&reader->merge);
	return err;
}

static void end_pass(struct kontend_reader *reader)
{
	reader->merge.count = 0;
	reader->crowded = false;
	for (size_t i = 0; i < reader->nr_rings; i++) {
		kontend_ring_release(&reader->rings[i]);
		reader->crowded |= kontend_ring_is_crowded(&reader->rings[i]);
	}
}

bool kontend_reader_is_crowded(const struct kontend_reader *reader)
{
	return reader->crowded;
}

void kontend_reader_freeze(struct kontend_reader *reader)
{
	for (size_t i = 0; i < reader->nr_rings; i++)
		kontend_ring_freeze(&reader->rings[i]);
}

int kontend_reader_next_until(struct kontend_reader *reader, uint64_t horizon_ns,
			      const struct kontend_record **record)
{
	int err = reader->merge.count ? continue_pass(reader) : begin_pass(reader);
	struct ring *oldest = kontend_merge_oldest(&reader->merge);

	if (err || !oldest || oldest->front->time > horizon_ns) {
		end_pass(reader);
		return err;
	}
	*record = oldest->front;
	kontend_ring_consume(oldest);
	return 1;
}

int kontend_reader_next(struct kontend_reader *reader, uint32_t flags,
			const struct kontend_record **record)
{
	if (flags & ~KONTEND_READER_DRAIN)
		return -EINVAL;
	/* The clock comes first: what is older than the horizon must be below the heads. */
	if (!reader->merge.count)
		reader->horizon_ns =
			kontend_now_ns(reader->device) - kontend_hold_back_ns(reader->crowded);
	return kontend_reader_next_until(
		reader, flags & KONTEND_READER_DRAIN ? UINT64_MAX : reader->horizon_ns, record);
}

int kontend_reader_wait(struct kontend_reader *reader, int timeout_ms)
{
	struct pollfd device = { .fd = kontend_fd(reader->device), .events = POLLIN };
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
