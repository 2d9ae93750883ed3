/* SPDX-License-Identifier: GPL-2.0-only */
/* Work that moves counters, and holding them against what /proc says. */
#ifndef SELFTESTS_SAMPLER_TRUTH_H
#define SELFTESTS_SAMPLER_TRUTH_H

#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "sampling.h"

#define MIB (1024LL * 1024)
#define TICK_NS (10 * (int64_t)MS)
#define DISK "/dev/nullb0"
#define SCHEDSTATS "/proc/sys/kernel/sched_schedstats"
#define MIN_FREE "/proc/sys/vm/min_free_kbytes"

/* Valid until the next call. */
static inline __attribute__((format(printf, 1, 2))) const char *text_of(const char *format, ...)
{
	static char text[16384];
	va_list arguments;
	char path[128];
	ssize_t length;
	int fd;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	for (length = 0; fd >= 0;) {
		ssize_t more = read(fd, text + length, sizeof(text) - 1 - length);

		if (more <= 0)
			break;
		length += more;
	}
	if (!length)
		err(KSFT_FAIL, "%s", path);
	close(fd);
	text[length] = '\0';
	return text;
}

static inline char *after(const char *text, const char *key)
{
	char *found = strstr(text, key);

	if (!found)
		errx(KSFT_FAIL, "no '%s' in: %s", key, text);
	return found + strlen(key) + strspn(found + strlen(key), " \t:");
}

static inline int64_t number_after(const char *text, const char *key)
{
	return atoll(after(text, key));
}

/* The word that has @index others before it. */
static inline int64_t word(const char *text, int index)
{
	while (index--)
		text = strchr(text, ' ') + 1;
	return atoll(text);
}

/* A disk that takes @ns for each request, and keeps nothing. */
static inline bool add_disk(unsigned int ns)
{
	char command[256];

	syscall(SYS_delete_module, "null_blk", 0);
	snprintf(command, sizeof(command),
		 "modprobe -d %s null_blk gb=1 irqmode=2 completion_nsec=%u", KERNEL_ROOT, ns);
	return !system(command);
}

static inline int open_disk(int flags)
{
	int fd = open(DISK, O_RDWR | O_CLOEXEC | flags);

	if (fd < 0)
		err(KSFT_FAIL, DISK);
	return fd;
}

static inline void *touch(size_t bytes, int flags, int fd)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(KSFT_FAIL, "mmap");
	madvise(memory, bytes, MADV_RANDOM);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < bytes; offset += getpagesize())
		__atomic_store_n(&memory[offset], 1, __ATOMIC_RELAXED);
	return memory;
}

/* Until the ticks have found this thread both in its own code and in the kernel's. */
static inline void burn(void)
{
	static char buffer[MIB];
	int zero = open("/dev/zero", O_RDONLY);
	struct rusage usage;

	do {
		for (int i = 0; i < 200000; i++)
			__atomic_store_n(buffer, i, __ATOMIC_RELAXED);
		MUST(read(zero, buffer, sizeof(buffer)));
		getrusage(RUSAGE_THREAD, &usage);
	} while ((!usage.ru_utime.tv_sec && usage.ru_utime.tv_usec < 30000) ||
		 (!usage.ru_stime.tv_sec && usage.ru_stime.tv_usec < 30000));
}

static inline void expect_between(struct __test_metadata *_metadata, const char *name,
				  int64_t value, int64_t least, int64_t most)
{
	EXPECT_TRUE(value >= least && value <= most)
	TH_LOG("%s is %ld, not from %ld to %ld", name, value, least, most);
}

static inline void expect_moved_to(struct __test_metadata *_metadata, struct session *session,
				   unsigned int scope, pid_t id, const char *name, int64_t truth,
				   int64_t below, int64_t above)
{
	struct history history = history_of(session, scope, id, name);

	expect_between(_metadata, name, history.last.value, truth - below, truth + above);
	EXPECT_GT(history.changes, 0) TH_LOG("%s never moved", name);
	EXPECT_FALSE(history.decreases &&
		     (counter_of(session, scope, name)->flags & KONTEND_COUNTER_CUMULATIVE))
	TH_LOG("%s fell", name);
}

#define MOVED_TO(...) expect_moved_to(_metadata, session, __VA_ARGS__)

/* With schedstats and a disk. */
FIXTURE(machine)
{
	char min_free[32];
};

FIXTURE_SETUP(machine)
{
	snprintf(self->min_free, sizeof(self->min_free), "%.31s", text_of(MIN_FREE));
	if (!add_disk(200000))
		SKIP(return, "this kernel has no null_blk");
	write_file(SCHEDSTATS, "1");
}

FIXTURE_TEARDOWN_PARENT(machine)
{
	write_file(MIN_FREE, self->min_free);
	write_file(SCHEDSTATS, "0");
	syscall(SYS_delete_module, "null_blk", 0);
}

#endif
