// SPDX-License-Identifier: GPL-2.0-only
/* Reading the lines of a /proc/PID/maps, and adding them up by kind. */
#include <sys/sysmacros.h>

#include "kselftest_harness.h"
#include "source/counters/mappings.h"
#include "names/maps.h"

static char lines[] =
	"00400000-00402000 r-xp 0000a000 103:0f 4294967297    /opt/my app (deleted)\n"
	"no area\n"
	"7f0000000000-7f0000003000 rw-p 00000000 00:00 0\x20\n"
	"7f0000003000-7f0000007000 rw-s 00000000 00:01 7    /memfd:kontend (deleted)\n"
	"ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0    [vsyscall]\n";

TEST(every_field_is_read)
{
	FILE *file = fmemopen(lines, strlen(lines), "r");
	struct maps_area area = { 0 };

	ASSERT_TRUE(maps_next(file, &area));
	EXPECT_EQ(0x400000, area.start);
	EXPECT_EQ(0x402000, area.end);
	EXPECT_STREQ("r-xp", area.access);
	EXPECT_EQ(0xa000, area.offset);
	EXPECT_EQ(makedev(0x103, 0xf), area.device);
	EXPECT_EQ(4294967297, area.inode);
	EXPECT_STREQ("/opt/my app (deleted)", area.path);
	ASSERT_TRUE(maps_next(file, &area));
	EXPECT_STREQ("", area.path);
	EXPECT_TRUE(maps_next(file, &area));
	EXPECT_TRUE(maps_next(file, &area));
	EXPECT_FALSE(maps_next(file, &area));
	fclose(file);
}

TEST(areas_add_up_by_kind)
{
	FILE *file = fmemopen(lines, strlen(lines), "r");
	int64_t bytes[NR_MAPPING_KINDS];

	ASSERT_TRUE(mappings_add_up(file, bytes));
	EXPECT_EQ(0x2000, bytes[MAPPING_FILE]);
	EXPECT_EQ(0x3000, bytes[MAPPING_ANONYMOUS]);
	EXPECT_EQ(0x4000, bytes[MAPPING_SHARED]);
	EXPECT_FALSE(mappings_add_up(file, bytes));
	fclose(file);
}

TEST_HARNESS_MAIN
