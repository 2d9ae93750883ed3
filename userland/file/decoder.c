// SPDX-License-Identifier: GPL-2.0-or-later
#include "file/decoder.h"

#include <errno.h>
#include <linux/kontend_annotation.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/references.h"
#include "capture/wrappers.h"
#include "file/wait_codec.h"
#include "layout/capture_file.h"
#include "util/alloc.h"

/*
 * The helpers note the first fault and give a harmless value, so that a record is
 * checked in one run of statements. Nothing is used while there is a fault.
 */
static void require(struct decoder *decoder, bool condition, const char *fault)
{
	if (!condition && !decoder->fault)
		decoder->fault = fault;
}

static unsigned int chain_length(const struct capture *capture, const struct capture_site *site)
{
	unsigned int length = 1;

	for (; site->holder_wait; site = capture_site(capture, site->holder_wait))
		length++;
	return length;
}

static id_visitor translate;

/* NOLINTBEGIN(misc-no-recursion): an entry refers only to earlier ones */

/* The dictionary's id for @entry, which this overwrites. */
static uint32_t resolve(struct decoder *decoder, enum capture_kind kind, struct stored_entry *entry)
{
	struct capture_site site;

	entry_visit_ids(kind, entry->words, entry->size, translate, decoder);
	if (decoder->fault)
		return 0;
	if (kind != CAPTURE_SITE)
		return capture_add_entry(decoder->capture, kind, entry->words, entry->size);
	memcpy(&site, entry->words, sizeof(site));
	require(decoder, chain_length(decoder->capture, &site) <= CAPTURE_MAX_CHAIN,
		"a chain of holders is too long");
	wrappers_skip(decoder->capture, &site);
	return decoder->fault ? 0 : capture_add_site(decoder->capture, &site);
}

static __attribute__((noinline)) uint32_t restore(struct decoder *decoder, enum capture_kind kind,
						  uint32_t file_id)
{
	struct stored_entry entry;
	uint32_t id;

	entry_store_get(&decoder->stores[kind], file_id, &entry);
	id = resolve(decoder, kind, &entry);
	entry_store_set_id(&decoder->stores[kind], file_id, id);
	return id;
}

static void translate(void *data, enum capture_kind kind, uint32_t *id)
{
	struct decoder *decoder = data;
	const struct entry_store *store = &decoder->stores[kind];
	bool known = *id > store->forgotten && *id <= store->count;

	require(decoder, known || !*id, "a record refers to a name that was never given");
	*id = known ? entry_store_id(store, *id) ?: restore(decoder, kind, *id) : 0;
}

/* NOLINTEND(misc-no-recursion) */

/* This is for the ids that sinks may keep for good. */
static void translate_and_pin(void *data, enum capture_kind kind, uint32_t *id)
{
	struct decoder *decoder = data;

	translate(decoder, kind, id);
	id_set_add(&decoder->capture->pinned, kind, *id);
}

static void check_cpu(struct decoder *decoder, uint32_t cpu)
{
	require(decoder, cpu < KONTEND_MAX_CPUS, "a CPU's number is out of range");
}

static void check_time(struct decoder *decoder, uint64_t ns)
{
	require(decoder, ns < FILE_MAX_TIME_NS, "a time is out of range");
}

static void limit(uint64_t *part, uint64_t whole)
{
	if (*part > whole)
		*part = whole;
}

/* A body may be longer than @size, from a later release, or as short as @min_size. */
static void get_body_from(struct decoder *decoder, const struct file_record *record, void *body,
			  size_t size, size_t min_size)
{
	size_t stored = record->size - sizeof(*record);

	require(decoder, stored >= min_size, "a record is too short for its type");
	memset(body, 0, size);
	if (stored >= min_size)
		memcpy(body, record + 1, MIN(stored, size));
}

static void get_body(struct decoder *decoder, const struct file_record *record, void *body,
		     size_t size)
{
	get_body_from(decoder, record, body, size, size);
}

