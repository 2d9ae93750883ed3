// SPDX-License-Identifier: GPL-2.0-only
/*
 * restless: a target for "kontend counters". It maps a dma-buf if it can, allocates, and
 * starts a thread with an awkward name that keeps waking. Then it prints that thread's id,
 * the bytes of dma-buf that it mapped, and what malloc has in use and mapped. On SIGUSR1
 * it maps known sizes of the other kinds.
 */
#include <err.h>
#include <fcntl.h>
#include <kontend/trace.h>
#include <linux/dma-heap.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB (1UL << 20)

static pid_t waker;

static void *keep_waking(void *unused)
{
	prctl(PR_SET_NAME, "a) (b\n\"c");
	__atomic_store_n(&waker, gettid(), __ATOMIC_RELEASE);
	for (;;)
		usleep(5000);
	return NULL;
}

static void allocate(size_t bytes)
{
	static void *kept;

	__atomic_store_n(&kept, malloc(bytes), __ATOMIC_RELEASE);
}

static void map(size_t bytes, int flags, int fd)
{
	if (mmap(NULL, bytes, PROT_READ, flags, fd, 0) == MAP_FAILED)
		err(1, "mapping %zu bytes", bytes);
}

/* Not every kernel has a heap. */
static size_t map_dma_buf(void)
{
	struct dma_heap_allocation_data buffer = { .len = MIB, .fd_flags = O_RDWR };

	if (ioctl(open("/dev/dma_heap/system", O_RDONLY), DMA_HEAP_IOCTL_ALLOC, &buffer))
		return 0;
	map(buffer.len, MAP_SHARED, buffer.fd);
	return buffer.len;
}

/* A descriptor whose memory belongs to the kernel, as a device's does. */
static int open_events(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY };

	return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
}

int main(void)
{
	struct mallinfo2 statistics;
	pthread_t thread;
	sigset_t signals;
	size_t dma_buf;
	int number;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	kontend_publish_malloc();
	dma_buf = map_dma_buf();
	for (int i = 0; i < 64; i++)
		allocate(MIB / 16);
	allocate(8 * MIB);
	pthread_create(&thread, NULL, keep_waking, NULL);
	while (!__atomic_load_n(&waker, __ATOMIC_ACQUIRE))
		usleep(1000);
	statistics = mallinfo2();
	printf("%d %zu %zu %zu\n", waker, dma_buf, statistics.uordblks, statistics.hblkhd);
	fflush(stdout);

	sigwait(&signals, &number);
	map(3 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	map(5 * MIB, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY));
	map(7 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	map(11 * MIB, MAP_SHARED, memfd_create("restless", 0));
	map(getpagesize(), MAP_SHARED, open_events());
	pause();
}
