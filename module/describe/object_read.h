/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading an object without its locks, by means that cannot fault. Each function returns false, and
 * leaves the reading as it was, if what it is given proves not to be such a structure.
 */
#ifndef KONTEND_DESCRIBE_OBJECT_READ_H
#define KONTEND_DESCRIBE_OBJECT_READ_H

#include <linux/mm.h>

#include "describe/sleep.h"

struct sock;

struct kontend_reading {
	struct task_struct *waiter; /* the caller sets this; it may be NULL */
	struct kontend_object object; /* its id is only the kind, until it is stored */
	const struct super_block *super; /* its file system, if it has one */
	const void *stamped[2]; /* words beside the lock that tell it from later ones; or NULL */
	bool depends_on_waiter; /* another process could get another answer */
};

bool kontend_object_read(struct kontend_reading *reading, const struct kontend_key *key);

bool kontend_object_read_super(struct kontend_reading *reading, const struct super_block *super,
			       unsigned int kind);
bool kontend_object_read_dentry(struct kontend_reading *reading, const struct dentry *dentry);
bool kontend_object_read_inode(struct kontend_reading *reading, const struct inode *inode);
bool kontend_object_read_file(struct kontend_reading *reading, const struct file *file);
u64 kontend_object_inode_number(const struct inode *inode);
u64 kontend_object_filesystem(const struct super_block *super);

bool kontend_object_read_socket(struct kontend_reading *reading, const struct sock *sk);

/* Peek through a word that need be no pointer. Reading a device's memory could have effects. */
#define kontend_follow(value, pointer) (virt_addr_valid(pointer) && kontend_peek(value, pointer))

#endif
