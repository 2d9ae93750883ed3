// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "file/decoder.h"
#include "file/encoder.h"
#include "util/alloc.h"

/* A block is closed once its records take this much. */
#define BLOCK_BYTES (30U << 10)
/* The only node of the source's dictionary, and of the span's. */
#define NODE 1

/* Records of a capture file. They carry the entries that they refer to, so they decode alone. */
struct records {
	uint8_t *bytes;
	size_t used;
	size_t capacity;
};

/* Encodes a stream into one struct records after another. */
struct packer {
	struct encoder encoder;
	struct history *history;
	struct records *records; /* NULL while there are none to add to */
};

/* A run of events and losses, which is given up as a whole. */
struct block {
	STAILQ_ENTRY(block) link;
	struct records records;
	uint64_t nr_events; /* with those that its losses count */
	bool is_note;
};

/* One period. */
struct slice {
	STAILQ_ENTRY(slice) link;
	STAILQ_HEAD(, block) blocks;
	struct records figures; /* samples, the period itself, and all that follows it */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t overwritten; /* events before its blocks */
	uint64_t refused; /* and after */
	uint64_t last_ns; /* the time of its last event */
};

struct history {
	struct capture_sink sink; /* what it does not take goes to @figures */
	struct capture *source;
	struct capture *span; /* the dictionary of history_prepare(), or NULL */
	struct packer events;
	struct packer figures;

	/* Every file needs all counters' descriptions, however long ago they came. */
	struct packer counters;
	struct records counter_records;
	struct intern known_counters;

	STAILQ_HEAD(, slice) slices; /* oldest first */
	struct slice *open; /* the last of them, which has not ended */
	size_t bytes;
	size_t max_bytes;
	bool pinned;
};

static struct history *history_of(struct capture_sink *sink)
{
	return container_of(sink, struct history, sink);
}

static int pack_record(struct encoder *encoder, const struct record_parts *parts)
{
	struct packer *packer = container_of(encoder, struct packer, encoder);
	struct records *records = packer->records;
	size_t bytes = kontend_record_bytes(parts), capacity = records->capacity;

	records->bytes = xgrow(records->bytes, &records->capacity, records->used + bytes, 1);
	packer->history->bytes += records->capacity - capacity;
	kontend_record_pack(records->bytes + records->used, parts);
	records->used += bytes;
	return 0;
}

static void init_packer(struct history *history, struct packer *packer)
{
	encoder_init(&packer->encoder, history->source, pack_record);
	packer->history = history;
}

/* Complete the packer's records and give back their spare room. Then go on with @next. */
static void switch_records(struct packer *packer, struct records *next)
{
	struct records *records = packer->records;

	encoder_restart(&packer->encoder);
	if (records && records->used) {
		packer->history->bytes -= records->capacity - records->used;
		records->bytes = xreallocarray(records->bytes, records->used, 1);
		records->capacity = records->used;
	}
	packer->records = next;
}

static void open_slice(struct history *history)
{
	history->open = xcalloc(1, sizeof(*history->open));
	history->bytes += sizeof(*history->open);
	STAILQ_INIT(&history->open->blocks);
	STAILQ_INSERT_TAIL(&history->slices, history->open, link);
	switch_records(&history->events, NULL);
	switch_records(&history->figures, &history->open->figures);
}

static void drop_first_block(struct history *history, struct slice *slice)
{
	struct block *block = STAILQ_FIRST(&slice->blocks);

	STAILQ_REMOVE_HEAD(&slice->blocks, link);
	slice->overwritten += block->nr_events;
	history->bytes -= sizeof(*block) + block->records.capacity;
	free(block->records.bytes);
	free(block);
}

static void drop_first_slice(struct history *history)
{
	struct slice *slice = STAILQ_FIRST(&history->slices);

	STAILQ_REMOVE_HEAD(&history->slices, link);
	while (!STAILQ_EMPTY(&slice->blocks))
		drop_first_block(history, slice);
	history->bytes -= sizeof(*slice) + slice->figures.capacity;
	free(slice->figures.bytes);
	free(slice);
}

