// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/writer.h"

#include <kontend/trace.h>
#include <string.h>

#include "lib/trace/internal.h"
#include "lib/trace/memory.h"
#include "lib/trace/ring_room.h"

void kontend_copy_words(uint64_t *to, const void *from, size_t bytes)
{
	const char *next = from;
	uint64_t word;

	for (; bytes >= sizeof(word); bytes -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		store_relaxed(*to++, word);
	}
	if (!bytes)
		return;
	for (word = 0; bytes; bytes--)
		word = word << 8 | (unsigned char)next[bytes - 1];
	store_relaxed(*to, word);
}

bool kontend_write_record(unsigned int type, const uint64_t *words, size_t nr_words,
			  const void *text, size_t text_bytes)
{
	size_t size =
		(HEADER_WORDS + nr_words) * sizeof(*words) + round_up(text_bytes, sizeof(*words));
	struct thread *thread = kontend_thread();
	struct writer *writer = kontend_room_claim(thread, type, size);
	struct draft draft;
	uint64_t now_ns;

	if (!writer) {
		count_drop(events);
		return false;
	}
	now_ns = kontend_time_ns();
	draft = writer_begin(writer, type, size, thread->cpu_and_tid, now_ns);
	kontend_copy_words(draft.words + HEADER_WORDS, words, nr_words * sizeof(*words));
	kontend_copy_words(draft.words + HEADER_WORDS + nr_words, text, text_bytes);
	writer_commit(writer, draft, type);
	kontend_room_leave(writer);
	return true;
}

bool kontend_ring_prepare(void)
{
	struct writer *writer;

	if (!kontend_enabled(KONTEND_LEVEL_IMPORTANT))
		return false;
	writer = kontend_room_claim(kontend_thread(), KONTEND_RECORD_WAIT,
				    sizeof(struct kontend_record));
	if (!writer)
		return false;
	writer_release(writer);
	kontend_room_leave(writer);
	return true;
}

void kontend_ring_write(const struct kontend_record *record)
{
	kontend_write_record(record->type, NULL, 0, record + 1, record->size - sizeof(*record));
}