static const void *get_list(struct decoder *decoder, const struct file_record *record,
			    size_t element_size, size_t max_count, size_t *count)
{
	struct file_list list;

	get_body(decoder, record, &list, sizeof(list));
	require(decoder, !(list.offset % 8) && list.offset + list.bytes <= record->size,
		"a list lies outside its record");
	require(decoder, !(list.bytes % element_size) && list.bytes / element_size <= max_count,
		"a list has an impossible length");
	*count = decoder->fault ? 0 : list.bytes / element_size;
	return (const char *)record + (decoder->fault ? 0 : list.offset);
}

static void add_entry(struct decoder *decoder, enum capture_kind kind, const void *entry,
		      size_t size)
{
	struct stored_entry copy;
	uint32_t id;

	copy.size = size;
	memcpy(copy.words, entry, size);
	id = resolve(decoder, kind, &copy);
	if (decoder->fault)
		return;
	if (kind == CAPTURE_NODE)
		id_set_add(&decoder->capture->pinned, kind, id);
	entry_store_add(&decoder->stores[kind], entry, size, id);
}

static void decode_string(struct decoder *decoder, const struct file_record *record)
{
	size_t length;
	const char *text = get_list(decoder, record, 1, FILE_MAX_STRING_BYTES, &length);

	add_entry(decoder, CAPTURE_STRING, text, strnlen(text, length));
}

static void decode_node(struct decoder *decoder, const struct file_record *record)
{
	struct capture_node node;

	if (decoder->node) {
		entry_store_add(&decoder->stores[CAPTURE_NODE], NULL, 0, decoder->node);
		return;
	}
	get_body_from(decoder, record, &node, sizeof(node), FILE_MIN_NODE_BYTES);
	node.is_worker = !!node.is_worker;
	require(decoder, node.nr_cpus <= KONTEND_MAX_CPUS, "a machine has too many CPUs");
	require(decoder, file_can_hold_wall_offset(node.wall_offset_ns),
		"a machine's clock is out of range");
	add_entry(decoder, CAPTURE_NODE, &node, sizeof(node));
}

static void decode_frame(struct decoder *decoder, const struct file_record *record)
{
	struct capture_frame frame;

	get_body_from(decoder, record, &frame, sizeof(frame), FILE_MIN_FRAME_BYTES);
	frame.user = !!frame.user;
	add_entry(decoder, CAPTURE_FRAME, &frame, sizeof(frame));
}

static void decode_stack(struct decoder *decoder, const struct file_record *record)
{
	uint32_t frames[FILE_MAX_STACK_FRAMES];
	size_t count;
	const void *list = get_list(decoder, record, sizeof(*frames), ARRAY_SIZE(frames), &count);

	memcpy(frames, list, count * sizeof(*frames));
	add_entry(decoder, CAPTURE_STACK, frames, count * sizeof(*frames));
}

static void decode_lock(struct decoder *decoder, const struct file_record *record)
{
	struct capture_lock lock;

	get_body_from(decoder, record, &lock, sizeof(lock), FILE_MIN_LOCK_BYTES);
	lock.reserved = 0;
	add_entry(decoder, CAPTURE_LOCK, &lock, sizeof(lock));
}

static void decode_task(struct decoder *decoder, const struct file_record *record)
{
	struct capture_task task;

	get_body_from(decoder, record, &task, sizeof(task), FILE_MIN_TASK_BYTES);
	add_entry(decoder, CAPTURE_TASK, &task, sizeof(task));
}

static void decode_site(struct decoder *decoder, const struct file_record *record)
{
	struct capture_site site = { 0 };

	get_body_from(decoder, record, &site, FILE_SITE_BYTES, FILE_MIN_SITE_BYTES);
	require(decoder, site.type < FILE_MAX_LOCK_TYPES, "a lock's type is out of range");
	require(decoder, site.context <= KONTEND_CONTEXT_NMI, "a wait's context is out of range");
	site.flags &= SITE_IS_SLEEP;
	add_entry(decoder, CAPTURE_SITE, &site, sizeof(site));
}

