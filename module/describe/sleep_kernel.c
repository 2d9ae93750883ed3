// SPDX-License-Identifier: GPL-2.0-only
#include "describe/sleep_kernel.h"

#include <linux/fdtable.h>
#include <linux/jbd2.h>
#include <linux/pagemap.h>
#include <linux/wait_bit.h>
#include <net/sock.h>

#include "describe/class.h"
#include "describe/holder.h"
#include "describe/sleep_stack.h"
#include "describe/task.h"

static void set_lock(struct kontend_sleep *sleep, unsigned int type, const void *lock)
{
	sleep->key = (struct kontend_key){ .type = type,
					   .lock = (unsigned long)lock,
					   .class_kind = KONTEND_CLASS_TYPE };
}

/* The object that holds such a lock tells more than its type. */
static void set_classed_lock(struct kontend_sleep *sleep, unsigned int type, const void *lock)
{
	set_lock(sleep, type, lock);
	if (lock)
		kontend_class_describe_remote(&sleep->key, sleep->task);
}

static void describe_socket(struct kontend_sleep *sleep)
{
	struct wait_queue_head *queue = kontend_sleep_stack_queue(sleep);

	set_lock(sleep, KONTEND_LOCK_SOCKET, queue ? container_of(queue, socket_lock_t, wq) : NULL);
}

/* The tracepoints time such a wait, unless it is older than they are. */
static void describe_percpu_queue(struct kontend_sleep *sleep)
{
	struct wait_queue_entry copy;
	struct wait_queue_head *queue;
	unsigned int type;

	if (sleep->task == current || !kontend_sleep_stack_entry(sleep, &copy))
		return;
	type = copy.flags & WQ_FLAG_CUSTOM ? KONTEND_LOCK_PERCPU_RWSEM_READ :
					     KONTEND_LOCK_PERCPU_RWSEM_WRITE;
	queue = kontend_sleep_stack_head(&copy);
	if (queue)
		set_classed_lock(sleep, type,
				 container_of(queue, struct percpu_rw_semaphore, waiters));
}

/* A folio is also locked while it is read, and has another bit while it is written. */
static void describe_folio(struct kontend_sleep *sleep, const struct wait_queue_entry *entry)
{
	struct wait_page_queue wait;
	unsigned long flags;

	if (kontend_peek(wait, container_of(entry, struct wait_page_queue, wait)) &&
	    wait.bit_nr == PG_locked && kontend_peek(flags, (unsigned long *)wait.folio) &&
	    (flags & BIT(PG_uptodate)))
		set_lock(sleep, KONTEND_LOCK_FOLIO, wait.folio);
}

/* Returns true for a wait on a bit that the thread does not mean to take. */
static bool describe_bit(struct kontend_sleep *sleep)
{
	struct wait_queue_entry copy;
	const struct wait_queue_entry *entry = kontend_sleep_stack_entry(sleep, &copy);
	struct wait_bit_key key;

	if (!entry)
		return false;
	if (copy.func != wake_bit_function) {
		if (kontend_sleep_place((unsigned long)copy.func + 1) == KONTEND_PLACE_FOLIO_WAKER)
			describe_folio(sleep, entry);
		return false;
	}
	if (!(copy.flags & WQ_FLAG_EXCLUSIVE))
		return true;
	if (kontend_peek(key, &container_of(entry, struct wait_bit_queue_entry, wq_entry)->key))
		set_classed_lock(sleep, KONTEND_LOCK_BIT, key.flags);
	return false;
}

static bool is_growing_files(const struct kontend_sleep *sleep)
{
	struct files_struct *files = READ_ONCE(sleep->task->files);
	u8 growing;

	if (!files)
		return false;
	if (sleep->task == current)
		return READ_ONCE(files->resize_in_progress);
	return kontend_peek(growing, (u8 *)&files->resize_in_progress) && growing;
}

/*
 * Set the key of a thread that called schedule() from @place, if it waits for a lock. Returns true
 * if only kontend_sleep_kernel_outer() can tell.
 */
bool kontend_sleep_kernel_describe(struct kontend_sleep *sleep, enum kontend_place place)
{
	switch (place) {
	case KONTEND_PLACE_SOCKET:
		describe_socket(sleep);
		return false;
	case KONTEND_PLACE_JOURNAL:
		set_lock(sleep, KONTEND_LOCK_JOURNAL, NULL);
		return false;
	case KONTEND_PLACE_VMA:
		set_lock(sleep, KONTEND_LOCK_VMA, NULL);
		return false;
	case KONTEND_PLACE_PERCPU_WRITER:
		set_classed_lock(sleep, KONTEND_LOCK_PERCPU_RWSEM_WRITE,
				 kontend_sleep_stack_percpu_rwsem(sleep));
		return false;
	case KONTEND_PLACE_PERCPU_QUEUE:
		describe_percpu_queue(sleep);
		return false;
	default:
		if (place == KONTEND_PLACE_BIT || sleep->task->in_iowait)
			return describe_bit(sleep);
		/* Other unwinders leave bit_wait() out of a sleeper's stack, with the scheduler. */
		if (!__is_defined(KONTEND_X86_UNWINDER) && sleep->task != current)
			describe_bit(sleep);
		return is_growing_files(sleep);
	}
}

/* The commit thread is writing out the buffer, and only an interrupt will end this wait. */
static void describe_journal_buffer(struct kontend_sleep *sleep)
{
	const handle_t *handle = READ_ONCE(sleep->task->journal_info);
	struct task_struct *committer;
	transaction_t *transaction;
	journal_t *journal;

	set_lock(sleep, KONTEND_LOCK_JOURNAL, NULL);
	if (!handle || !kontend_peek(transaction, &handle->h_transaction) ||
	    !kontend_peek(journal, &transaction->t_journal) ||
	    !kontend_peek(committer, &journal->j_task))
		return;
	rcu_read_lock();
	if (kontend_task_is_live(committer) && committer != sleep->task)
		kontend_holder_set(&sleep->key, committer, sleep->has_table);
	rcu_read_unlock();
}

/* Look for a lock in the @frames of the thread's stack, which start at the innermost. */
void kontend_sleep_kernel_outer(struct kontend_sleep *sleep, const u64 *frames,
				unsigned int nr_frames)
{
	unsigned int i;

	for (i = 0; i < nr_frames; i++) {
		enum kontend_place place = kontend_sleep_place(frames[i]);

		if (place == KONTEND_PLACE_FD_TABLE)
			set_lock(sleep, KONTEND_LOCK_FD_TABLE, READ_ONCE(sleep->task->files));
		else if (place == KONTEND_PLACE_JOURNAL_BUFFER)
			describe_journal_buffer(sleep);
	}
}

/* Does the percpu-rwsem at @address have readers? It may be 0, or gone. */
bool kontend_percpu_rwsem_has_readers(unsigned long address)
{
	const struct percpu_rw_semaphore *sem = (const void *)address;
	unsigned int cpu, count, readers = 0;
	unsigned long counts;

	if (!sem || !kontend_peek(counts, (unsigned long *)&sem->read_count))
		return false;
	for_each_possible_cpu(cpu) {
		if (!kontend_peek(count, per_cpu_ptr((unsigned int __percpu *)counts, cpu)))
			return false;
		readers += count;
	}
	return readers;
}
