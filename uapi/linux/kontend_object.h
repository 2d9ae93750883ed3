/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Objects: the file, file system, process or socket that a lock belonged to when a wait began.
 *
 * Waits, rows and waiters have an object's id, or 0. An id depends only on what its object says,
 * so it never comes to mean another. A row that stands for several objects has only their kind in
 * its id, or 0.
 */
#ifndef _UAPI_LINUX_KONTEND_OBJECT_H
#define _UAPI_LINUX_KONTEND_OBJECT_H

#include <linux/kontend_record.h>
#include <linux/kontend_sleep.h>
#include <linux/types.h>

/* These bits of an id are its kind. */
#define KONTEND_OBJECT_KIND_MASK 0xfULL

#define KONTEND_OBJECT_FILE 1 /* the lock is an inode's, a dentry's, an open file's or a folio's */
#define KONTEND_OBJECT_SUPERBLOCK 2 /* it is in a file system's struct super_block */
#define KONTEND_OBJECT_JOURNAL 3 /* it is in a file system's jbd2 journal */
#define KONTEND_OBJECT_PROCESS 4
#define KONTEND_OBJECT_SOCKET 5

#define KONTEND_OBJECT_DELETED (1U << 0) /* the path no longer led to the file */
#define KONTEND_OBJECT_CUT (1U << 1) /* the path's start is missing */
#define KONTEND_OBJECT_UNMOUNTED (1U << 2) /* its device's number may be another's by now */
#define KONTEND_OBJECT_PEER (1U << 3) /* a unix socket has no name, and the path is its peer's */

/**
 * struct kontend_object - what a lock belongs to. Members that do not apply are zero.
 * @size: in: the size of this structure
 * @flags: KONTEND_OBJECT_* bits
 * @id: in: from a record
 * @filesystem: tells a file system from earlier ones on its device
 * @inode: the inode's number, for a file or a unix socket that has no whole path
 * @device: the file system's device number, as stat() encodes them
 * @family: a socket's AF_*
 * @protocol: its IPPROTO_*
 * @addresses: its local address, and its peer's, in network order. IPv4 uses the first 4 bytes.
 * @ports: the same for its ports, in host order
 * @reserved: zero
 * @task: a process, without its cgroup; for any other kind, one that waited and so could see it
 * @source: the kernel's name for the file system, such as "sda1" or "tmpfs"
 * @path: a file's, from the root of its file system. Unless it is cut, one that does not start with
 *	'/' is the name of a file that is in no directory. For a unix socket it is the name as it
 *	was bound, with '@' for each NUL of an abstract one.
 */
struct kontend_object {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
	__aligned_u64 filesystem;
	__aligned_u64 inode;
	__u32 device;
	__u16 family;
	__u16 protocol;
	__u8 addresses[2][16];
	__u16 ports[2];
	__u32 reserved;
	struct kontend_task task;
	char source[32];
	char path[KONTEND_FILE_PATH_BYTES];
};

/**
 * struct kontend_kernel_wait_record - a KONTEND_RECORD_WAIT as the module writes it
 * @wait: its stack's offset tells whether the record has the members after this one
 * @object_id: its lock's object, or 0
 */
struct kontend_kernel_wait_record {
	struct kontend_wait_record wait;
	__aligned_u64 object_id;
};

#endif /* _UAPI_LINUX_KONTEND_OBJECT_H */
