// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "stages/item_buffer.h"
#include "util/alloc.h"
#include "util/intern.h"

/* A block is closed once this full, so that the longest message still fits in 64 KiB. */
#define BLOCK_BYTES (59U << 10)
/* Dictionaries only grow, so one is rebuilt when it has doubled and gained this much more. */
#define SLACK_ENTRIES 10000
/* The only node of each dictionary. */
#define NODE 1

/* A run of events, marks and losses: what is given up at a time. */
struct block {
	STAILQ_ENTRY(block) link;
	struct parcel parcel;
	uint64_t nr_events; /* with those that its losses count */
};

/* One period. */
struct slice {
	STAILQ_ENTRY(slice) link;
	STAILQ_HEAD(, block) blocks;
	struct parcel figures; /* samples, the period itself, and all that follows it */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t overwritten; /* events before its blocks */
	uint64_t refused; /* and after */
	uint64_t last_ns; /* the time of its last event */
};

struct history {
	struct capture_sink sink;
	struct capture *capture;
	struct id_map intake; /* from the source to @capture */
	struct intern counters; /* the set of struct capture_counter, which every file needs */
	uint32_t max_entries;

	STAILQ_HEAD(, slice) slices; /* oldest first */
	struct slice *open; /* the last of them, which has not ended */
	struct block *open_block; /* its last block, if that has room */
	size_t bytes;
	size_t max_bytes;
	bool pinned;
};

static struct history *history_of(struct capture_sink *sink)
{
	return container_of(sink, struct history, sink);
}

static void open_slice(struct history *history)
{
	history->open = xcalloc(1, sizeof(*history->open));
	history->open_block = NULL;
	history->bytes += sizeof(*history->open);
	STAILQ_INIT(&history->open->blocks);
	STAILQ_INSERT_TAIL(&history->slices, history->open, link);
}

static void drop_first_block(struct history *history, struct slice *slice)
{
	struct block *block = STAILQ_FIRST(&slice->blocks);

	STAILQ_REMOVE_HEAD(&slice->blocks, link);
	if (block == history->open_block)
		history->open_block = NULL;
	slice->overwritten += block->nr_events;
	history->bytes -= sizeof(*block) + block->parcel.capacity;
	free(block->parcel.bytes);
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

static bool is_crowded(const struct history *history)
{
	return !history->pinned && history->bytes > history->max_bytes / 2;
}

/* The newest block stays, since the next event may be the one that all this is kept for. */
static void make_room(struct history *history)
{
	struct slice *slice = STAILQ_FIRST(&history->slices);

	while (slice && is_crowded(history)) {
		struct block *first = STAILQ_FIRST(&slice->blocks);

		if (first && (slice != history->open || STAILQ_NEXT(first, link)))
			drop_first_block(history, slice);
		else
			slice = STAILQ_NEXT(slice, link);
	}
	while (is_crowded(history) && STAILQ_FIRST(&history->slices) != history->open)
		drop_first_slice(history);
}

static void pack(struct history *history, struct parcel *parcel, enum item_kind kind,
		 const void *item, struct id_map *transplant)
{
	history->bytes -= parcel->capacity;
	parcel_add(parcel, kind, item, transplant);
	history->bytes += parcel->capacity;
}

static struct block *block_with_room(struct history *history)
{
	if (history->open_block && history->open_block->parcel.used < BLOCK_BYTES)
		return history->open_block;
	make_room(history);
	history->open_block = xcalloc(1, sizeof(*history->open_block));
	history->bytes += sizeof(*history->open_block);
	STAILQ_INSERT_TAIL(&history->open->blocks, history->open_block, link);
	return history->open_block;
}

/* @item stands for @count events. */
static int keep_event(struct history *history, enum item_kind kind, const void *item,
		      uint64_t time_ns, uint64_t count)
{
	struct block *block;

	history->open->last_ns = time_ns;
	/* The last eighth is for the rows that are yet to come. */
	if (history->pinned && history->bytes > history->max_bytes / 8 * 7) {
		history->open->refused += count;
		return 0;
	}
	block = block_with_room(history);
	block->nr_events += count;
	pack(history, &block->parcel, kind, item, &history->intake);
	return 0;
}

static int keep_figure(struct capture_sink *sink, enum item_kind kind, const void *item)
{
	struct history *history = history_of(sink);

	pack(history, &history->open->figures, kind, item, &history->intake);
	return 0;
}

static int take_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	return keep_event(history_of(sink), ITEM_WAIT, wait, wait->time_ns, 1);
}

static int take_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	return keep_event(history_of(sink), ITEM_ANNOTATION, annotation, annotation->time_ns, 1);
}

static int take_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	return keep_event(history_of(sink), ITEM_LOSS, loss, loss->time_ns, loss->count);
}

static void keep_counter(struct history *history, const struct capture_counter *counter,
			 struct id_map *transplant)
{
	struct capture_counter copy = *counter;

	remap_id(transplant, CAPTURE_NODE, &copy.node);
	remap_id(transplant, CAPTURE_STRING, &copy.name);
	remap_id(transplant, CAPTURE_STRING, &copy.absent);
	intern_add(&history->counters, &copy, sizeof(copy));
}

static int take_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	keep_counter(history_of(sink), counter, &history_of(sink)->intake);
	return 0;
}

static int take_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	return keep_figure(sink, ITEM_SAMPLE, sample);
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	history_of(sink)->open->start_ns = period->start_ns;
	history_of(sink)->open->end_ns = period->end_ns;
	return keep_figure(sink, ITEM_PERIOD, period);
}