static bool needs_room(const struct history *history)
{
	return !history->pinned && history->bytes > history->max_bytes / 2;
}

/* The newest block stays, since the next event may be the one that all this is kept for. */
static void make_room(struct history *history)
{
	struct slice *slice = STAILQ_FIRST(&history->slices);

	while (slice && needs_room(history)) {
		struct block *first = STAILQ_FIRST(&slice->blocks);

		if (first && (slice != history->open || STAILQ_NEXT(first, link)))
			drop_first_block(history, slice);
		else
			slice = STAILQ_NEXT(slice, link);
	}
	while (needs_room(history) && STAILQ_FIRST(&history->slices) != history->open)
		drop_first_slice(history);
}

/* The block that the events' packer fills. */
static struct block *block_with_room(struct history *history)
{
	struct records *records = history->events.records;
	struct block *block;

	if (records && records->used < BLOCK_BYTES)
		return container_of(records, struct block, records);
	switch_records(&history->events, NULL);
	make_room(history);
	block = xcalloc(1, sizeof(*block));
	history->bytes += sizeof(*block);
	STAILQ_INSERT_TAIL(&history->open->blocks, block, link);
	history->events.records = &block->records;
	return block;
}

/* The sink for an item that stands for @count events, or NULL if it is refused. */
static struct capture_sink *admit(struct capture_sink *sink, uint64_t time_ns, uint64_t count)
{
	struct history *history = history_of(sink);

	history->open->last_ns = time_ns;
	/* The last eighth is for the rows that are yet to come. */
	if (history->pinned && history->bytes > history->max_bytes / 8 * 7) {
		history->open->refused += count;
		return NULL;
	}
	block_with_room(history)->nr_events += count;
	return &history->events.encoder.sink;
}

static int take_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	return sink_wait(admit(sink, wait->time_ns, 1), wait);
}

static int take_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	return sink_annotation(admit(sink, annotation->time_ns, 1), annotation);
}

static int take_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	return sink_loss(admit(sink, loss->time_ns, loss->count), loss);
}

/* A source describes its counters again for each generation of its dictionary. */
static int take_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	struct history *history = history_of(sink);
	uint32_t nr_known = history->known_counters.count;
	char *key = xasprintf("%u %s %s", counter->scope,
			      capture_string(history->source, counter->name),
			      capture_string(history->source, counter->absent));

	intern_add(&history->known_counters, key, strlen(key));
	free(key);
	if (history->known_counters.count == nr_known)
		return 0;
	return sink_counter(&history->counters.encoder.sink, counter);
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	history_of(sink)->open->start_ns = period->start_ns;
	history_of(sink)->open->end_ns = period->end_ns;
	return sink_period(sink->next, period);
}

static int take_period_end(struct capture_sink *sink)
{
	int err = sink_period_end(sink->next);

	open_slice(history_of(sink));
	make_room(history_of(sink));
	return err;
}

struct history *history_new(struct capture *source, size_t max_bytes)
{
	struct history *history = xcalloc(1, sizeof(*history));

	history->sink = (struct capture_sink){
		.next = &history->figures.encoder.sink,
		.wait = take_wait,
		.loss = take_loss,
		.annotation = take_annotation,
		.counter = take_counter,
		.period = take_period,
		.period_end = take_period_end,
	};
	history->source = source;
	history->max_bytes = max_bytes;
	init_packer(history, &history->events);
	init_packer(history, &history->figures);
	init_packer(history, &history->counters);
	history->counters.records = &history->counter_records;
	STAILQ_INIT(&history->slices);
	open_slice(history);
	return history;
}

void history_free(struct history *history)
{
	while (!STAILQ_EMPTY(&history->slices))
		drop_first_slice(history);
	encoder_destroy(&history->events.encoder);
	encoder_destroy(&history->figures.encoder);
	encoder_destroy(&history->counters.encoder);
	free(history->counter_records.bytes);
	intern_clear(&history->known_counters);
	capture_free(history->span);
	free(history);
}

struct capture_sink *history_sink(struct history *history)
{
	return &history->sink;
}

