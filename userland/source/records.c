// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/records.h"

#include <sys/param.h>

struct capture_wait wait_of_record(const struct kontend_wait_record *wait, uint32_t site)
{
	return (struct capture_wait){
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

static bool read_message(const struct kontend_message_record *record,
			 struct capture_annotation *annotation)
{
	size_t size = record->annotation.header.size;

	if (size < sizeof(*record) || record->text_bytes > KONTEND_MAX_MESSAGE_BYTES ||
	    (size_t)record->text_offset + record->text_bytes > size)
		return false;
	annotation->kind = ANNOTATION_MESSAGE;
	annotation->flags = record->flags & KONTEND_MESSAGE_TRUNCATED ? ANNOTATION_TRUNCATED : 0;
	annotation->message.text = (const char *)record + record->text_offset;
	annotation->message.bytes = record->text_bytes;
	return true;
}

static bool read_entry(const struct kontend_entry_record *record,
		       struct capture_annotation *annotation)
{
	if (record->annotation.header.size < sizeof(*record))
		return false;
	annotation->kind = ANNOTATION_ENTRY;
	annotation->entry.key = record->key;
	annotation->entry.data = record->data;
	return true;
}

static bool read_interval(const struct kontend_interval_record *record,
			  struct capture_annotation *annotation)
{
	if (record->annotation.header.size < sizeof(*record) ||
	    record->level > KONTEND_LEVEL_IMPORTANT || record->end_ns >= MAX_TIME_NS)
		return false;
	annotation->kind = ANNOTATION_INTERVAL;
	annotation->level = record->level;
	annotation->interval.end_ns = record->end_ns ?: annotation->time_ns;
	annotation->interval.start_ns =
		annotation->interval.end_ns - MIN(record->length_ns, annotation->interval.end_ns);
	return true;
}

static bool read_counter(const struct kontend_counter_record *record,
			 struct capture_annotation *annotation)
{
	if (record->annotation.header.size < sizeof(*record))
		return false;
	annotation->kind = ANNOTATION_COUNTER;
	annotation->value = record->value;
	return true;
}

bool annotation_of_record(const struct kontend_record *record,
			  struct capture_annotation *annotation)
{
	*annotation = (struct capture_annotation){
		.cpu = record->cpu,
		.context = record->context,
		.time_ns = record->time,
		.seq = record->seq,
	};
	switch (record->type) {
	case KONTEND_RECORD_MESSAGE:
		return read_message((const void *)record, annotation);
	case KONTEND_RECORD_ENTRY:
		return read_entry((const void *)record, annotation);
	case KONTEND_RECORD_INTERVAL:
		return read_interval((const void *)record, annotation);
	case KONTEND_RECORD_COUNTER:
		return read_counter((const void *)record, annotation);
	default:
		annotation->kind = record->type == KONTEND_RECORD_CALL ? ANNOTATION_CALL :
									 ANNOTATION_RETURN;
		return record->size >= sizeof(struct kontend_annotation);
	}
}

uint64_t record_waited_ns(const struct kontend_record *record)
{
	if (record->type == KONTEND_RECORD_WAIT)
		return ((const struct kontend_wait_record *)record)->wait_ns;
	if (record->type == KONTEND_RECORD_WAITER)
		return ((const struct kontend_waiter_record *)record)->elapsed_ns;
	return 0;
}
