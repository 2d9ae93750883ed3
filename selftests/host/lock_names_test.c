// SPDX-License-Identifier: GPL-2.0-only
/* The parts that name applications' locks and frames, each by itself. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "kselftest_harness.h"
#include "capture/wrappers.h"
#include "names/heap_locks.h"
#include "names/mounts.h"
#include "names/perf_map.h"
#include "names/processes.h"
#include "os/clock.h"

TEST(wrappers_are_known_by_their_kind)
{
	static const char *const wrappers[] = {
		"rocksdb::port::Mutex::Lock",
		"rocksdb::port::RWMutex::ReadLock",
		"rocksdb::MutexLock::MutexLock",
		"rocksdb::port::CondVar::Wait",
		"boost::unique_lock<boost::mutex>::lock",
		"boost::lock_guard<boost::mutex>::lock_guard",
		"QMutexLocker<QMutex>::QMutexLocker",
		"base::internal::LockImpl::LockInternal",
		"std::sys::sync::mutex::futex::Mutex::lock_contended",
		"<parking_lot::raw_mutex::RawMutex as lock_api::mutex::RawMutex>::lock",
		"g_mutex_lock_slowpath",
		"g_rw_lock_reader_lock",
		"uv_rwlock_rdlock",
		"apr_thread_mutex_lock",
		"sqlite3_mutex_enter",
		"pthreadMutexEnter",
		"__lll_lock_wait",
		"/usr/lib/libstdc++.so.6+0x1234",
	};
	static const char *const callers[] = {
		"rocksdb::lru_cache::LRUCacheShard::Lookup",
		"Cache<std::mutex>::insert",
		"Block::Block",
		"Clock::wait",
		"LockManager::acquire",
		"RangeLock::Insert",
		"take_mutex",
		"read_block",
		"malloc",
		"pthread_create",
		"std::thread::_State_impl<main::{lambda()#1}>::_M_run",
		"std::sys::backtrace::__rust_begin_short_backtrace",
		"/usr/bin/db_bench+0x61b72",
		"",
	};

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		EXPECT_STREQ(wrappers[i], is_wrapper(wrappers[i]) ? wrappers[i] : "a caller");
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		EXPECT_STREQ(callers[i], is_wrapper(callers[i]) ? "a wrapper" : callers[i]);
}

TEST(users_name_their_own_wrappers)
{
	setenv(WRAPPERS_VARIABLE, "from_variable", 1);
	wrappers_add("Latch::get, with_*,,");
	EXPECT_TRUE(is_wrapper("from_variable"));
	EXPECT_TRUE(is_wrapper("db::Latch<db::Page>::get"));
	EXPECT_TRUE(is_wrapper("with_table"));
	EXPECT_FALSE(is_wrapper("db::PageLatch::get"));
	EXPECT_FALSE(is_wrapper("run<db::with_table>"));
	EXPECT_FALSE(is_wrapper(""));
}

/* Returns "lock: caller" for a site that @functions[0] named, once its wrappers are skipped. */
static char *skip(unsigned int type, const char *const *functions)
{
	struct capture *capture = capture_new();
	struct capture_lock lock = { .named_by = NAMED_BY_CALLER };
	struct capture_site site = { .type = type };
	uint32_t frames[4];
	static char text[200];
	size_t count;

	for (count = 0; functions[count]; count++) {
		struct capture_frame frame = { .address = *functions[count] != '[', .user = 1 };

		frame.function = capture_add_text(capture, functions[count]);
		frame.object = frame.address ? capture_add_text(capture, "/db") : 0;
		frames[count] = capture_add_frame(capture, &frame);
	}
	lock.name = capture_add_text(capture, functions[0]);
	site.lock = capture_add_lock(capture, &lock);
	site.stack = capture_add_stack(capture, frames, count);
	wrappers_skip(capture, &site);
	frames[0] = *capture_stack(capture, site.stack, &count);
	snprintf(text, sizeof(text), "%s: %s",
		 capture_string(capture, capture_lock(capture, site.lock)->name),
		 capture_string(capture, capture_frame(capture, frames[0])->function));
	capture_free(capture);
	return text;
}

