// SPDX-License-Identifier: GPL-2.0-or-later
#include "live/records.h"

#include <sys/param.h>

struct capture_event event_of_record(const struct kontend_wait_record *wait, uint32_t site)
{
	return (struct capture_event){
		.site = site,
		.cpu = wait->header.cpu,
		.time_ns = wait->header.time,
		.seq = wait->header.seq,
		.wait_ns = wait->wait_ns,
		.spin_ns = wait->spin_ns,
		.nested_ns = wait->nested_ns,
		.result = wait->result,
	};
}

struct capture_loss loss_of_record(const struct kontend_loss_record *record, uint32_t node)
{
	return (struct capture_loss){
		.node = node,
		.cpu = record->header.cpu,
		.time_ns = record->header.time,
		.count = record->count,
		.reason = record->reason,
	};
}

bool record_is_annotation(const struct kontend_record *record)
{
	return record->type >= KONTEND_RECORD_MESSAGE && record->type <= KONTEND_RECORD_COUNTER;
}

static bool read_message(const struct kontend_message_record *record, struct capture_mark *mark)
{
	size_t size = record->annotation.header.size;

	if (size < sizeof(*record) || record->text_bytes > KONTEND_MAX_MESSAGE_BYTES ||
	    (size_t)record->text_offset + record->text_bytes > size)
		return false;
	mark->kind = MARK_MESSAGE;
	mark->flags = record->flags & KONTEND_MESSAGE_TRUNCATED ? MARK_TRUNCATED : 0;
	mark->message.text = (const char *)record + record->text_offset;
	mark->message.bytes = record->text_bytes;
	return true;
}

static bool read_entry(const struct kontend_entry_record *record, struct capture_mark *mark)
{
	if (record->annotation.header.size < sizeof(*record))
		return false;
	mark->kind = MARK_ENTRY;
	mark->entry.key = record->key;
	mark->entry.data = record->data;
	return true;
}

static bool read_interval(const struct kontend_interval_record *record, struct capture_mark *mark)
{
	if (record->annotation.header.size < sizeof(*record) ||
	    record->level > KONTEND_LEVEL_IMPORTANT || record->end_ns >= MAX_TIME_NS)
		return false;
	mark->kind = MARK_INTERVAL;
	mark->level = record->level;
	mark->interval.end_ns = record->end_ns ?: mark->time_ns;
	mark->interval.start_ns =
		mark->interval.end_ns - MIN(record->length_ns, mark->interval.end_ns);
	return true;
}

static bool read_counter(const struct kontend_counter_record *record, struct capture_mark *mark)
{
	if (record->annotation.header.size < sizeof(*record))
		return false;
	mark->kind = MARK_COUNTER;
	mark->value = record->value;
	return true;
}

bool mark_of_record(const struct kontend_record *record, struct capture_mark *mark)
{
	*mark = (struct capture_mark){
		.cpu = record->cpu,
		.context = record->context,
		.time_ns = record->time,
		.seq = record->seq,
	};
	switch (record->type) {
	case KONTEND_RECORD_MESSAGE:
		return read_message((const void *)record, mark);
	case KONTEND_RECORD_ENTRY:
		return read_entry((const void *)record, mark);
	case KONTEND_RECORD_INTERVAL:
		return read_interval((const void *)record, mark);
	case KONTEND_RECORD_COUNTER:
		return read_counter((const void *)record, mark);
	default:
		mark->kind = record->type == KONTEND_RECORD_CALL ? MARK_CALL : MARK_RETURN;
		return record->size >= sizeof(struct kontend_annotation);
	}
}
