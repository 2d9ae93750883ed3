/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's ring for one recorder. It is written only inside that CPU's guard, so
 * there is one writer and no lock. The barriers' letters are those of the protocol
 * in <linux/kontend_ring.h>.
 */
#ifndef KONTEND_RECORDER_RING_H
#define KONTEND_RECORDER_RING_H

#include <asm/local.h>
#include <linux/irq_work.h>
#include <linux/kontend.h>
#include <linux/wait.h>

/* The smallest ring that holds two of the longest messages. */
#define KONTEND_MIN_ANNOTATED_RING_BYTES (16U << 10)

/* The header's page and the consumer's. */
#define KONTEND_RING_EXTRA_BYTES (2 * PAGE_SIZE)

struct kontend_ring {
	/* The true positions and counts; the header only gets copies. */
	u64 head;
	u64 limit; /* records that end by here can take the fast path */
	u64 written;
	u64 next_check; /* the position at which to check for waking the reader */
	u64 woken_at; /* its position when it last did */
	u64 tail;
	u64 dropped;
	u64 unreported; /* drops that no loss record has reported yet */
	local_t refused; /* drops by those who found the CPU busy, not yet in the counts above */

	/* One allocation: the header's page, the data, the consumer's page. */
	struct kontend_ring_header *header; /* NULL if this CPU has no ring */
	void *data;
	struct kontend_ring_consumer *consumer; /* user space writes this: never trust it */
	u32 data_mask;
	u32 wakeup_bytes;
	u32 cpu;
	bool overwrite;
	bool takes_waits;
	bool frozen; /* the ring is being printed: drop new events. Any CPU may set this. */

	struct irq_work wakeup;
	wait_queue_head_t *readers;
};

int kontend_ring_init(struct kontend_ring *ring, const struct kontend_config *config,
		      unsigned int cpu, wait_queue_head_t *readers);
void kontend_ring_destroy(struct kontend_ring *ring);
void kontend_ring_set_clock(struct kontend_ring *ring, const struct kontend_clock *clock);
void kontend_ring_report_loss(struct kontend_ring *ring);
u64 kontend_ring_unread(const struct kontend_ring *ring);
bool kontend_ring_make_room(struct kontend_ring *ring, u32 size, u64 time);
void kontend_ring_check_wakeup(struct kontend_ring *ring);

/* Count an event as dropped from outside the guard, on the ring's CPU, as an NMI must. */
static __always_inline void kontend_ring_refuse(struct kontend_ring *ring)
{
	local_inc(&ring->refused);
	/* If the interrupted writer overwrites this limit, the drop is reported a lap later. */
	WRITE_ONCE(ring->limit, 0);
}

/* Reserve room for an event, to fill and commit. Without room, count a drop and return NULL. */
static __always_inline void *kontend_ring_reserve(struct kontend_ring *ring, u32 size, u64 time)
{
	if (unlikely(ring->head + size > ring->limit) && !kontend_ring_make_room(ring, size, time))
		return NULL;
	return ring->data + (ring->head & ring->data_mask);
}

static __always_inline void kontend_ring_commit(struct kontend_ring *ring,
						struct kontend_record *record, u32 size)
{
	struct kontend_ring_header *header = ring->header;
	u64 head = ring->head + size;

	record->cpu = ring->cpu;
	record->seq = ring->written++;
	ring->head = head;
	WRITE_ONCE(header->written, ring->written);
	/* B: pairs with the reader's acquire of head. */
	smp_store_release(&header->head, head);
	if (unlikely(head >= ring->next_check))
		kontend_ring_check_wakeup(ring);
}

#endif
