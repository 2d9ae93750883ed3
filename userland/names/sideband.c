// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/sideband.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"

#define RING_BYTES (128U << 10)
#define RING_BYTES_IF_PROMPT (256U << 10)

/* <linux/perf_event.h> describes these only in comments. Each ends with its time. */
struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent, tid, parent_tid;
};

struct comm_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char comm[];
};

struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_bytes, reserved[3];
			uint8_t build_id[BUILD_ID_MAX_BYTES];
		};
	};
	uint32_t protection, flags;
	char path[];
};

struct cgroup_record {
	struct perf_event_header header;
	uint64_t id;
	char path[];
};

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
};

struct sideband {
	int epoll_fd;
	size_t map_bytes;
	struct ring *rings;
	size_t nr_rings;
	/* Records copied out of the rings, and where each starts. */
	char *bytes;
	size_t nr_bytes;
	size_t bytes_capacity;
	size_t *starts;
	size_t nr_starts;
	size_t starts_capacity;
};

static int open_ring(struct sideband *sideband, struct perf_event_attr *attr, int cpu)
{
	struct epoll_event event = { .events = EPOLLIN };
	int fd = syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC), err;
	void *page;

	if (fd < 0)
		return errno == ENODEV ? 0 : -errno; /* ENODEV: the CPU is offline */
	page = mmap(NULL, sideband->map_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		err = -errno;
		close(fd);
		return err;
	}
	sideband->rings[sideband->nr_rings++] = (struct ring){ fd, page };
	return epoll_ctl(sideband->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

struct sideband *sideband_open(bool prompt)
{
	size_t ring_bytes = prompt ? RING_BYTES_IF_PROMPT : RING_BYTES;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.cgroup = 1,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = prompt,
		.watermark = 1,
		.wakeup_watermark = prompt ? 1 : ring_bytes / 4,
	};
	struct sideband *sideband = xcalloc(1, sizeof(*sideband));
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);
	int err;

	sideband->map_bytes = sysconf(_SC_PAGESIZE) + ring_bytes;
	sideband->rings = xcalloc(nr_cpus, sizeof(*sideband->rings));
	sideband->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	err = sideband->epoll_fd < 0 ? -errno : 0;
	for (int cpu = 0; cpu < nr_cpus && !err; cpu++) {
		err = open_ring(sideband, &attr, cpu);
		if (err == -EINVAL && attr.cgroup) { /* no CONFIG_CGROUP_PERF */
			attr.cgroup = 0;
			err = open_ring(sideband, &attr, cpu);
		}
	}
	if (!err)
		return sideband;
	sideband_close(sideband);
	errno = -err;
	return NULL;
}

void sideband_close(struct sideband *sideband)
{
	if (!sideband)
		return;
	for (size_t i = 0; i < sideband->nr_rings; i++) {
		munmap(sideband->rings[i].page, sideband->map_bytes);
		close(sideband->rings[i].fd);
	}
	if (sideband->epoll_fd >= 0)
		close(sideband->epoll_fd);
	free(sideband->rings);
	free(sideband->bytes);
	free(sideband->starts);
	free(sideband);
}

int sideband_fd(const struct sideband *sideband)
{
	return sideband->epoll_fd;
}

static const struct perf_event_header *record_at(const struct sideband *sideband, size_t start)
{
	return (const void *)(sideband->bytes + start);
}

static void drain(struct sideband *sideband, struct perf_event_mmap_page *page)
{
	/* Pairs with the kernel's barrier before it stores data_head. */
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	size_t bytes = head - page->data_tail, from = page->data_tail % page->data_size;
	size_t first = bytes < page->data_size - from ? bytes : page->data_size - from;
	const char *data = (const char *)page + page->data_offset;
	size_t start = sideband->nr_bytes;

	if (!bytes)
		return;
	sideband->nr_bytes += bytes;
	sideband->bytes = xgrow(sideband->bytes, &sideband->bytes_capacity, sideband->nr_bytes, 1);
	memcpy(sideband->bytes + start, data + from, first);
	memcpy(sideband->bytes + start + first, data, bytes - first);
	/* Pairs with the kernel's read of data_tail before it overwrites. */
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);

	for (; start < sideband->nr_bytes; start += record_at(sideband, start)->size) {
		sideband->starts = xgrow(sideband->starts, &sideband->starts_capacity,
					 sideband->nr_starts + 1, sizeof(start));
		sideband->starts[sideband->nr_starts++] = start;
	}
}

static uint64_t record_time(const struct sideband *sideband, size_t start)
{
	return ((const uint64_t *)record_at(sideband,
					    start + record_at(sideband, start)->size))[-1];
}

static int compare_records(const void *left, const void *right, void *sideband)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	uint64_t a_time = record_time(sideband, a), b_time = record_time(sideband, b);

	if (a_time != b_time)
		return a_time < b_time ? -1 : 1;
	return a < b ? -1 : a > b;
}

static void parse_mapping(const struct mmap2_record *record, struct file_mapping *mapping)
{
	mapping->start = record->start;
	mapping->end = record->start + record->length;
	mapping->offset = record->offset;
	mapping->path = record->path;
	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		mapping->identity.build_id_bytes = record->build_id_bytes;
		memcpy(mapping->identity.build_id, record->build_id, BUILD_ID_MAX_BYTES);
	} else {
		mapping->identity.device = makedev(record->major, record->minor);
		mapping->identity.inode = record->inode;
	}
}

/* False for what does not matter: other threads than the first, and processes that have no id here. */
static bool parse(const struct perf_event_header *header, struct sideband_record *record)
{
	const struct cgroup_record *cgroup = (const void *)header;
	const struct mmap2_record *mmap2 = (const void *)header;
	const struct comm_record *comm = (const void *)header;
	const struct task_record *task = (const void *)header;

	switch (header->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = header->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
		record->pid = task->pid;
		record->parent = task->parent;
		return (int32_t)task->pid > 0 && task->pid == task->tid;
	case PERF_RECORD_COMM:
		record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? SIDEBAND_EXEC :
									   SIDEBAND_RENAME;
		record->pid = comm->pid;
		record->text = comm->comm;
		return (int32_t)comm->pid > 0 && comm->pid == comm->tid;
	case PERF_RECORD_MMAP2:
		record->kind = SIDEBAND_MAPPING;
		record->pid = mmap2->pid;
		parse_mapping(mmap2, &record->mapping);
		return (int32_t)mmap2->pid > 0;
	case PERF_RECORD_CGROUP:
		record->kind = SIDEBAND_CGROUP;
		record->cgroup_id = cgroup->id;
		record->text = cgroup->path;
		return true;
	default:
		record->kind = SIDEBAND_LOST;
		return header->type == PERF_RECORD_LOST;
	}
}

bool sideband_read(struct sideband *sideband,
		   void (*callback)(const struct sideband_record *record, void *data), void *data)
{
	sideband->nr_bytes = 0;
	sideband->nr_starts = 0;
	/* The second reading gets what led up to the records that came during the first. */
	for (size_t i = 0; i < 2 * sideband->nr_rings; i++)
		drain(sideband, sideband->rings[i % sideband->nr_rings].page);
	if (!sideband->nr_starts)
		return false;
	qsort_r(sideband->starts, sideband->nr_starts, sizeof(size_t), compare_records, sideband);
	for (size_t i = 0; i < sideband->nr_starts; i++) {
		struct sideband_record record = { 0 };

		if (parse(record_at(sideband, sideband->starts[i]), &record))
			callback(&record, data);
	}
	return true;
}
