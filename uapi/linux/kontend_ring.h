/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The memory that a ring's writer and its readers share.
 *
 * Positions count bytes and never wrap; position p is at data[p % data_bytes].
 * A record is never split: a KONTEND_RECORD_PAD fills the end of the data instead.
 * Barriers with the same letter pair up.
 *
 *	Drop newest
 *	writer					reader
 *	A  acquire consumer->position		B  acquire head
 *	   write the record, if it fits		   read records up to head
 *	B  release head				A  release consumer->position
 *
 *	Overwrite oldest
 *	writer					reader
 *	   move tail past the oldest records	B  acquire head
 *	C  write barrier			   start from tail, if that is further on
 *	   write the record			   copy a record, its size bounded by the data
 *	B  release head				C  read barrier
 *						   discard the copy if tail has passed it
 *
 * Every event offered to a ring takes a sequence number, so a gap that no loss
 * record explains counts the events overwritten before this reader saw them:
 *
 *	written = read + dropped + overwritten + unread
 */
#ifndef _UAPI_LINUX_KONTEND_RING_H
#define _UAPI_LINUX_KONTEND_RING_H

#include <linux/types.h>

#define KONTEND_CLOCK_MONOTONIC 0 /* nanoseconds; the conversion changes nothing */
#define KONTEND_CLOCK_CYCLES 1 /* the CPU's cycle counter */

/**
 * struct kontend_clock - from a ring's times to the initial time namespace's CLOCK_MONOTONIC
 * @seq: odd while the rest changes: read it before and after, with read barriers
 * @id: a KONTEND_CLOCK_*
 * @mult: nanoseconds in a tick, times 2 to the power of @shift
 * @shift: at most 32
 * @base_ticks: a recent reading of the ring's clock
 * @base_ns: CLOCK_MONOTONIC at the time of that reading
 *
 * ns = base_ns + ((ticks - base_ticks) * mult >> shift), where the difference is
 * signed and the product needs 96 bits.
 */
struct kontend_clock {
	__u32 seq;
	__u32 id;
	__u32 mult;
	__u32 shift;
	__aligned_u64 base_ticks;
	__aligned_u64 base_ns;
};

#define KONTEND_RING_OVERWRITE (1U << 0)

/**
 * struct kontend_ring_header - the start of a ring's read-only mapping
 * @size: the size of this structure
 * @flags: KONTEND_RING_* bits
 * @cpu: the CPU that writes it
 * @data_offset: bytes from here to the data
 * @data_bytes: the data's size, a power of two
 * @clock: what its records' times mean
 * @reserved: zero
 * @head: the position after the newest record
 * @tail: in overwrite mode, the position of the oldest; else 0
 * @written: events offered, the dropped ones included
 * @dropped: events that found no room. A loss record reports them before the next
 *	event, or when the recorder is disabled.
 */
struct kontend_ring_header {
	__u32 size;
	__u32 flags;
	__u32 cpu;
	__u32 data_offset;
	__aligned_u64 data_bytes;
	struct kontend_clock clock;
	__aligned_u64 reserved;
	__aligned_u64 head;
	__aligned_u64 tail;
	__aligned_u64 written;
	__aligned_u64 dropped;
};

/**
 * struct kontend_ring_consumer - the start of a ring's writable page
 * @position: the reader has finished with all before it. In overwrite mode only
 *	poll() looks at it. A position that makes no sense counts as a full ring.
 */
struct kontend_ring_consumer {
	__aligned_u64 position;
};

#endif /* _UAPI_LINUX_KONTEND_RING_H */
