// SPDX-License-Identifier: GPL-2.0-only
/*
 * d_path() may take locks, so a path is put together here from the dentries' names. They are read
 * by means that cannot fault. A rename at that very moment can garble one path.
 */
#include "describe/file_names.h"

#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/kdev_t.h>

#include "describe/frame_hash.h"
#include "describe/sleep.h"

#define SET_BITS 8
#define WAYS 2
/* An entry has this id while it is written. A file's id is odd. */
#define BUSY 2

struct file_name {
	u64 id;
	u32 device;
	u32 start; /* of the path, which ends with the array */
	char path[KONTEND_FILE_PATH_BYTES - 1];
};

static struct file_name names[1 << SET_BITS][WAYS];

static void write_path(struct file_name *name, struct dentry *dentry)
{
	u32 start = sizeof(name->path);
	struct dentry *parent;
	struct qstr part;

	while (kontend_peek(parent, &dentry->d_parent) && parent != dentry) {
		/* A rename can pair a name with another's length. Nothing past its end is kept. */
		if (!kontend_peek(part, &dentry->d_name) || part.len >= start ||
		    copy_from_kernel_nofault(name->path + start - part.len, part.name, part.len) ||
		    memchr(name->path + start - part.len, '\0', part.len)) {
			start += start < sizeof(name->path);
			break;
		}
		start -= part.len + 1;
		name->path[start] = '/';
		dentry = parent;
	}
	if (parent == dentry && start == sizeof(name->path))
		name->path[--start] = '/';
	WRITE_ONCE(name->start, start);
}

static void remember(u64 id, dev_t device, struct dentry *dentry)
{
	struct file_name *set = names[hash_64(id, SET_BITS)], *name;
	u64 old;

	BUILD_BUG_ON(WAYS != 2);
	if (READ_ONCE(set[0].id) == id || READ_ONCE(set[1].id) == id)
		return;
	name = &set[READ_ONCE(set[0].id) && (!READ_ONCE(set[1].id) || (jiffies & 1))];
	old = READ_ONCE(name->id);
	/* Fully ordered; pairs with the second read of the id in kontend_file_names_get(). */
	if (old == BUSY || cmpxchg(&name->id, old, BUSY) != old)
		return;
	WRITE_ONCE(name->device, huge_encode_dev(device));
	write_path(name, dentry);
	/* Pairs with the acquire in kontend_file_names_get(). */
	smp_store_release(&name->id, id);
}

/* Make @file the lock in @key, and remember its path. Returns false if it cannot be read. */
bool kontend_file_names_describe(struct kontend_key *key, const struct file *file)
{
	struct dentry *dentry, *parent;
	struct super_block *super;
	struct inode *inode;
	u64 name_hash, id;
	typeof(inode->i_ino) number;
	dev_t device;

	if (!kontend_peek(dentry, &file->f_path.dentry) || !kontend_peek(inode, &file->f_inode) ||
	    !kontend_peek(number, &inode->i_ino) || !kontend_peek(super, &dentry->d_sb) ||
	    !kontend_peek(device, &super->s_dev) || !kontend_peek(parent, &dentry->d_parent) ||
	    !kontend_peek(name_hash, &dentry->d_name.hash_len))
		return false;

	/* Inodes' numbers are soon used again, so the name is part of the id. */
	id = kontend_hash_frame(kontend_hash_frame(device, number), (unsigned long)parent);
	id = kontend_hash_frame(rol64(id, 32), name_hash) | 1;
	key->lock = (unsigned long)inode;
	key->class_kind = KONTEND_CLASS_FILE;
	key->class_id = id;
	key->class_offset = number;
	rcu_read_lock();
	remember(id, device, dentry);
	rcu_read_unlock();
	return true;
}

int kontend_file_names_get(struct kontend_file *out)
{
	const struct file_name *set = names[hash_64(out->class_id, SET_BITS)], *name;

	for (name = set; (out->class_id & 1) && name < set + WAYS; name++) {
		u32 start;

		/* Pairs with the release in remember(). */
		if (smp_load_acquire(&name->id) != out->class_id)
			continue;
		start = READ_ONCE(name->start);
		out->device = READ_ONCE(name->device);
		memset(out->path, 0, sizeof(out->path));
		/* A writer may be at work, which the check below detects. */
		data_race(memcpy(out->path, name->path + start, sizeof(name->path) - start));
		/* The copy comes before this check, as in a seqcount's reader. */
		smp_rmb();
		if (READ_ONCE(name->id) == out->class_id)
			return 0;
	}
	return -ENOENT;
}
