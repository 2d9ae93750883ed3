// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/lock_wait.h"

#include <stddef.h>
#include <sys/prctl.h>
#include <unwind.h>

#include "lib/trace/internal.h"
#include "lib/trace/memory.h"
#include "lib/trace/writer.h"

/* The library never has this many frames between the caller and the unwinder. */
#define MAX_OWN_FRAMES 8

struct walk {
	uint64_t *frames;
	unsigned int count;
	unsigned int skipped;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	struct walk *walk = data;
	int interrupted = 0;
	uint64_t address = _Unwind_GetIPInfo(context, &interrupted);

	if (!address)
		return _URC_END_OF_STACK;
	/* A last frame of 0 tells readers that the stack was cut. */
	if (walk->count == KONTEND_MAX_STACK_DEPTH) {
		walk->frames[walk->count - 1] = 0;
		return _URC_END_OF_STACK;
	}
	/* Readers subtract 1 from return addresses, so add 1 to where a signal interrupted. */
	if (walk->count)
		walk->frames[walk->count++] = address + !!interrupted;
	else if (address == walk->frames[0])
		walk->count = 1;
	else if (++walk->skipped > MAX_OWN_FRAMES)
		return _URC_END_OF_STACK;
	return _URC_NO_REASON;
}

void kontend_wait_begin(struct app_wait *wait, unsigned int type, const void *lock,
			const void *caller)
{
	struct walk walk = { .frames = wait->frames };

	wait->frames[0] = (uintptr_t)caller;
	_Unwind_Backtrace(visit, &walk);
	wait->record = (struct app_wait_record){
		.wait.header.type = KONTEND_RECORD_WAIT,
		.wait.key = { .lock = (uintptr_t)lock, .type = type },
		.wait.stack = { .offset = offsetof(struct app_wait, frames),
				.nr_user = walk.count ?: 1 },
	};
}

static void add_object(struct app_wait_record *record, uint64_t address)
{
	struct app_object *objects = (void *)((char *)record + record->objects_offset);

	for (unsigned int i = 0; i < record->nr_objects; i++) {
		if (address >= objects[i].start && address < objects[i].end)
			return;
	}
	if (record->nr_objects < APP_WAIT_MAX_OBJECTS &&
	    kontend_find_object(address, &objects[record->nr_objects]))
		record->nr_objects++;
}

void kontend_wait_describe(struct app_wait *wait)
{
	struct app_wait_record *record = &wait->record;
	struct kontend_key *key = &record->wait.key;
	unsigned int nr_frames = record->wait.stack.nr_user;

	key->waiter.tid = kontend_thread_id();
	key->waiter.pid = kontend_process_id();
	prctl(PR_GET_NAME, key->waiter.comm);

	record->objects_offset = record->wait.stack.offset + nr_frames * sizeof(*wait->frames);
	add_object(record, key->lock);
	for (unsigned int i = 0; i < nr_frames; i++)
		add_object(record, wait->frames[i] - 1);
	record->wait.header.size =
		record->objects_offset + record->nr_objects * sizeof(struct app_object);
}

void kontend_wait_write(struct app_wait *wait, uint64_t wait_ns, uint64_t spin_ns, int error)
{
	struct kontend_wait_record *record = &wait->record.wait;

	record->wait_ns = wait_ns;
	record->spin_ns = spin_ns < wait_ns ? spin_ns : wait_ns;
	record->result = -error;
	kontend_ring_write(&record->header);
}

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
