// SPDX-License-Identifier: LGPL-2.1-or-later
/* The wait that a thread is in, which readers cannot learn from its ring until that is over. */
#include "lib/trace/internal.h"
#include "lib/trace/memory.h"
#include "lib/trace/writer.h"

static struct app_open_wait *own_block(struct thread *thread)
{
	if (unlikely(!thread->open_wait)) {
		kontend_setup_lock();
		thread->open_wait = kontend_memory_add(APP_BLOCK_OPEN_WAIT, 0, APP_OPEN_WAIT_BYTES);
		if (thread->open_wait)
			kontend_memory_publish();
		kontend_setup_unlock();
	}
	return thread->open_wait;
}

void kontend_open_wait_show(const struct kontend_record *record, uint64_t start_ns)
{
	struct thread *thread = kontend_thread();
	struct app_open_wait *block = thread ? own_block(thread) : NULL;

	if (!block) {
		count_drop(measurements);
		return;
	}
	thread_hide_wait(thread);
	write_barrier(); /* pairs with the reader's, before it looks at seq again */
	write_header(block->record, record->type, record->size, thread->cpu_and_tid, 0, start_ns);
	kontend_copy_words(block->record + HEADER_WORDS, record + 1,
			   record->size - sizeof(*record));
	store_release(block->seq, ++thread->open_wait_seq);
}

void kontend_open_wait_hide(void)
{
	thread_hide_wait(kontend_this_thread);
}
