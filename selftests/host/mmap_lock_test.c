// SPDX-License-Identifier: GPL-2.0-only
/* Giving up on a read that blocks. A pipe stands in for the maps of a stuck process. */
#include <errno.h>

#include "kselftest_harness.h"
#include "names/mmap_lock.h"

#define STUCK 1
#define OTHER 2

TEST(a_blocked_read_is_left_behind_until_it_ends)
{
	char path[32], line[16];
	int ends[2];
	FILE *file;

	ASSERT_EQ(0, pipe(ends));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	EXPECT_EQ(NULL, mmap_lock_read(STUCK, path, 10));
	EXPECT_EQ(EWOULDBLOCK, errno);

	/* That process is not asked again, even for a file that would not block. */
	EXPECT_EQ(NULL, mmap_lock_read(STUCK, "/dev/null", 10));
	EXPECT_EQ(EWOULDBLOCK, errno);
	EXPECT_EQ(NULL, mmap_lock_read(OTHER, "/proc/self/missing", 10));
	EXPECT_EQ(ENOENT, errno);

	close(ends[1]);
	while (!(file = mmap_lock_read(STUCK, "/proc/self/comm", 10)))
		ASSERT_EQ(EWOULDBLOCK, errno);
	ASSERT_NE(NULL, fgets(line, sizeof(line), file));
	EXPECT_STREQ("mmap_lock_test\n", line);
	fclose(file);
}

TEST_HARNESS_MAIN