static void decode_entry(struct decoder *decoder, const struct file_record *record)
{
	static void (*const decoders[])(struct decoder *, const struct file_record *) = {
		[CAPTURE_STRING] = decode_string, [CAPTURE_NODE] = decode_node,
		[CAPTURE_FRAME] = decode_frame,	  [CAPTURE_STACK] = decode_stack,
		[CAPTURE_LOCK] = decode_lock,	  [CAPTURE_TASK] = decode_task,
		[CAPTURE_SITE] = decode_site,
	};
	enum capture_kind kind = record->type - FILE_ENTRY;

	decoders[kind](decoder, record);
	require(decoder, record->id == decoder->stores[kind].count, "names are out of sequence");
}

/* Nodes stay, and since they are pinned they never need the strings that go. */
static void decode_forget(struct decoder *decoder)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++) {
		if (kind != CAPTURE_NODE)
			entry_store_forget(&decoder->stores[kind]);
	}
}

static void check_place(struct decoder *decoder, bool in_period)
{
	require(decoder, decoder->in_period == in_period, "records are out of order");
}

/*
 * Each item of the stream takes the same steps: copy its body out of the record, check its
 * place, translate its ids, bound its values, and emit it unless there is a fault.
 */
static int decode_period(struct decoder *decoder, const struct file_record *record,
			 struct capture_sink *sink)
{
	struct capture_period period;

	get_body_from(decoder, record, &period, sizeof(period), FILE_MIN_PERIOD_BYTES);
	check_place(decoder, false);
	period_visit_ids(&period, translate_and_pin, decoder);
	check_time(decoder, period.end_ns);
	require(decoder, period.start_ns <= period.end_ns, "a period ends before it starts");
	limit(&period.dropped_spin_ns, period.dropped_wait_ns);
	period.threads.is_narrowed = !!period.threads.is_narrowed;
	decoder->in_period = true;
	return decoder->fault ? 0 : sink_period(sink, &period);
}

static const void *get_buckets(struct decoder *decoder, const struct file_record *record,
			       size_t bucket_size, uint32_t first, size_t *count)
{
	const void *buckets = get_list(decoder, record, bucket_size, KONTEND_NR_BUCKETS, count);

	require(decoder, first <= KONTEND_NR_BUCKETS - *count, "a histogram is out of range");
	return buckets;
}

static int decode_row(struct decoder *decoder, const struct file_record *record,
		      struct capture_sink *sink)
{
	uint64_t buckets[KONTEND_NR_BUCKETS];
	const uint32_t *counts;
	struct capture_row row;
	struct file_row body;
	size_t nr_buckets;

	get_body(decoder, record, &body, sizeof(body));
	row = (struct capture_row){
		.site = body.site,
		.cpu = body.cpu,
		.stats.count = body.count,
		.stats.failed = body.failed,
		.stats.wait_ns = body.wait_ns,
		.stats.spin_ns = body.spin_ns,
		.stats.min_ns = body.min_ns,
		.stats.max_ns = body.max_ns,
	};
	counts = get_buckets(decoder, record, sizeof(*counts), body.first_bucket, &nr_buckets);
	row.stats.histogram = histogram_from_u32(buckets, counts, body.first_bucket, nr_buckets);
	check_place(decoder, true);
	row_visit_ids(&row, translate, decoder);
	check_cpu(decoder, row.cpu);
	limit(&row.stats.spin_ns, row.stats.wait_ns);
	limit(&row.stats.min_ns, row.stats.max_ns);
	if (decoder->fault)
		return 0;
	if (record->type == FILE_ROW)
		return sink_row(sink, &row);
	limit(&row.stats.lower_bounds, row.stats.count);
	return sink_hold(sink, &(struct capture_hold){ row.site, row.stats });
}

static int decode_waiter(struct decoder *decoder, const struct file_record *record,
			 struct capture_sink *sink)
{
	struct capture_waiter waiter;

	get_body_from(decoder, record, &waiter, sizeof(waiter), FILE_MIN_WAITER_BYTES);
	check_place(decoder, true);
	waiter_visit_ids(&waiter, translate, decoder);
	check_cpu(decoder, waiter.cpu);
	check_time(decoder, waiter.time_ns);
	if (waiter.elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
		check_time(decoder, waiter.elapsed_ns);
	return decoder->fault ? 0 : sink_waiter(sink, &waiter);
}

static int decode_waits(struct decoder *decoder, const struct file_record *record,
			struct capture_sink *sink)
{
	struct wait_codec codec = { 0 };
	struct file_waits body;
	size_t size;
	const uint8_t *in = get_list(decoder, record, 1, SIZE_MAX, &size), *end = in + size;
	int error = 0;

