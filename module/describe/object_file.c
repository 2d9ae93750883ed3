// SPDX-License-Identifier: GPL-2.0-only
/*
 * d_path() may take locks, so a path is put together here from the dentries' names. A rename at
 * that very moment can garble one path.
 */
#include <linux/fs.h>
#include <linux/kdev_t.h>
#include <linux/magic.h>
#include <net/sock.h>

#include "compat.h"
#include "describe/frame_hash.h"
#include "describe/object_read.h"

/*
 * Returns a hash that differs for the next file system at this address and on this device, or 0 if
 * @super is not a mounted one.
 */
u64 kontend_object_filesystem(const struct super_block *super)
{
	struct super_block *back;
	struct dentry *root;
	struct inode *inode;
	u32 generation;
	dev_t device;

	if (!kontend_follow(root, &super->s_root) || !kontend_follow(back, &root->d_sb) ||
	    back != super || !kontend_peek(inode, &root->d_inode) ||
	    !kontend_follow(generation, &inode->i_generation) ||
	    !kontend_peek(device, &super->s_dev))
		return 0;
	return kontend_hash_words((u64[]){ (unsigned long)super, (unsigned long)root,
					   (unsigned long)inode, (u64)generation << 32 | device },
				  4) |
	       1;
}

bool kontend_object_read_super(struct kontend_reading *reading, const struct super_block *super,
			       unsigned int kind)
{
	struct kontend_object *object = &reading->object;
	u64 filesystem = kontend_object_filesystem(super);
	dev_t device;

	BUILD_BUG_ON(sizeof(object->source) != sizeof(super->s_id));
	if (!filesystem || !kontend_peek(device, &super->s_dev) ||
	    copy_from_kernel_nofault(object->source, super->s_id, sizeof(object->source) - 1))
		return false;
	object->id = kind;
	object->filesystem = filesystem;
	object->device = huge_encode_dev(device);
	reading->super = super;
	return true;
}

/* Put @dentry's name before *@start, and leave room for a slash. */
static bool prepend_name(char *path, u32 *start, const struct dentry *dentry)
{
	struct qstr name;

	/* A rename can pair a name with another's length. Nothing past its end is kept. */
	if (!kontend_peek(name, &dentry->d_name) || name.len >= *start ||
	    copy_from_kernel_nofault(path + *start - name.len, name.name, name.len) ||
	    memchr(path + *start - name.len, '\0', name.len))
		return false;
	*start -= name.len;
	return true;
}

/* Returns where the path starts. It ends with the array. */
static u32 walk_path(struct kontend_object *object, const struct dentry *leaf)
{
	const u32 end = sizeof(object->path) - 1;
	const struct dentry *dentry = leaf;
	struct dentry *parent;
	unsigned int flags;
	u32 start = end;

	while (kontend_peek(parent, &dentry->d_parent)) {
		if (parent == dentry) {
			/* A file server's dentry need not be joined to the root yet. */
			if (!kontend_peek(flags, &dentry->d_flags) || (flags & DCACHE_DISCONNECTED))
				break;
			/* A root is called "/", and a file in no directory has a name of its own. */
			if (dentry != leaf || prepend_name(object->path, &start, dentry))
				return start;
			break;
		}
		if (!prepend_name(object->path, &start, dentry))
			break;
		object->path[--start] = '/';
		dentry = parent;
	}
	object->flags |= KONTEND_OBJECT_CUT;
	return start + (start < end);
}

static void read_path(struct kontend_object *object, const struct dentry *dentry,
		      const struct inode *inode)
{
	u32 start = walk_path(object, dentry), length = sizeof(object->path) - start;
	struct hlist_bl_node **hashed;
	struct dentry *parent;

	memmove(object->path, object->path + start, length);
	memset(object->path + length, 0, start);
	if (inode && kontend_peek(parent, &dentry->d_parent) && parent != dentry &&
	    kontend_peek(hashed, &dentry->d_hash.pprev) && !hashed)
		object->flags |= KONTEND_OBJECT_DELETED;
}

/* Returns 0 if @inode is NULL, or cannot be read. */
u64 kontend_object_inode_number(const struct inode *inode)
{
	typeof(((struct inode *)NULL)->i_ino) number;

	return inode && kontend_peek(number, &inode->i_ino) ? number : 0;
}

/* A dentry that is being freed has let go of its parent. */
bool kontend_object_read_dentry(struct kontend_reading *reading, const struct dentry *dentry)
{
	struct super_block *super, *parents;
	struct dentry *parent;
	struct inode *inode;
	int count;

	if (!kontend_follow(super, &dentry->d_sb) || !kontend_peek(parent, &dentry->d_parent) ||
	    !kontend_follow(parents, &parent->d_sb) || parents != super ||
	    !kontend_peek(count, &dentry->d_lockref.count) || count < 0 ||
	    !kontend_peek(inode, &dentry->d_inode) ||
	    !kontend_object_read_super(reading, super, KONTEND_OBJECT_FILE))
		return false;
	read_path(&reading->object, dentry, inode);
	if (reading->object.path[0] != '/')
		reading->object.inode = kontend_object_inode_number(inode);
	return true;
}

static bool read_socket_inode(struct kontend_reading *reading, const struct inode *inode)
{
	const struct socket *socket = SOCKET_I((struct inode *)inode);
	struct socket *back;
	struct sock *sk;

	return kontend_peek(sk, &socket->sk) && kontend_follow(back, &sk->sk_socket) &&
	       back == socket && kontend_object_read_socket(reading, sk);
}

/* Of a file's several links, the one that was looked up last stands for all. */
bool kontend_object_read_inode(struct kontend_reading *reading, const struct inode *inode)
{
	struct super_block *super;
	struct hlist_node *alias;
	unsigned long magic;
	struct inode *back;

	if (!kontend_follow(super, &inode->i_sb) || !kontend_follow(magic, &super->s_magic) ||
	    !kontend_peek(alias, &inode->i_dentry.first))
		return false;
	if (magic == SOCKFS_MAGIC)
		return read_socket_inode(reading, inode);
	if (kontend_follow(back, &kontend_alias_dentry(alias)->d_inode) && back == inode &&
	    kontend_object_read_dentry(reading, kontend_alias_dentry(alias)))
		return true;
	if (!kontend_object_read_super(reading, super, KONTEND_OBJECT_FILE))
		return false;
	reading->object.inode = kontend_object_inode_number(inode);
	return true;
}

bool kontend_object_read_file(struct kontend_reading *reading, const struct file *file)
{
	struct inode *inode, *dentrys;
	struct dentry *dentry;

	return kontend_peek(inode, &file->f_inode) && inode &&
	       kontend_peek(dentry, &file->f_path.dentry) &&
	       kontend_follow(dentrys, &dentry->d_inode) && dentrys == inode &&
	       kontend_object_read_dentry(reading, dentry);
}
