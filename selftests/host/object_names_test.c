// SPDX-License-Identifier: GPL-2.0-only
/* Objects' names, against a made-up module. */
#include <arpa/inet.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "names/locks.h"
#include "names/objects.h"
#include "os/clock.h"
#include "serve/conceal.h"

#include "kselftest_harness.h"

#define ID(number, kind) ((uint64_t)(number) << 4 | (kind))

static struct kontend_object stored;
static struct capture *capture;
static struct objects *objects;

static int get_object(const struct kernel_layout *layout, struct kontend_object *object)
{
	if (object->id != stored.id)
		return -ENOENT;
	*object = stored;
	return 0;
}

static const char *name_of(uint64_t id, uint64_t waited_ns)
{
	static const struct kernel_layout layout = { .get_object = get_object };

	capture = capture ?: capture_new();
	objects = objects ?: objects_new(capture, &layout);
	return capture_string(capture, objects_name(objects, &(struct kontend_key){ .lock = 8 },
						    (struct seen_object){ id, waited_ns }));
}

static const char *name_new(unsigned int kind, uint64_t waited_ns, struct kontend_object object)
{
	static unsigned int count;

	stored = object;
	stored.id = ID(++count, kind);
	return name_of(stored.id, waited_ns);
}

#define NAME(kind, ...) name_new(KONTEND_OBJECT_##kind, 0, (struct kontend_object){ __VA_ARGS__ })

TEST(files_and_mounts)
{
	struct stat proc;

	ASSERT_EQ(stat("/proc", &proc), 0);
	EXPECT_STREQ("/proc/sys", NAME(FILE, .device = proc.st_dev, .path = "/sys"));
	EXPECT_STREQ("/proc", NAME(SUPERBLOCK, .device = proc.st_dev));
	EXPECT_STREQ("inode 7 on /proc", NAME(FILE, .device = proc.st_dev, .inode = 7));
	/* Another file system has its device's number by now. */
	EXPECT_STREQ("old:/sys", NAME(FILE, .device = proc.st_dev, .path = "/sys", .source = "old",
				      .flags = KONTEND_OBJECT_UNMOUNTED));
	EXPECT_STREQ(".../a/b (deleted)",
		     NAME(FILE, .path = "a/b",
			  .flags = KONTEND_OBJECT_CUT | KONTEND_OBJECT_DELETED));
}

TEST(sockets)
{
	EXPECT_STREQ("tcp 0.0.0.0:80",
		     NAME(SOCKET, .family = AF_INET, .protocol = IPPROTO_TCP, .ports = { 80 }));
	EXPECT_STREQ("udp [::]:5 -> [ff02::]:6",
		     NAME(SOCKET, .family = AF_INET6, .protocol = IPPROTO_UDP, .ports = { 5, 6 },
			  .addresses[1] = { 0xff, 2 }));
	EXPECT_STREQ("unix @bus", NAME(SOCKET, .family = AF_UNIX, .path = "@bus"));
	EXPECT_STREQ("socket inode 9", NAME(SOCKET, .family = AF_NETLINK, .inode = 9));
}

TEST(what_the_module_cannot_tell_has_no_name)
{
	EXPECT_STREQ("", name_of(ID(0, KONTEND_OBJECT_SUPERBLOCK), 0));
	EXPECT_STREQ("", name_new(KONTEND_OBJECT_KIND_MASK, 0, (struct kontend_object){}));
	EXPECT_STREQ("", name_of(ID(99, KONTEND_OBJECT_FILE), 0));
	/* It is stored again when it is next waited for. */
	stored = (struct kontend_object){ .id = ID(99, KONTEND_OBJECT_FILE), .path = "late" };
	EXPECT_STREQ("late", name_of(stored.id, 0));
}

TEST(endless_objects_get_a_bounded_number_of_names)
{
	const struct kontend_object file = { .path = "file" };
	unsigned int brief = 0, longer = 0;

	for (unsigned int i = 0; i < 4 * OBJECTS_ALWAYS_NAMED; i++)
		brief += !!*name_new(KONTEND_OBJECT_FILE, 1000, file);
	for (unsigned int i = 0; i < 4 * OBJECTS_ALWAYS_NAMED; i++)
		longer += !!*name_new(KONTEND_OBJECT_FILE, 3 * NS_PER_MS, file);
	EXPECT_EQ(brief, OBJECTS_ALWAYS_NAMED);
	EXPECT_EQ(longer, 1024);
	EXPECT_STREQ("file", name_new(KONTEND_OBJECT_FILE, 1000 * NS_PER_MS, file));
	EXPECT_STREQ("file", name_of(ID(1, KONTEND_OBJECT_FILE), 0));
}

static const struct capture_lock *shown;

static int take_row(struct capture_sink *sink, const struct capture_row *row)
{
	shown = capture_lock(capture, capture_site(capture, row->site)->lock);
	return 0;
}

TEST(whatever_is_concealed_takes_objects_with_it)
{
	struct capture_sink end = { .row = take_row };
	struct capture_row row = {};
	struct concealer concealer;
	struct capture_lock lock;

	capture = capture_new();
	lock = (struct capture_lock){ .name = capture_add_text(capture, "inode.i_rwsem"),
				      .object = capture_add_text(capture, "/home/secret") };
	row.site = capture_add_site(
		capture, &(struct capture_site){ .lock = capture_add_lock(capture, &lock),
						 .type = KONTEND_LOCK_RWSEM_WRITE });
	for (unsigned int parts = 0; parts <= (CONCEAL_TASKS | CONCEAL_APPS); parts++) {
		sink_row(concealer_init(&concealer, capture, parts, &end), &row);
		EXPECT_EQ(shown->name, lock.name);
		EXPECT_EQ(shown->object, parts ? 0 : lock.object);
	}
}

TEST_HARNESS_MAIN