TEST(a_stored_site_loses_its_wrappers)
{
	const char *const stack[] = { "Mutex::Lock", "Shard::Lookup", "Mutex::Lock", NULL };
	const char *const cut[] = { "Mutex::Lock", "[truncated]", NULL };

	EXPECT_STREQ("Shard::Lookup: Shard::Lookup", skip(KONTEND_LOCK_PTHREAD_MUTEX, stack));
	EXPECT_STREQ("Mutex::Lock: Mutex::Lock", skip(KONTEND_LOCK_PTHREAD_MUTEX, cut));
	EXPECT_STREQ("Mutex::Lock: Mutex::Lock", skip(KONTEND_LOCK_SLEEP, stack));
}

static char *full_path(dev_t device, const char *path)
{
	static const char mounts[] = "20 1 8:1 /srv/data /volume rw - ext4 /dev/sda1 rw\n"
				     "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
				     "22 1 0:40 /@home /my\\040home rw - btrfs /dev/sdb rw\n"
				     "23 1 0:41 /one.lock /run/app.lock rw - tmpfs none rw\n"
				     "24 1 0:42\x20\n";

	return mounts_full_path(fmemopen((void *)mounts, strlen(mounts), "r"), device, path) ?:
											       "none";
}

TEST(mounts_give_full_paths)
{
	EXPECT_STREQ("/srv/data/a", full_path(makedev(8, 1), "/srv/data/a"));
	EXPECT_STREQ("/my home/a", full_path(makedev(0, 40), "/@home/a"));
	EXPECT_STREQ("none", full_path(makedev(0, 40), "/@homes/a"));
	EXPECT_STREQ("/run/app.lock", full_path(makedev(0, 41), "/one.lock"));
	EXPECT_STREQ("none", full_path(makedev(0, 42), "/a"));
	EXPECT_STREQ("/", full_path(makedev(8, 1), "/"));
	EXPECT_STREQ("/", full_path(makedev(8, 1), NULL));
	EXPECT_STREQ("/my home", full_path(makedev(0, 40), NULL));
}

static struct heap_locks heap;

/* Letters are callers that have a row, and a space starts a new reading, 100 ms later. */
static char *name_rows(uint32_t pid, const char *rows)
{
	const struct heap_lock_key key = { .address = 0x1000, .pid = pid };
	struct heap_sighting row = { .reading = 1 };
	static char names[64];

	snprintf(names, sizeof(names), "%s", rows);
	for (char *at = names; *at; at++) {
		row.reading += *at == ' ';
		row.start_ns = row.reading * 100 * NS_PER_MS;
		row.end_ns = row.start_ns;
		row.caller = (unsigned char)*at;
		if (*at != ' ')
			*at = heap_locks_see(&heap, &key, &row);
	}
	return names;
}

TEST(rows_merge_callers_only_if_they_keep_coming_together)
{
	EXPECT_STREQ("ab ba aa a", name_rows(1, "ab ba ab b"));
	EXPECT_EQ('a', heap_locks_namesake(&heap, &(struct heap_lock_key){ 0x1000, 1 }, 'b'));
	EXPECT_STREQ("b", name_rows(2, "b"));
	EXPECT_STREQ("a ab b ba a ab b", name_rows(3, "a ab b ba a ab b"));
	EXPECT_STREQ("ab ab aa                      b",
		     name_rows(4, "ab ab ab                      b"));
}

static uint32_t name_wait(uint32_t caller, uint64_t start_ns, uint64_t end_ns)
{
	const struct heap_sighting wait = { start_ns, end_ns, .caller = caller };

	return heap_locks_see(&heap, &(struct heap_lock_key){ 0x1000, 1 }, &wait);
}

TEST(waits_merge_callers_only_if_they_overlap)
{
	EXPECT_EQ('a', name_wait('a', 10, 20));
	EXPECT_EQ('b', name_wait('b', 20, 30));
	EXPECT_EQ('a', name_wait('a', 31, 40));
	EXPECT_EQ('a', name_wait('b', 39, 50));
	EXPECT_EQ('c', name_wait('c', 60, 70));
}

static uint32_t name_alone(struct heap_sighting wait, uint64_t seconds)
{
	wait.start_ns = seconds * NS_PER_SECOND;
	wait.end_ns = wait.start_ns + 1;
	return heap_locks_see(&heap, &(struct heap_lock_key){ 0x1000, 1 }, &wait);
}

TEST(methods_of_one_class_need_no_overlap)
{
	EXPECT_EQ('a', name_alone((struct heap_sighting){ .caller = 'a', .class_name = 1 }, 1));
	EXPECT_EQ('a', name_alone((struct heap_sighting){ .caller = 'b', .class_name = 1 }, 2));
	EXPECT_EQ('c', name_alone((struct heap_sighting){ .caller = 'c', .class_name = 2 }, 3));
}

