// SPDX-License-Identifier: GPL-2.0-only
/* Telling a file that blocks its reader from one that does not. */
#include <errno.h>

#include "kselftest_harness.h"
#include "util/read_timeout.h"

TEST(only_a_silent_file_blocks_and_no_child_is_left)
{
	char path[32];
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	EXPECT_TRUE(read_would_block(path, 10));
	ASSERT_EQ(1, write(ends[1], "x", 1));
	EXPECT_FALSE(read_would_block(path, 20000));
	EXPECT_FALSE(read_would_block("/proc/self/missing", 20000));
	EXPECT_EQ(-1, waitpid(-1, NULL, WNOHANG));
	EXPECT_EQ(ECHILD, errno);
}

TEST_HARNESS_MAIN
