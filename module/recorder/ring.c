// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/ring.h"

#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "clock.h"

#define LOSS_BYTES sizeof(struct kontend_loss_record)
/* Events leave this much free, so that a last loss record fits even after padding. */
#define LOSS_RESERVE (2 * LOSS_BYTES)
#define LONGEST_MESSAGE (sizeof(struct kontend_message_record) + KONTEND_MAX_MESSAGE_BYTES)

/* A claim of over half the ring could move the tail past the head, where no record is. */
static_assert(2 * (LONGEST_MESSAGE + LOSS_BYTES) + LOSS_RESERVE <=
	      KONTEND_MIN_ANNOTATED_RING_BYTES);

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(container_of(work, struct kontend_ring, wakeup)->readers);
}

int kontend_ring_init(struct kontend_ring *ring, const struct kontend_config *config,
		      unsigned int cpu, wait_queue_head_t *readers)
{
	void *memory =
		vzalloc_node(config->ring_bytes + KONTEND_RING_EXTRA_BYTES, cpu_to_node(cpu));

	if (!memory)
		return -ENOMEM;
	ring->header = memory;
	ring->data = memory + PAGE_SIZE;
	ring->consumer = ring->data + config->ring_bytes;
	ring->data_mask = config->ring_bytes - 1;
	ring->wakeup_bytes = config->wakeup_bytes;
	ring->woken_at = U64_MAX;
	ring->cpu = cpu;
	ring->overwrite = config->flags & KONTEND_CONFIG_OVERWRITE;
	ring->readers = readers;
	init_irq_work(&ring->wakeup, wake_readers);

	*ring->header = (struct kontend_ring_header){
		.size = sizeof(*ring->header),
		.flags = ring->overwrite ? KONTEND_RING_OVERWRITE : 0,
		.cpu = cpu,
		.data_offset = PAGE_SIZE,
		.data_bytes = config->ring_bytes,
	};
	return 0;
}

void kontend_ring_destroy(struct kontend_ring *ring)
{
	if (!ring->header)
		return;
	/* With PREEMPT_RT each sync takes a grace period, so the recorder waits out one for all. */
	if (irq_work_is_busy(&ring->wakeup))
		irq_work_sync(&ring->wakeup);
	vfree(ring->header);
}

/* Publish a clock conversion, from one worker at a time. Readers spin while the count is odd. */
void kontend_ring_set_clock(struct kontend_ring *ring, const struct kontend_clock *clock)
{
	struct kontend_clock *shared = &ring->header->clock;
	u32 seq = shared->seq;

	preempt_disable();
	WRITE_ONCE(shared->seq, seq + 1);
	/* Pairs with the barrier before the reader's second look at the count. */
	smp_wmb();
	WRITE_ONCE(shared->id, clock->id);
	WRITE_ONCE(shared->mult, clock->mult);
	WRITE_ONCE(shared->shift, clock->shift);
	WRITE_ONCE(shared->base_ticks, clock->base_ticks);
	WRITE_ONCE(shared->base_ns, clock->base_ns);
	/* Pairs with the barrier after the reader's first look. */
	smp_store_release(&shared->seq, seq + 2);
	preempt_enable();
}

/* Returns the bytes past the consumer's position, which is untrusted. Any CPU may call this. */
u64 kontend_ring_unread(const struct kontend_ring *ring)
{
	return READ_ONCE(ring->header->head) - READ_ONCE(ring->consumer->position);
}

/* Wake the reader if the unread bytes have reached wakeup_bytes. */
void kontend_ring_check_wakeup(struct kontend_ring *ring)
{
	u64 position = READ_ONCE(ring->consumer->position);

	if (ring->head - position < ring->wakeup_bytes) {
		ring->next_check = position + ring->wakeup_bytes;
		return;
	}

	/* A reader that has not moved since it was woken cannot have gone back to sleep. */
	ring->next_check = ring->head + ring->wakeup_bytes / 8;
	if (position == ring->woken_at)
		return;
	ring->woken_at = position;
	/* A waiter may hold any lock, so it leaves the waking to an interrupt. */
	irq_work_queue(&ring->wakeup);
}

