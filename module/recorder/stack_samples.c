// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/stack_samples.h"

#include <linux/irq_work.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/vmalloc.h>

#include "batch.h"
#include "describe/task.h"

#define NR_SLOTS 256
#define HOLDER_SLOTS 192
#define KERNEL_HOLDER_SLOTS 96

struct slot {
	bool ready;
	struct kontend_stack_sample sample;
};

struct kontend_stack_samples {
	unsigned int head; /* a writer claims a slot by moving this on */
	unsigned int tail;
	unsigned long __percpu *unsampled;
	struct irq_work wakeup;
	wait_queue_head_t *readers;

	struct mutex mutex; /* serialises the readers */
	unsigned long reported; /* the sum of @unsampled at the last read */
	struct slot slots[NR_SLOTS];
};

size_t kontend_stack_samples_bytes(void)
{
	return PAGE_ALIGN(sizeof(struct kontend_stack_samples));
}

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(
		container_of(work, struct kontend_stack_samples, wakeup)->readers);
}

struct kontend_stack_samples *kontend_stack_samples_create(wait_queue_head_t *readers)
{
	struct kontend_stack_samples *samples = vzalloc(sizeof(*samples));

	if (!samples)
		return NULL;
	samples->unsampled = alloc_percpu(unsigned long);
	if (!samples->unsampled) {
		vfree(samples);
		return NULL;
	}
	samples->readers = readers;
	init_irq_work(&samples->wakeup, wake_readers);
	mutex_init(&samples->mutex);
	return samples;
}

/* Wait for a wake-up that is queued. No writer is left. NULL is harmless. */
void kontend_stack_samples_stop(struct kontend_stack_samples *samples)
{
	if (samples)
		irq_work_sync(&samples->wakeup);
}

/* NULL is harmless. */
void kontend_stack_samples_destroy(struct kontend_stack_samples *samples)
{
	if (!samples)
		return;
	mutex_destroy(&samples->mutex);
	free_percpu(samples->unsampled);
	vfree(samples);
}

/*
 * Each leaves room for those that need a sample more. A sleep's very type may depend on one, and
 * the holder of an application's lock has no other frames that tell its code.
 */
static unsigned int slots_for(const struct kontend_sleep *sleep)
{
	if (!sleep->is_holder)
		return NR_SLOTS;
	return sleep->held_kernel_lock ? KERNEL_HOLDER_SLOTS : HOLDER_SLOTS;
}

/* Sample the current task's stack, inside the guard. Returns false if there is no room. */
bool kontend_stack_samples_add(struct kontend_stack_samples *samples,
			       const struct kontend_sleep *sleep, u64 id)
{
	struct slot *slot;
	unsigned int head;

	do {
		/* Pairs with the release in take_sample(). The head is read after it. */
		unsigned int tail = smp_load_acquire(&samples->tail);

		head = READ_ONCE(samples->head);
		if (head - tail >= slots_for(sleep)) {
			if (sleep->key.type == KONTEND_LOCK_SLEEP &&
			    kontend_sleep_may_be_lock(sleep))
				raw_cpu_inc(*samples->unsampled);
			return false;
		}
	} while (cmpxchg(&samples->head, head, head + 1) != head);

	slot = &samples->slots[head % NR_SLOTS];
	kontend_app_stack_sample(sleep, id, &slot->sample);
	slot->sample.record.header.cpu = raw_smp_processor_id();
	slot->sample.record.header.time = ktime_get_mono_fast_ns();
	/* Pairs with the acquire in take_sample(). */
	smp_store_release(&slot->ready, true);
	irq_work_queue(&samples->wakeup);
	return true;
}

bool kontend_stack_samples_pending(const struct kontend_stack_samples *samples)
{
	return READ_ONCE(samples->head) != READ_ONCE(samples->tail);
}

void kontend_stack_sample_translate(struct kontend_stack_sample_record *record,
				    struct pid_namespace *ns)
{
	struct kontend_key key = { .waiter = { .tid = record->header.tid, .pid = record->pid } };

	rcu_read_lock();
	kontend_task_translate(&key, ns);
	rcu_read_unlock();
	record->header.tid = key.waiter.tid;
	record->pid = key.waiter.pid;
}

static int take_sample(struct kontend_stack_samples *samples, struct kontend_batch *batch,
		       struct pid_namespace *ns)
{
	struct slot *slot = &samples->slots[samples->tail % NR_SLOTS];
	int err;

	/* The slot's writer has interrupts off, and will be done soon. */
	smp_cond_load_acquire(&slot->ready, VAL);
	kontend_stack_sample_translate(&slot->sample.record, ns);
	err = kontend_batch_append(batch, &slot->sample, slot->sample.record.header.size);
	WRITE_ONCE(slot->ready, false);
	/* We are done with the slot; pairs with the acquire in kontend_stack_samples_add(). */
	smp_store_release(&samples->tail, samples->tail + 1);
	return err;
}

static u64 take_unsampled(struct kontend_stack_samples *samples)
{
	unsigned long before = samples->reported;
	unsigned int cpu;

	samples->reported = 0;
	for_each_possible_cpu(cpu)
		samples->reported += READ_ONCE(*per_cpu_ptr(samples->unsampled, cpu));
	return samples->reported - before;
}

/* The cursor counts the samples so far, so that a read ends however fast they come. */
int kontend_stack_samples_read(struct kontend_stack_samples *samples,
			       struct kontend_read_stack_samples *request, struct pid_namespace *ns)
{
	struct kontend_batch *batch = &request->batch;
	u32 count = kontend_batch_position(batch);
	int err = request->reserved ? -EINVAL : kontend_batch_start(batch);

	if (err)
		return err;
	if (mutex_lock_killable(&samples->mutex))
		return -EINTR;
	request->unsampled = 0;
	batch->cursor = 0;
	for (; !err && count < NR_SLOTS && kontend_stack_samples_pending(samples); count++) {
		if (!kontend_batch_has_room(batch, sizeof(struct kontend_stack_sample))) {
			kontend_batch_resume_at(batch, 0, count);
			break;
		}
		err = take_sample(samples, batch, ns);
	}
	if (!err && !batch->cursor)
		request->unsampled = take_unsampled(samples);
	mutex_unlock(&samples->mutex);
	return err;
}