/* A later file may cover the same time, but it is saved for a reason of its own. */
static void drop_notes(struct history *history)
{
	struct slice *slice;
	struct block *block;

	STAILQ_FOREACH(slice, &history->slices, link) {
		STAILQ_FOREACH(block, &slice->blocks, link) {
			if (block->is_note)
				block->records.used = 0;
		}
	}
}

void history_pin(struct history *history, bool pinned)
{
	if (!pinned)
		drop_notes(history);
	history->pinned = pinned;
	make_room(history);
}

bool history_is_full(const struct history *history)
{
	return history->bytes > history->max_bytes;
}

void history_add_note(struct history *history, uint64_t time_ns, const char *type, const char *text)
{
	const struct capture_annotation note = {
		.node = NODE,
		.name = capture_add_text(history->source, type),
		.kind = ANNOTATION_MESSAGE,
		.time_ns = MAX(time_ns, history->open->last_ns),
		.message = { text, strlen(text) },
	};

	switch_records(&history->events, NULL);
	block_with_room(history)->is_note = true;
	sink_annotation(&history->events.encoder.sink, &note);
	switch_records(&history->events, NULL);
}

int history_add_key_wait(struct history *history, const struct capture_wait *wait)
{
	if (history_is_full(history))
		return take_wait(&history->sink, wait);
	history->open->last_ns = wait->time_ns;
	block_with_room(history)->nr_events++;
	return sink_wait(&history->events.encoder.sink, wait);
}

void history_forget(struct history *history, uint64_t time_ns)
{
	while (STAILQ_FIRST(&history->slices) != history->open &&
	       STAILQ_FIRST(&history->slices)->end_ns <= time_ns)
		drop_first_slice(history);
}

struct history_span history_prepare(struct history *history)
{
	const struct slice *slice = STAILQ_FIRST(&history->slices);
	struct id_map map = { .from = history->source, .to = capture_new() };
	struct history_span span = { .capture = map.to };
	uint32_t node = NODE;

	capture_free(history->span);
	history->span = map.to;
	remap_id(&map, CAPTURE_NODE, &node);
	id_map_clear(&map);

	span.start_wall_ns = slice->start_ns + capture_node(span.capture, NODE)->wall_offset_ns;
	STAILQ_FOREACH(slice, &history->slices, link) {
		span.duration_ns += slice->end_ns - slice->start_ns;
		span.lost += slice->overwritten + slice->refused;
	}
	return span;
}

static int emit_records(const struct history *history, const struct records *records,
			struct capture_sink *sink)
{
	struct decoder decoder = { .capture = history->span, .node = NODE };
	int err = decoder_run(&decoder, records->bytes, records->used, sink);

	decoder_clear(&decoder);
	return err;
}

static int emit_loss(struct capture_sink *sink, uint64_t time_ns, uint64_t count, uint32_t reason)
{
	const struct capture_loss loss = {
		.node = NODE,
		.time_ns = time_ns,
		.count = count,
		.reason = reason,
	};

	return count ? sink_loss(sink, &loss) : 0;
}

static int emit_slice(const struct history *history, const struct slice *slice,
		      struct capture_sink *sink)
{
	int err = emit_loss(sink, slice->start_ns, slice->overwritten, KONTEND_LOSS_OVERWRITTEN);
	const struct block *block;

	for (block = STAILQ_FIRST(&slice->blocks); block && !err; block = STAILQ_NEXT(block, link))
		err = emit_records(history, &block->records, sink);
	if (!err)
		err = emit_loss(sink, slice->last_ns, slice->refused, KONTEND_LOSS_DROPPED);
	return err ?: emit_records(history, &slice->figures, sink);
}

int history_emit(const struct history *history, struct capture_sink *sink)
{
	const struct slice *slice = STAILQ_FIRST(&history->slices);
	int err = emit_records(history, &history->counter_records, sink);

	for (; slice != history->open && !err; slice = STAILQ_NEXT(slice, link))
		err = emit_slice(history, slice, sink);
	return err;
}