static u64 data_bytes(const struct kontend_ring *ring)
{
	return (u64)ring->data_mask + 1;
}

static struct kontend_record *record_at(const struct kontend_ring *ring, u64 position)
{
	return ring->data + (position & ring->data_mask);
}

/* How far the writer may go without touching what the reader has yet to read. */
static u64 consumed_limit(const struct kontend_ring *ring)
{
	/* A: pairs with the reader's release of its position. */
	u64 position = smp_load_acquire(&ring->consumer->position);

	return position <= ring->head ? position + data_bytes(ring) : 0;
}

/* Overwrite the oldest records until the writer may go to @end. User space cannot alter them. */
static u64 overwrite_limit(struct kontend_ring *ring, u64 end)
{
	while (end > ring->tail + data_bytes(ring))
		ring->tail += record_at(ring, ring->tail)->size;
	WRITE_ONCE(ring->header->tail, ring->tail);
	/* C: pairs with the reader's barrier between its copy and its second look at tail. */
	smp_wmb();
	return ring->tail + data_bytes(ring);
}

/* Get @size unbroken bytes at head, with @spare more free. Padding is published with them. */
static bool claim(struct kontend_ring *ring, u32 size, u32 spare)
{
	u64 lap_end = (ring->head | ring->data_mask) + 1;
	u64 start = ring->head + size > lap_end ? lap_end : ring->head;
	u64 limit;

	if (ring->overwrite) {
		if (READ_ONCE(ring->frozen))
			return false;
		limit = overwrite_limit(ring, start + size);
	} else {
		limit = consumed_limit(ring);
		if (start + size + spare > limit)
			return false;
		limit -= spare;
	}

	if (start != ring->head) {
		record_at(ring, ring->head)->type = KONTEND_RECORD_PAD;
		record_at(ring, ring->head)->size = start - ring->head;
		ring->head = start;
	}
	/* Stop at the end of the data, so that the next lap calls this function again. */
	ring->limit = min(limit, (start | ring->data_mask) + 1);
	return true;
}

static void write_loss(struct kontend_ring *ring, u64 time)
{
	*(struct kontend_loss_record *)record_at(ring, ring->head) = (struct kontend_loss_record){
		.header = { .type = KONTEND_RECORD_LOSS,
			    .size = LOSS_BYTES,
			    .cpu = ring->cpu,
			    .seq = ring->written - ring->unreported,
			    .time = time },
		.count = ring->unreported,
		.reason = KONTEND_LOSS_DROPPED,
	};
	ring->head += LOSS_BYTES;
	ring->unreported = 0;
}

static void count_drops(struct kontend_ring *ring, u64 count)
{
	ring->unreported += count;
	ring->written += count;
	ring->dropped += count;
	WRITE_ONCE(ring->header->written, ring->written);
	WRITE_ONCE(ring->header->dropped, ring->dropped);
}

static void count_refused(struct kontend_ring *ring)
{
	long refused = local_read(&ring->refused);

	if (!refused)
		return;
	local_sub(refused, &ring->refused);
	count_drops(ring, refused);
}

/* The slow part of kontend_ring_reserve(). */
bool kontend_ring_make_room(struct kontend_ring *ring, u32 size, u64 time)
{
	count_refused(ring);
	if (claim(ring, size + (ring->unreported ? LOSS_BYTES : 0), LOSS_RESERVE)) {
		if (ring->unreported)
			write_loss(ring, time);
		return true;
	}

	/* The head has stopped, so no commit is left to wake the reader. */
	kontend_ring_check_wakeup(ring);
	count_drops(ring, 1);
	/* Make even an event that would fit take this slow path, which reports the loss. */
	ring->limit = 0;
	return false;
}

/* Report the drops that no later event has reported. No CPU may be writing any more. */
void kontend_ring_report_loss(struct kontend_ring *ring)
{
	count_refused(ring);
	if (!ring->unreported || !claim(ring, LOSS_BYTES, 0))
		return;
	write_loss(ring, kontend_clock_read());
	ring->limit = 0;
	/* B: pairs with the reader's acquire of head. */
	smp_store_release(&ring->header->head, ring->head);
}
