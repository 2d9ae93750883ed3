// SPDX-License-Identifier: GPL-2.0-only
/*
 * Caches are merged, and each file system has its own for inodes. So the structure in a slab's slot
 * is known by a pointer that leads back to it, and never by its cache's name.
 */
#include "describe/object_read.h"

#include <linux/fdtable.h>
#include <linux/jbd2.h>
#include <linux/sizes.h>
#include <net/sock.h>

#include "describe/class.h"
#include "describe/holder.h"
#include "describe/sleep_stack.h"

/* No file system's inode is in a larger slot. */
#define MAX_INODE_SLOT SZ_4K
#define SEARCH_WORDS 16

struct slot {
	const void *start;
	u32 bytes;
	u32 offset; /* of the lock */
};

/* Could @slot hold a @type that has the lock in it? */
#define may_be(slot, type) ((slot)->offset < sizeof(type) && (slot)->bytes >= sizeof(type))

static bool stamp(struct kontend_reading *reading, const void *first, const void *second)
{
	reading->stamped[0] = PTR_ALIGN_DOWN(first, sizeof(u64));
	reading->stamped[1] = PTR_ALIGN_DOWN(second, sizeof(u64));
	return true;
}

static bool read_process(struct kontend_reading *reading, const struct task_struct *task)
{
	struct kontend_task process = {};
	struct task_struct *leader;

	if (!task || !kontend_peek(leader, &task->group_leader) ||
	    !kontend_peek(process.pid, (const u32 *)&leader->tgid) ||
	    copy_from_kernel_nofault(process.comm, leader->comm, sizeof(process.comm) - 1))
		return false;
	process.tid = process.pid;
	reading->object.id = KONTEND_OBJECT_PROCESS;
	reading->object.task = process;
	return true;
}

/* Some structures do not say whose they are, and only a waiter's own can be told. */
static bool read_waiter(struct kontend_reading *reading, bool is_its_own)
{
	reading->depends_on_waiter = true;
	return is_its_own && read_process(reading, reading->waiter);
}

static bool read_mm(struct kontend_reading *reading, const struct mm_struct *mm)
{
#ifdef CONFIG_MEMCG
	struct task_struct *owner;
	struct mm_struct *back;

	if (kontend_peek(owner, (struct task_struct __force *const *)&mm->owner) &&
	    kontend_follow(back, &owner->mm) && back == mm && read_process(reading, owner))
		return stamp(reading, &mm->owner, &mm->pgd);
#endif
	return false;
}

/* A table that has grown keeps its first part as it was. */
static bool is_files(const struct files_struct *files)
{
	const void *array;

	return kontend_peek(array, (const void *const *)&files->fdtab.fd) &&
	       array == files->fd_array;
}

static bool read_files(struct kontend_reading *reading, const struct files_struct *files)
{
	return read_waiter(reading, reading->waiter && READ_ONCE(reading->waiter->files) == files);
}

/* The second word has the ports too. */
static bool read_socket(struct kontend_reading *reading, const struct sock *sk)
{
	return kontend_object_read_socket(reading, sk) &&
	       stamp(reading, &sk->sk_socket, &sk->sk_hash);
}

static bool is_socket(const struct sock *sk, const struct kontend_key *key)
{
	struct kmem_cache *cache;
	struct proto *protocol;

	return kontend_peek(protocol, &sk->sk_prot_creator) &&
	       kontend_is_in_image((unsigned long)protocol) &&
	       kontend_peek(cache, &protocol->slab) && cache == kontend_class_cache(key->class_id);
}

static bool read_journal(struct kontend_reading *reading, const journal_t *journal)
{
	struct block_device *device, *ours;
	struct super_block *super;

	return kontend_peek(super, (struct super_block *const *)&journal->j_private) &&
	       kontend_follow(device, &super->s_bdev) && device &&
	       kontend_peek(ours, &journal->j_fs_dev) && ours == device &&
	       kontend_object_read_super(reading, super, KONTEND_OBJECT_JOURNAL) &&
	       stamp(reading, &journal->j_private, &journal->j_fs_dev);
}

