// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Print the next COUNT lock waits of one CPU, with nothing but the device's headers.
 *
 *	cc -o raw_ring raw_ring.c
 *	sudo kontend load && sudo ./raw_ring CPU 20
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kontend.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The letters are those of the barriers in <linux/kontend_ring.h>. */
static long print_waits(const struct kontend_ring_header *ring,
			struct kontend_ring_consumer *consumer, long count)
{
	const char *data = (const char *)ring + ring->data_offset;
	__u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE); /* B */
	__u64 position = consumer->position;

	while (position < head && count > 0) {
		const struct kontend_record *record =
			(const void *)(data + position % ring->data_bytes);
		const struct kontend_wait_record *wait = (const void *)record;
		const struct kontend_loss_record *loss = (const void *)record;

		if (record->type == KONTEND_RECORD_WAIT) {
			printf("tid %u waited %llu ns for %#llx\n", record->tid, wait->wait_ns,
			       wait->key.lock);
			count--;
		} else if (record->type == KONTEND_RECORD_LOSS) {
			printf("lost %llu\n", loss->count);
		}
		position += record->size;
	}
	__atomic_store_n(&consumer->position, position, __ATOMIC_RELEASE); /* A */
	fflush(stdout);
	return count;
}

int main(int argc, char **argv)
{
	struct kontend_config config = {
		.size = sizeof(config),
		.flags = KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_CPU_FILTER,
	};
	struct kontend_state state = { .size = sizeof(state) };
	unsigned long cpu = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 20;
	void *ring, *consumer;
	int fd;

	if (cpu >= KONTEND_MAX_CPUS)
		errx(EXIT_FAILURE, "usage: %s [CPU [COUNT]]", argv[0]);
	config.cpu_mask[cpu / 64] = 1ULL << cpu % 64;

	fd = open(KONTEND_DEVICE, O_RDWR);
	if (fd < 0 || ioctl(fd, KONTEND_IOC_CONFIGURE, &config) ||
	    ioctl(fd, KONTEND_IOC_GET_STATE, &state))
		err(EXIT_FAILURE, KONTEND_DEVICE);

	ring = mmap(NULL, state.ring_map_bytes, PROT_READ, MAP_SHARED, fd, cpu * state.ring_stride);
	consumer = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			cpu * state.ring_stride + state.consumer_offset);
	if (ring == MAP_FAILED || consumer == MAP_FAILED || ioctl(fd, KONTEND_IOC_ENABLE, 0))
		err(EXIT_FAILURE, KONTEND_DEVICE);

	while ((count = print_waits(ring, consumer, count)) > 0)
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 100);
	return EXIT_SUCCESS;
}