TEST(a_cut_stack_names_a_lock_only_if_nothing_else_does)
{
	const struct heap_sighting cut = { .caller = '?', .is_vague = true };

	EXPECT_EQ('?', name_alone(cut, 1));
	EXPECT_EQ('a', name_alone((struct heap_sighting){ .caller = 'a' }, 2));
	EXPECT_EQ('a', heap_locks_namesake(&heap, &(struct heap_lock_key){ 0x1000, 1 }, '?'));
	for (uint64_t second = 3; second < 8; second++)
		EXPECT_EQ('a', name_alone(cut, second));
	EXPECT_EQ('?', name_alone(cut, 20));
}

FIXTURE(map)
{
	struct perf_map *map;
	char path[32];
};

FIXTURE_SETUP(map)
{
	snprintf(self->path, sizeof(self->path), "/tmp/perf-%d.map", getpid());
	unlink(self->path);
	self->map = perf_map_new(getpid());
}

FIXTURE_TEARDOWN(map)
{
	unlink(self->path);
	perf_map_free(self->map);
}

static void write_text(const char *path, const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	fputs(text, file);
	fclose(file);
}

static const char *jit_name(struct perf_map *map, uint64_t address)
{
	uint64_t offset;

	perf_map_update(map);
	return perf_map_find(map, address, &offset) ?: "none";
}

TEST_F(map, grows_and_is_written_anew)
{
	EXPECT_STREQ("none", jit_name(self->map, 0x1000));
	write_text(self->path, "w", "1000 10 first\nnonsense\n3000 10\n0x2000 0x10 sec");
	EXPECT_STREQ("first", jit_name(self->map, 0x100f));
	EXPECT_STREQ("none", jit_name(self->map, 0x1010));
	EXPECT_STREQ("none", jit_name(self->map, 0x2000));
	EXPECT_STREQ("none", jit_name(self->map, 0x3000));
	write_text(self->path, "a", "ond one\n1008 8 later\n");
	EXPECT_STREQ("second one", jit_name(self->map, 0x2000));
	EXPECT_STREQ("later", jit_name(self->map, 0x100f));
	write_text(self->path, "w", "2000 1 anew\n");
	EXPECT_STREQ("anew", jit_name(self->map, 0x2000));
	EXPECT_STREQ("none", jit_name(self->map, 0x100f));
}

TEST_F(map, must_be_a_regular_file)
{
	char target[] = "/tmp/kontend-map-XXXXXX";

	ASSERT_EQ(0, mkfifo(self->path, 0600));
	EXPECT_FALSE(perf_map_update(self->map));
	unlink(self->path);
	close(mkstemp(target));
	write_text(target, "w", "1000 10 linked\n");
	EXPECT_EQ(0, symlink(target, self->path));
	EXPECT_STREQ("none", jit_name(self->map, 0x1000));
	unlink(target);
}

static void no_records(void *unused)
{
}

static long in_bss[4];

TEST(a_child_that_is_gone_has_its_parents_memory)
{
	char *shared = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char *jit = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct processes *processes = processes_new(false, no_records, NULL);
	const struct sideband_record fork = { SIDEBAND_FORK, INT32_MAX, getpid() };
	uint64_t address = (uintptr_t)&in_bss[1], offset;
	struct binary *binary;

	processes_apply(processes, &fork);
	binary = processes_find_data(processes, fork.pid, &address);
	ASSERT_NE(NULL, binary);
	EXPECT_STREQ("in_bss+0x8", binary_variable(binary, address) ?: "none");
	binary = processes_find_code(processes, fork.pid, (uintptr_t)free, &offset);
	ASSERT_NE(NULL, binary);
	EXPECT_STREQ("free",
		     binary_symbol(binary, binary_address(binary, offset), &offset) ?: "none");
	EXPECT_NE(NULL, processes_find_shared(processes, fork.pid, (uintptr_t)shared));
	EXPECT_EQ(NULL, processes_find_shared(processes, fork.pid, (uintptr_t)jit));
	EXPECT_TRUE(processes_is_jit(processes, fork.pid, (uintptr_t)jit));
	EXPECT_FALSE(processes_is_jit(processes, fork.pid, (uintptr_t)shared));
	processes_free(processes);
}

TEST_HARNESS_MAIN