/* A file system puts the inode anywhere in its own structure, whose locks are that file's too. */
static noinline const struct inode *find_inode(const struct slot *slot)
{
	const size_t host = offsetof(struct inode, i_data.host);
	const void *words[SEARCH_WORDS];
	size_t at, i, count;

	if (slot->bytes < sizeof(struct inode) || slot->bytes > MAX_INODE_SLOT)
		return NULL;
	for (at = 0; at <= slot->bytes - sizeof(struct inode); at += sizeof(words)) {
		count = min((slot->bytes - at - host) / sizeof(*words), ARRAY_SIZE(words));
		if (copy_from_kernel_nofault(words, slot->start + at + host,
					     count * sizeof(*words)))
			break;
		for (i = 0; i < count; i++) {
			if (words[i] == slot->start + at + i * sizeof(*words) &&
			    words[i] + sizeof(struct inode) <= slot->start + slot->bytes)
				return words[i];
		}
	}
	return NULL;
}

/* Where a VMA's lock is an rwsem, it is an object by itself. Its writer has the mmap_lock. */
static bool may_be_vma_lock(const struct kontend_key *key)
{
	return IS_ENABLED(CONFIG_PER_VMA_LOCK) && key->type == KONTEND_LOCK_RWSEM_WRITE &&
	       !key->class_offset &&
	       kontend_class_object_bytes(key->class_id) == sizeof(struct rw_semaphore);
}

static bool read_slot(struct kontend_reading *reading, const struct kontend_key *key)
{
	const void *start = (const void *)(unsigned long)key->lock - key->class_offset;
	const struct slot slot = { start, kontend_class_slot_bytes(key->class_id),
				   key->class_offset };
	const struct super_block *super = start;
	const struct dentry *dentry = start;
	const struct file *file = start;
	const struct inode *inode;

	if (slot.bytes >= sizeof(*dentry) &&
	    slot.offset - offsetof(struct dentry, d_lockref) < sizeof(dentry->d_lockref) &&
	    kontend_object_read_dentry(reading, dentry))
		return stamp(reading, &dentry->d_name.hash_len, &dentry->d_inode);
	if (may_be(&slot, *file) && kontend_object_read_file(reading, file))
		return stamp(reading, &file->f_path.dentry, &file->f_inode);
	if (may_be(&slot, struct files_struct) && is_files(start))
		return read_files(reading, start);
	if (slot.bytes >= sizeof(struct sock) && is_socket(start, key))
		return read_socket(reading, start);
	if (may_be(&slot, *super) &&
	    kontend_object_read_super(reading, super, KONTEND_OBJECT_SUPERBLOCK))
		return stamp(reading, &super->s_root, &super->s_dev);
	if ((may_be(&slot, struct mm_struct) && read_mm(reading, start)) ||
	    (may_be(&slot, journal_t) && read_journal(reading, start)))
		return true;
	if (may_be_vma_lock(key))
		return read_waiter(reading, kontend_holder_own_mmap_lock(reading->waiter));

	inode = find_inode(&slot);
	return inode && kontend_object_read_inode(reading, inode) &&
	       stamp(reading, &inode->i_ino, &inode->i_dentry.first);
}

/* The low bits of an anonymous folio's mapping are flags. */
static bool read_folio(struct kontend_reading *reading, const struct folio *folio)
{
	struct address_space *mapping;
	struct inode *inode;

	return kontend_peek(mapping, &folio->mapping) &&
	       IS_ALIGNED((unsigned long)mapping, sizeof(long)) &&
	       kontend_follow(inode, &mapping->host) && kontend_object_read_inode(reading, inode) &&
	       stamp(reading, &folio->mapping, &folio->mapping);
}

/* Read the object of @key's lock. */
bool kontend_object_read(struct kontend_reading *reading, const struct kontend_key *key)
{
	const void *lock = (const void *)(unsigned long)key->lock;

	if (key->class_kind == KONTEND_CLASS_SLAB)
		return read_slot(reading, key);
	/* A child of vfork() borrows its memory, so the owner comes first. */
	if (key->class_kind == KONTEND_CLASS_MMAP_LOCK)
		return read_mm(reading, lock - offsetof(struct mm_struct, mmap_lock)) ||
		       read_waiter(reading, true);
	if (key->class_kind == KONTEND_CLASS_SIGLOCK)
		return read_waiter(reading, true);

	switch (key->type) {
	case KONTEND_LOCK_SOCKET:
		return read_socket(reading, lock - offsetof(struct sock, sk_lock));
	case KONTEND_LOCK_FOLIO:
		return read_folio(reading, lock);
	case KONTEND_LOCK_FD_TABLE:
		return read_files(reading, lock);
	default:
		return false;
	}
}
