// SPDX-License-Identifier: GPL-2.0-only
/* Naming, against made-up kernels: the cases where a careless name would be wrong. */
#include <bpf/btf.h>
#include <ftw.h>
#include <sys/stat.h>

#include "names/kallsyms.h"
#include "names/known.h"
#include "names/pods.h"
#include "names/slab.h"
#include "util/alloc.h"

#include "kselftest_harness.h"

static void put(const char *path, const void *data, size_t size)
{
	FILE *file = fopen(path, "w");

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
}

static void put_text(const char *path, const char *text)
{
	put(path, text, strlen(text));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

/* Each test runs in a directory of its own. */
FIXTURE(names)
{
	char *directory;
};

FIXTURE_SETUP(names)
{
	self->directory = xasprintf("%s/names.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	ASSERT_TRUE(mkdtemp(self->directory) && !chdir(self->directory));
}

FIXTURE_TEARDOWN(names)
{
	nftw(self->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(self->directory);
}

static void put_kernel(const char *modules, const char *module_symbols)
{
	char *symbols = xasprintf("0000000000000000 A __per_cpu_start\n"
				  "0000000000000100 A runqueues\n"
				  "0000000000001000 A __per_cpu_end\n"
				  "ffffffff81000000 T _stext\n"
				  "ffffffff81000000 t first.constprop.0.cold\n"
				  "ffffffff81000100 T _etext\n"
				  "ffffffff82000000 B __bss_start\n"
				  "ffffffff82000000 b __key.3\n"
				  "ffffffff82000000 b table_lock_key\n"
				  "ffffffff82000000 b table_lock.7\n"
				  "ffffffff82000040 B __bss_stop\n"
				  "ffffffff82001000 B _end\n%s",
				  module_symbols);

	put_text("kallsyms", symbols);
	put_text("modules", modules);
	free(symbols);
}

static const char *symbol_at(const struct kallsyms *kallsyms, uint64_t address)
{
	struct kernel_symbol symbol;

	return kallsyms_find(kallsyms, address, &symbol) ? symbol.name : "";
}

TEST_F(names, kernel_symbols)
{
	struct kernel_symbol symbol;
	struct kallsyms *kallsyms;

	put_kernel("", "");
	kallsyms = kallsyms_new(".");
	EXPECT_STREQ("first", symbol_at(kallsyms, 0xffffffff810000ff));
	EXPECT_STREQ("table_lock", symbol_at(kallsyms, 0xffffffff82000000));
	EXPECT_STREQ("", symbol_at(kallsyms, 0xffffffff82000048));
	EXPECT_STREQ("", symbol_at(kallsyms, 0xffffffff90000000));
	EXPECT_STREQ("", symbol_at(kallsyms, 0xffff888000000000));
	ASSERT_TRUE(kallsyms_find_percpu(kallsyms, 0x108, &symbol));
	EXPECT_STREQ("runqueues", symbol.name);
	EXPECT_EQ(8, symbol.offset);
	EXPECT_FALSE(kallsyms_find_percpu(kallsyms, 0x1008, &symbol));
	kallsyms_free(kallsyms);
}

TEST_F(names, module_extents)
{
	struct kallsyms *kallsyms;

	put_kernel("new 20480 0 - Live 0xffffffffc0002000\nold 12288 0 - Live 0xffffffffc0000000\n",
		   "ffffffffc0002000 t new_work\t[new]\nffffffffc0010000 b new_array\t[new]\n"
		   "ffffffffc0000000 t old_work\t[old]\nffffffffc0020000 b old_lock\t[old]\n"
		   "ffffffffc0003010 T old_exit\t[old]\nffffffffc0002020 T new_init\t[new]\n"
		   "ffffffffc0002010 T old_init\t[old]\n");
	put_text("vmallocinfo",
		 "0xffffffffc0010000-0xffffffffc0015000 20480 move_module pages=4\n");
	kallsyms = kallsyms_new(".");
	EXPECT_STREQ("new_work", symbol_at(kallsyms, 0xffffffffc0002030));
	EXPECT_STREQ("", symbol_at(kallsyms, 0xffffffffc0003010));
	EXPECT_STREQ("new_array", symbol_at(kallsyms, 0xffffffffc0013ff0));
	EXPECT_STREQ("", symbol_at(kallsyms, 0xffffffffc0014000));
	kallsyms_free(kallsyms);
}

TEST_F(names, module_replaces_another)
{
	const uint64_t lock = 0xffffffffc0004000;
	struct kallsyms *kallsyms;

	put_kernel("one 8192 0 - Live 0xffffffffc0000000\n",
		   "ffffffffc0004000 b one_lock\t[one]\nffffffffc0000000 t one_work\t[one]\n");
	kallsyms = kallsyms_new(".");
	EXPECT_FALSE(kallsyms_refresh(kallsyms));
	EXPECT_STREQ("one_lock", symbol_at(kallsyms, lock));
	EXPECT_STREQ("", symbol_at(kallsyms, lock - 0x2000));
	EXPECT_STREQ("", symbol_at(kallsyms, lock + 0x2000));

	put_kernel("", "");
	EXPECT_TRUE(kallsyms_refresh(kallsyms));
	EXPECT_STREQ("one_lock", symbol_at(kallsyms, lock));

	put_kernel("two 8192 0 - Live 0xffffffffc0000000\n",
		   "ffffffffc0004000 b two_lock\t[two]\n");
	EXPECT_TRUE(kallsyms_refresh(kallsyms));
	EXPECT_STREQ("", symbol_at(kallsyms, lock));
	EXPECT_FALSE(kallsyms_end_period(kallsyms));
	EXPECT_TRUE(kallsyms_end_period(kallsyms));
	EXPECT_STREQ("two_lock", symbol_at(kallsyms, lock));
	kallsyms_free(kallsyms);
}

/* A structure with one member. */
static int add_struct(struct btf *btf, const char *tag, int size, const char *member, int type,
		      int offset)
{
	int id = btf__add_struct(btf, tag, size);

	if (id < 0 || btf__add_field(btf, member, type, offset * 8, 0))
		abort();
	return id;
}

static void put_btf(const char *path, const struct btf *btf)
{
	uint32_t size;
	const void *data = btf__raw_data(btf, &size);

	put(path, data, size);
}

static struct members *made_up_types(void)
{
	struct btf *btf = btf__new_empty(), *module;
	int word = btf__add_int(btf, "int", 4, 0);
	int spinlock = add_struct(btf, "qspinlock", 4, "val", word, 0);
	int rwsem = add_struct(btf, "rw_semaphore", 40, "wait_lock", spinlock, 20);
	int mutex = add_struct(btf, "mutex", 32, "wait_lock", spinlock, 8);
	int inode = add_struct(btf, "inode", 600, "i_rwsem", rwsem, 160);
	int bytes = btf__add_array(btf, word, word, 16);
	int queue = add_struct(btf, "wait_queue_head", 24, "lock", spinlock, 0);
	int lru = add_struct(btf, "list_lru_one", 32, "lock", spinlock, 24);

	add_struct(btf, "pipe_inode_info", 168, "mutex", mutex, 0);
	btf__add_field(btf, "rd_wait", queue, 40 * 8, 0);
	add_struct(btf, "eventpoll", 184, "mtx", mutex, 0);
	btf__add_field(btf, "wq", queue, 40 * 8, 0);
	add_struct(btf, "list_lru_node", 64, "lru", lru, 0);
	add_struct(btf, "apple", 64, "lock", spinlock, 8);
	add_struct(btf, "pear", 64, "lock", spinlock, 8);
	add_struct(btf, "plum", 64, "stone", word, 8);
	add_struct(btf, "crate", 64, "private", bytes, 0);
	add_struct(btf, "orchard", 4096, "trees",
		   btf__add_array(btf, word, add_struct(btf, "tree", 64, "lock", spinlock, 8), 4),
		   1024);
	btf__add_var(btf, "basket", BTF_VAR_STATIC, btf__find_by_name(btf, "apple"));
	module = btf__new_empty_split(btf);
	add_struct(module, "toy_inode", 128, "size", word, 0);
	add_struct(module, "toy_inode_info", 700, "vfs_inode", inode, 100);

	mkdir("btf", 0700);
	mkdir("slab", 0700);
	put_btf("btf/vmlinux", btf);
	put_btf("btf/toy", module);
	btf__free(module);
	btf__free(btf);
	return members_new("btf");
}

static uint32_t nr_nodes = 1;

static const char *member_at(struct members *members, const struct kontend_cache *cache,
			     uint32_t offset, uint8_t type, const char *caller)
{
	const struct slab_lock lock = {
		cache, offset, type, known_caller_type(caller), known_poller(caller), nr_nodes
	};
	static char name[MEMBER_NAME_BYTES];

	return slab_name_member(members, "slab", &lock, name) ? name : "";
}

TEST_F(names, cache_of_one_type)
{
	struct kontend_cache cache = { .object_bytes = 700,
				       .slot_bytes = 768,
				       .name = "toy_inode_cache" };
	struct members *members = made_up_types();

	mkdir("slab/toy_inode_cache", 0700);
	put_text("slab/toy_inode_cache/red_zone", "0\n");
	EXPECT_STREQ("inode.i_rwsem", member_at(members, &cache, 260, KONTEND_LOCK_RWSEM_READ, ""));
	EXPECT_STREQ("inode.i_rwsem.wait_lock",
		     member_at(members, &cache, 280, KONTEND_LOCK_SPINLOCK, ""));
	EXPECT_STREQ("", member_at(members, &cache, 260, KONTEND_LOCK_MUTEX, ""));
	EXPECT_STREQ("", member_at(members, &cache, 268, KONTEND_LOCK_RWSEM_READ, ""));

	cache.object_bytes = 708;
	EXPECT_STREQ("", member_at(members, &cache, 260, KONTEND_LOCK_RWSEM_READ, ""));
	cache.object_bytes = 700;
	put_text("slab/toy_inode_cache/red_zone", "1\n");
	EXPECT_STREQ("", member_at(members, &cache, 260, KONTEND_LOCK_RWSEM_READ, ""));
	members_free(members);
}

TEST_F(names, merged_cache)
{
	static const char *const rivals[] = { "slab/pear", "slab/crate", "slab/stranger" };
	const struct kontend_cache cache = { .object_bytes = 64, .slot_bytes = 64, .name = "plum" };
	struct members *members = made_up_types();

	ASSERT_FALSE(symlink(":0000064", "slab/plum") || symlink(":0000064", "slab/apple_cache"));
	EXPECT_STREQ("apple.lock", member_at(members, &cache, 8, KONTEND_LOCK_SPINLOCK, ""));
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++) {
		ASSERT_EQ(0, symlink(":0000064", rivals[i]));
		EXPECT_STREQ("", member_at(members, &cache, 8, KONTEND_LOCK_SPINLOCK, ""));
		unlink(rivals[i]);
	}
	members_free(members);
}

TEST_F(names, kmalloc_cache)
{
	struct kontend_cache cache = { .object_bytes = 192,
				       .slot_bytes = 192,
				       .name = "kmalloc-cg-192" };
	struct kontend_cache larger = { .object_bytes = 256,
					.slot_bytes = 256,
					.name = "kmalloc-256" };
	struct members *members = made_up_types();

	mkdir("slab/kmalloc-cg-192", 0700);
	mkdir("slab/kmalloc-256", 0700);
	EXPECT_STREQ("pipe_inode_info.mutex",
		     member_at(members, &cache, 0, KONTEND_LOCK_MUTEX, "pipe_read"));
	EXPECT_STREQ("", member_at(members, &cache, 0, KONTEND_LOCK_MUTEX, "pipe_rea"));
	EXPECT_STREQ("", member_at(members, &cache, 32, KONTEND_LOCK_MUTEX, "pipe_read"));
	EXPECT_STREQ("", member_at(members, &larger, 0, KONTEND_LOCK_MUTEX, "pipe_read"));
	members_free(members);
}

/* The name of a lock in the kmalloc cache @name, whose objects have @bytes. */
static const char *in_kmalloc(const char *name, uint32_t bytes, uint32_t offset, uint8_t type,
			      const char *caller)
{
	struct kontend_cache cache = { .object_bytes = bytes, .slot_bytes = bytes };
	struct members *members = made_up_types();
	char *directory = xasprintf("slab/%s", name);
	const char *member;

	snprintf(cache.name, sizeof(cache.name), "%s", name);
	mkdir(directory, 0700);
	member = member_at(members, &cache, offset, type, caller);
	members_free(members);
	free(directory);
	return member;
}

TEST_F(names, pipes_and_epoll_by_their_cache)
{
	const uint8_t spin = KONTEND_LOCK_SPINLOCK, mutex = KONTEND_LOCK_MUTEX;

	/* Nothing is accounted, so only a caller of one structure can tell. */
	EXPECT_STREQ("pipe_inode_info.mutex",
		     in_kmalloc("kmalloc-192", 192, 0, mutex, "pipe_read"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-192", 192, 40, spin, "ep_remove"));

	mkdir("slab/kmalloc-cg-1k", 0700);
	EXPECT_STREQ("", in_kmalloc("kmalloc-192", 192, 0, mutex, "pipe_read"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-cg-192", 192, 40, spin, "ep_poll_callback"));
	EXPECT_STREQ("eventpoll.wq.lock",
		     in_kmalloc("kmalloc-192", 192, 40, spin, "ep_poll_callback"));
	EXPECT_STREQ("pipe_inode_info.rd_wait.lock",
		     in_kmalloc("kmalloc-cg-192", 192, 40, spin, "ep_remove"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-192", 192, 40, spin, "ep_remove"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-cg-192", 192, 0, mutex, "do_epoll_ctl"));
	EXPECT_STREQ("eventpoll.mtx",
		     in_kmalloc("kmalloc-rnd-07-192", 192, 0, mutex, "do_epoll_ctl"));
	EXPECT_STREQ("eventpoll.mtx.wait_lock",
		     in_kmalloc("kmalloc-part-15-192", 192, 8, spin, "do_epoll_ctl"));
}

TEST_F(names, an_array_with_an_element_for_each_node)
{
	const uint8_t spin = KONTEND_LOCK_SPINLOCK;

	EXPECT_STREQ("list_lru_node.lru.lock",
		     in_kmalloc("kmalloc-64", 64, 24, spin, "list_lru_add"));
	EXPECT_STREQ("list_lru_one.lock", in_kmalloc("kmalloc-64", 64, 40, spin, "list_lru_add"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-128", 128, 88, spin, "list_lru_add"));
	nr_nodes = 5;
	EXPECT_STREQ("list_lru_node.lru.lock",
		     in_kmalloc("kmalloc-512", 512, 4 * 64 + 24, spin, "list_lru_del"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-512", 512, 5 * 64 + 24, spin, "list_lru_del"));
	EXPECT_STREQ("list_lru_one.lock",
		     in_kmalloc("kmalloc-192", 192, 16 + 4 * 32 + 24, spin, "list_lru_del"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-192", 192, 8, spin, "list_lru_del"));
	EXPECT_STREQ("", in_kmalloc("kmalloc-64", 64, 24, spin, "list_lru_del"));
}

TEST(a_caches_name_is_the_same_at_each_boot)
{
	char names[][2][32] = {
		{ "kmalloc-rnd-07-192", "kmalloc-192" },
		{ "kmalloc-part-15-1k", "kmalloc-1k" },
		{ "kmalloc-cg-192", "kmalloc-cg-192" },
		{ "kmalloc-rnd-07", "kmalloc-rnd-07" },
		{ "TCP", "TCP" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		slab_drop_partition(names[i][0]);
		EXPECT_STREQ(names[i][1], names[i][0]);
	}
}

static const char *member_of(struct members *members, const char *variable, const char *module,
			     uint64_t extent, uint64_t offset, uint8_t type)
{
	const struct variable_query query = { variable, module, variable, extent, offset, type };
	static char name[MEMBER_NAME_BYTES];

	return members_find_in_variable(members, &query, name) ? name : "";
}

TEST_F(names, static_structures)
{
	struct members *members = made_up_types();
	const uint8_t spin = KONTEND_LOCK_SPINLOCK;

	EXPECT_STREQ("orchard.trees[].lock", member_of(members, "orchard", "", 4096, 1160, spin));
	EXPECT_STREQ("", member_of(members, "orchard", "", 4096, 1164, spin));
	EXPECT_STREQ("", member_of(members, "orchard", "", 4096, 1160, KONTEND_LOCK_MUTEX));
	/* A variable of another size only shares the structure's name. */
	EXPECT_STREQ("", member_of(members, "orchard", "", 2048, 1160, spin));
	EXPECT_STREQ("", member_of(members, "orchard", "", 8192, 1160, spin));
	EXPECT_STREQ("basket.lock", member_of(members, "basket", "", 64, 8, spin));
	/* A module's variable is not the kernel's of that name. */
	EXPECT_STREQ("", member_of(members, "basket", "toy", 64, 8, spin));
	EXPECT_STREQ("", member_of(members, "orchard", "no_btf", 4096, 1160, spin));
	members_free(members);
}

TEST_F(names, pods)
{
	struct pods pods;

	mkdir("kube-system_etcd-a_0123456789abcdef0123456789abcdef", 0700);
	pods_init(&pods, ".");
	rmdir("kube-system_etcd-a_0123456789abcdef0123456789abcdef");
	mkdir("shop_web_0a1b2c3d-1111-2222-3333-444455556666", 0700);

	EXPECT_STREQ("kube-system/etcd-a",
		     pods_find(&pods, "/kubepods/pod0123456789abcdef0123456789abcdef"));
	EXPECT_STREQ("shop/web",
		     pods_find(&pods, "/kubepods-pod0a1b2c3d_1111_2222_3333_444455556666.slice/c"));
	EXPECT_STREQ("", pods_find(&pods, "/kubepods/pod0a1b2c3d-1111-2222-3333-444455556667"));
	EXPECT_STREQ("", pods_find(&pods, "/kubepods/burstable"));
	pods_destroy(&pods);
}

TEST_HARNESS_MAIN