static int take_row(struct capture_sink *sink, const struct capture_row *row)
{
	return keep_figure(sink, ITEM_ROW, row);
}

static int take_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	return keep_figure(sink, ITEM_TIMER, timer);
}

static int take_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	return keep_figure(sink, ITEM_WAITER, waiter);
}

static uint32_t count_entries(const struct history *history)
{
	uint32_t count = 0;

	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		count += capture_count(history->capture, kind);
	return count;
}

/* Move to a new dictionary, with only what is still in use, and the source's node. */
static void rebuild(struct history *history, const struct capture *source)
{
	struct intern counters = history->counters;
	struct capture *old = history->capture;
	struct id_map move = { .from = old, .to = capture_new(), .node = NODE };
	struct slice *slice;
	struct block *block;

	history->capture = move.to;
	id_map_clear(&history->intake);
	history->intake = (struct id_map){ .from = source, .to = history->capture };
	remap_id(&history->intake, CAPTURE_NODE, &(uint32_t){ NODE });
	history->intake.node = NODE;

	STAILQ_FOREACH(slice, &history->slices, link) {
		parcel_transplant(&slice->figures, &move);
		STAILQ_FOREACH(block, &slice->blocks, link)
			parcel_transplant(&block->parcel, &move);
	}
	history->counters = (struct intern){ 0 };
	for (uint32_t i = 0; i < counters.count; i++)
		keep_counter(history, intern_key(&counters, i, NULL), &move);
	history->max_entries = 2 * count_entries(history) + SLACK_ENTRIES;
	intern_clear(&counters);
	id_map_clear(&move);
	capture_free(old);
}

static int end_period(struct capture_sink *sink)
{
	struct history *history = history_of(sink);

	open_slice(history);
	make_room(history);
	if (count_entries(history) > history->max_entries)
		rebuild(history, history->intake.from);
	return 0;
}

struct history *history_new(const struct capture *source, size_t max_bytes)
{
	struct history *history = xcalloc(1, sizeof(*history));

	history->sink = (struct capture_sink){
		.wait = take_event,
		.loss = take_loss,
		.annotation = take_annotation,
		.counter = take_counter,
		.sample = take_sample,
		.period = take_period,
		.row = take_row,
		.timer = take_timer,
		.waiter = take_waiter,
		.period_end = end_period,
	};
	history->capture = capture_new();
	history->max_bytes = max_bytes;
	STAILQ_INIT(&history->slices);
	open_slice(history);
	rebuild(history, source);
	return history;
}

void history_free(struct history *history)
{
	while (!STAILQ_EMPTY(&history->slices))
		drop_first_slice(history);
	intern_clear(&history->counters);
	id_map_clear(&history->intake);
	capture_free(history->capture);
	free(history);
}

struct capture_sink *history_sink(struct history *history)
{
	return &history->sink;
}

void history_set_source(struct history *history, const struct capture *source)
{
	rebuild(history, source);
}

void history_pin(struct history *history, bool pinned)
{
	history->pinned = pinned;
	make_room(history);
}

bool history_is_full(const struct history *history)
{
	return history->bytes > history->max_bytes;
}

void history_add_note(struct history *history, uint64_t time_ns, const char *type, const char *text)
{
	struct id_map as_it_is = { .from = history->capture, .to = history->capture };
	const struct capture_annotation note = {
		.node = NODE,
		.name = capture_add_text(history->capture, type),
		.kind = ANNOTATION_MESSAGE,
		.time_ns = MAX(time_ns, history->open->last_ns),
		.message = { text, strlen(text) },
	};

	pack(history, &block_with_room(history)->parcel, ITEM_ANNOTATION, &note, &as_it_is);
	id_map_clear(&as_it_is);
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
	struct history_span span = { 0 };

	rebuild(history, history->intake.from);
	span.capture = history->capture;
	span.start_wall_ns = slice->start_ns + capture_node(span.capture, NODE)->wall_offset_ns;
	STAILQ_FOREACH(slice, &history->slices, link) {
		span.duration_ns += slice->end_ns - slice->start_ns;
		span.lost += slice->overwritten + slice->refused;
	}
	return span;
}

static int pass_loss(struct capture_sink *sink, uint64_t time_ns, uint64_t count, uint32_t reason)
{
	const struct capture_loss loss = {
		.node = NODE,
		.time_ns = time_ns,
		.count = count,
		.reason = reason,
	};

	return count ? sink_loss(sink, &loss) : 0;
}

static int pass_slice(const struct slice *slice, struct capture_sink *sink)
{
	int err = pass_loss(sink, slice->start_ns, slice->overwritten, KONTEND_LOSS_OVERWRITTEN);
	const struct block *block;

	STAILQ_FOREACH(block, &slice->blocks, link)
		err = err ?: parcel_emit(&block->parcel, sink);
	err = err ?: pass_loss(sink, slice->last_ns, slice->refused, KONTEND_LOSS_DROPPED);
	err = err ?: parcel_emit(&slice->figures, sink);
	return err ?: sink_period_end(sink);
}

int history_emit(const struct history *history, struct capture_sink *sink)
{
	const struct slice *slice = STAILQ_FIRST(&history->slices);
	int err = 0;

	for (uint32_t i = 0; i < history->counters.count && !err; i++)
		err = sink_counter(sink, intern_key(&history->counters, i, NULL));
	for (; slice != history->open && !err; slice = STAILQ_NEXT(slice, link))
		err = pass_slice(slice, sink);
	return err;
}
