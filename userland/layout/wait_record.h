/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A KONTEND_RECORD_WAIT as applications write it. It says which files its addresses are
 * in, so that it can be named whatever became of the process and of its other records.
 *
 * Thread ids are those of the application's pid namespace, and all frames are return
 * addresses. The key may name a holder although its state is KONTEND_HOLDER_UNKNOWN.
 */
#ifndef LAYOUT_WAIT_RECORD_H
#define LAYOUT_WAIT_RECORD_H

#include <linux/kontend_record.h>

#define APP_WAIT_MAX_OBJECTS 16

/**
 * struct app_object - a loaded program or library, or one segment of it
 * @start: its first address
 * @end: the address after its last
 * @bias: an address, minus the one that the file has for it
 * @build_id: the start of its build id
 * @inode: its inode number, if it has no build id
 * @build_id_bytes: how much of @build_id is used
 * @path: the id of a name: its absolute path in the application's mount namespace
 */
struct app_object {
	__aligned_u64 start;
	__aligned_u64 end;
	__aligned_u64 bias;
	union {
		__u8 build_id[8];
		__aligned_u64 inode;
	};
	__u32 build_id_bytes;
	__u32 path;
};

/**
 * struct app_wait_record - one finished wait; its frames and objects follow
 * @wait: as the kernel's
 * @objects_offset: bytes from the record's start to the objects that hold the frames and the lock
 * @nr_objects: at most APP_WAIT_MAX_OBJECTS
 * @lock_stamp: tells the lock from earlier ones at its address; 0 if the writer cannot
 */
struct app_wait_record {
	struct kontend_wait_record wait;
	__u16 objects_offset;
	__u16 nr_objects;
	__u32 lock_stamp;
};

#endif