	get_body(decoder, record, &body, sizeof(body));
	check_place(decoder, false);
	require(decoder, body.nr_fields >= WAIT_NR_FIELDS, "events lack fields");
	sink = sink_taking(sink, wait);
	if (decoder->fault || !sink)
		return 0;
	for (unsigned int i = 0; i < body.nr_events && !error; i++) {
		struct capture_wait wait;

		in = wait_decode(&codec, in, end, body.nr_fields, &wait);
		require(decoder, in, "events run past the end of their record");
		if (!in)
			break;
		wait_visit_ids(&wait, translate, decoder);
		check_cpu(decoder, wait.cpu);
		check_time(decoder, wait.time_ns | wait.wait_ns | wait.nested_ns);
		if (decoder->fault)
			break;
		error = sink->wait(sink, &wait);
	}
	return error;
}

static int decode_loss(struct decoder *decoder, const struct file_record *record,
		       struct capture_sink *sink)
{
	struct capture_loss loss;

	get_body_from(decoder, record, &loss, sizeof(loss), FILE_MIN_LOSS_BYTES);
	check_place(decoder, false);
	loss_visit_ids(&loss, translate, decoder);
	check_cpu(decoder, loss.cpu);
	check_time(decoder, loss.time_ns);
	return decoder->fault ? 0 : sink_loss(sink, &loss);
}

static int decode_annotation(struct decoder *decoder, const struct file_record *record,
			     struct capture_sink *sink)
{
	struct capture_annotation annotation;
	struct file_annotation body;
	size_t bytes;
	const char *text = get_list(decoder, record, 1, KONTEND_MAX_MESSAGE_BYTES, &bytes);

	get_body(decoder, record, &body, sizeof(body));
	annotation = (struct capture_annotation){
		.node = body.node,
		.task = body.task,
		.cpu = body.cpu,
		.name = body.name,
		.kind = body.kind,
		.flags = body.flags,
		.context = body.context,
		.level = body.level,
		.time_ns = body.time_ns,
		.seq = body.seq,
	};
	if (annotation.kind == ANNOTATION_MESSAGE) {
		annotation.message.text = text;
		annotation.message.bytes = bytes;
	} else if (annotation.kind == ANNOTATION_ENTRY) {
		annotation.entry.key = body.values[0];
		annotation.entry.data = body.values[1];
	} else if (annotation.kind == ANNOTATION_INTERVAL) {
		annotation.interval.start_ns = body.values[0];
		annotation.interval.end_ns = body.values[1];
		check_time(decoder, annotation.interval.end_ns);
		require(decoder, annotation.interval.start_ns <= annotation.interval.end_ns,
			"an interval ends before it starts");
	} else if (annotation.kind == ANNOTATION_COUNTER) {
		annotation.value = body.values[0];
	}
	check_place(decoder, false);
	annotation_visit_ids(&annotation,
			     annotation.kind == ANNOTATION_COUNTER ? translate_and_pin : translate,
			     decoder);
	id_set_add(&decoder->capture->pinned, CAPTURE_STRING, annotation.name);
	check_cpu(decoder, annotation.cpu);
	check_time(decoder, annotation.time_ns);
	require(decoder, annotation.context <= KONTEND_CONTEXT_NMI,
		"an event's context is out of range");
	return decoder->fault || annotation.kind >= NR_ANNOTATION_KINDS ?
		       0 :
		       sink_annotation(sink, &annotation);
}

static int decode_timer(struct decoder *decoder, const struct file_record *record,
			struct capture_sink *sink)
{
	struct capture_timer timer;
	struct file_timer body;
	const uint64_t *counts;
	size_t nr_buckets;

	get_body(decoder, record, &body, sizeof(body));
	timer = (struct capture_timer){
		.node = body.node,
		.task = body.task,
		.owner = body.owner,
		.name = body.name,
		.description = body.description,
		.stats.count = body.count,
		.stats.wait_ns = body.total_ns,
		.stats.min_ns = body.min_ns,
		.stats.max_ns = body.max_ns,
	};
	counts = get_buckets(decoder, record, sizeof(*counts), body.first_bucket, &nr_buckets);
	timer.stats.histogram =
		(struct histogram){ (uint64_t *)counts, body.first_bucket, nr_buckets };
	check_place(decoder, true);
	timer_visit_ids(&timer, translate_and_pin, decoder);
	limit(&timer.stats.min_ns, timer.stats.max_ns);
	return decoder->fault ? 0 : sink_timer(sink, &timer);
}

static int decode_counter(struct decoder *decoder, const struct file_record *record,
			  struct capture_sink *sink)
{
	struct capture_counter counter;

	get_body_from(decoder, record, &counter, sizeof(counter), FILE_MIN_COUNTER_BYTES);
	check_place(decoder, false);
	counter_visit_ids(&counter, translate_and_pin, decoder);
	if (counter.unit >= NR_UNITS)
		counter.unit = UNIT_COUNT;
	return decoder->fault || counter.scope >= NR_SCOPES ? 0 : sink_counter(sink, &counter);
}

static int decode_sample(struct decoder *decoder, const struct file_record *record,
			 struct capture_sink *sink)
{
	struct capture_sample sample;

	get_body_from(decoder, record, &sample, sizeof(sample), FILE_MIN_SAMPLE_BYTES);
	check_place(decoder, false);
	sample_visit_ids(&sample, translate_and_pin, decoder);
	check_time(decoder, sample.time_ns);
	return decoder->fault || sample.scope >= NR_SCOPES ? 0 : sink_sample(sink, &sample);
}

static int decode_record(struct decoder *decoder, const struct file_record *record,
			 struct capture_sink *sink)
{
	switch (record->type) {
	case FILE_ENTRY ... FILE_ENTRY + CAPTURE_NR_KINDS - 1:
		decode_entry(decoder, record);
		return 0;
	case FILE_PERIOD:
		return decode_period(decoder, record, sink);
	case FILE_ROW:
	case FILE_HOLD:
		return decode_row(decoder, record, sink);
	case FILE_WAITER:
		return decode_waiter(decoder, record, sink);
	case FILE_PERIOD_END:
		check_place(decoder, true);
		decoder->in_period = false;
		return decoder->fault ? 0 : sink_period_end(sink);
	case FILE_WAITS:
		return decode_waits(decoder, record, sink);
	case FILE_LOSS:
		return decode_loss(decoder, record, sink);
	case FILE_ANNOTATION:
		return decode_annotation(decoder, record, sink);
	case FILE_TIMER:
		return decode_timer(decoder, record, sink);
	case FILE_COUNTER:
		return decode_counter(decoder, record, sink);
	case FILE_SAMPLE:
		return decode_sample(decoder, record, sink);
	case FILE_FORGET:
		decode_forget(decoder);
		return 0;
	case FILE_END:
		decoder->ended = true;
		return 0;
	default:
		return 0;
	}
}

int decoder_run(struct decoder *decoder, const uint8_t *records, size_t size,
		struct capture_sink *sink)
{
	int error = 0;

	while (size && !error) {
		const struct file_record *record = (const void *)records;

		require(decoder,
			size >= sizeof(*record) && record->size && !(record->size % 8) &&
				record->size <= size,
			"a record has an impossible size");
		if (decoder->fault)
			break;
		error = decode_record(decoder, record, sink);
		decoder->at_period_end = record->type == FILE_PERIOD_END;
		records += record->size;
		size -= record->size;
	}
	return decoder->fault ? -EBADMSG : error;
}

void decoder_forget_ids(struct decoder *decoder)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++) {
		if (kind != CAPTURE_NODE)
			entry_store_forget_ids(&decoder->stores[kind]);
	}
}

void decoder_clear(struct decoder *decoder)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		entry_store_forget(&decoder->stores[kind]);
}
