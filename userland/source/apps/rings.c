// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/rings.h"

#include <stdlib.h>
#include <sys/param.h>

#include "source/apps/counter_values.h"
#include "source/apps/totals.h"
#include "source/records.h"
#include "names/app.h"
#include "util/alloc.h"
#include "util/units.h"

/* A month: sums of longer waits could overflow. */
#define MAX_WAIT_NS (NS_PER_SECOND * 86400 * 31)
#define MAX_NEWLY_DROPPED (1ULL << 32)
/* A few records in a small ring are no backlog, as that ring grows when it is full. */
#define MIN_BACKLOG_BYTES 4096

static void add_ring(struct app *app, const struct shm_block *block)
{
	const size_t skipped = offsetof(struct app_ring, header);
	struct app_ring_reader *reader = xcalloc(1, sizeof(*reader));

	reader->app = app;
	reader->offset = block->offset + skipped;
	if (kontend_ring_init_foreign(&reader->ring, app->index.base + reader->offset,
				      block->bytes - skipped)) {
		app_note_damage(app, 1, "a ring's header is damaged");
		free(reader);
		return;
	}
	app->rings = xgrow(app->rings, &app->rings_capacity, app->nr_rings + 1, sizeof(void *));
	app->rings[app->nr_rings++] = reader;
}

static void scan(struct app *app)
{
	uint64_t used_bytes = shm_index_used_bytes(&app->index);
	struct shm_map *mapping = &app->mapping;

	/* A file that was named to us is mapped whole. */
	if (app->pid && used_bytes > mapping->bytes && shm_map_grow(mapping, used_bytes)) {
		app->index.base = mapping->base;
		app->index.bytes = mapping->bytes;
		for (size_t i = 0; i < app->nr_rings; i++)
			kontend_ring_move(&app->rings[i]->ring,
					  mapping->base + app->rings[i]->offset);
	}
	shm_index_scan(&app->index, used_bytes);
}

void app_update(struct app *app, size_t room)
{
	const struct shm_blocks *blocks = &app->index.rings;

	scan(app);
	for (; app->nr_ring_blocks < blocks->count && room; room--)
		add_ring(app, &blocks->items[app->nr_ring_blocks++]);
	if (app->nr_ring_blocks < blocks->count)
		app_note_damage(app, 0, "there are more rings than can be followed at once");
}

void app_skip_history(struct app *app)
{
	for (size_t i = 0; i < app->nr_rings; i++)
		kontend_ring_skip(&app->rings[i]->ring);
	app->ringless = load_relaxed(shm_index_shared(&app->index)->drops.events);
	totals_skip_history(app);
}

/* @err is from setting the ring's front. Give up what the ring holds unless that is sound. */
static void check_front(struct app_ring_reader *reader, int err)
{
	const struct kontend_record *front = reader->ring.front;
	struct app *app = reader->app;

	if (app->mapping.cut)
		reader->ring.front = NULL;
	else if (err || (front && (front->time < app->earliest_ns || front->time > app->latest_ns)))
		app_note_damage(app, kontend_ring_skip(&reader->ring), "a ring is damaged");
}

void app_begin_sweep(struct app *app)
{
	app->backlogged = false;
	for (size_t i = 0; i < app->nr_rings; i++) {
		struct ring *ring = &app->rings[i]->ring;

		/* Threads are renamed, and captures replaced. */
		app->rings[i]->task = 0;
		check_front(app->rings[i], kontend_ring_begin_sweep(ring));
		if (ring->front && ring->limit - ring->cursor.position >=
					   MAX(ring->data_bytes / 16, MIN_BACKLOG_BYTES))
			app->backlogged = true;
	}
	/* The records below the heads may have their names in blocks that are newer still. */
	scan(app);
}

static uint32_t task_of(struct app_ring_reader *reader, const struct kontend_record *record)
{
	if (!reader->task || reader->tid != record->tid) {
		reader->tid = record->tid;
		reader->task = app_task(reader->app, record->tid);
	}
	return reader->task;
}

static int emit_loss(struct app *app, struct capture_loss *loss, struct capture_sink *sink)
{
	if (!loss->count)
		return 0;
	app->has_lost = true;
	loss->node = context_node(app->context);
	loss->task = loss->task ?: app_task(app, app->index.header.pid);
	return sink_loss(sink, loss);
}

/* It is put down to the thread that wrote the ring's next record. */
static int emit_gap(struct app_ring_reader *reader, struct capture_sink *sink)
{
	struct capture_loss loss = loss_of_record(&reader->ring.gap, 0);

	loss.task = task_of(reader, reader->ring.copy);
	return emit_loss(reader->app, &loss, sink);
}

static int refuse_record(struct app *app)
{
	app_note_damage(app, 1, "a record is damaged");
	return 0;
}

static int emit_wait(struct app *app, const struct kontend_record *record,
		     struct capture_sink *sink)
{
	const struct kontend_wait_record *wait = (const void *)record;
	uint32_t site = names_app_site(app->names, record);
	struct capture_wait event;

	if (!site || wait->wait_ns > MAX_WAIT_NS || wait->nested_ns > MAX_WAIT_NS ||
	    wait->spin_ns > wait->wait_ns)
		return refuse_record(app);
	totals_count_wait(app, wait);
	event = wait_of_record(wait, site);
	return event.wait_ns < app->context->request.filter.min_wait_ns ? 0 :
									  sink_wait(sink, &event);
}

static int emit_annotation(struct app_ring_reader *reader, const struct kontend_record *record,
			   struct capture_sink *sink)
{
	const struct kontend_annotation *annotation = (const void *)record;
	struct app *app = reader->app;
	struct capture_annotation item;

	if (!annotation_of_record(record, &item))
		return refuse_record(app);
	item.node = context_node(app->context);
	item.task = task_of(reader, record);
	item.name = app_name(app, annotation->name);
	if (item.kind == ANNOTATION_COUNTER)
		counter_values_note(app, annotation->name, item.value);
	return sink_annotation(sink, &item);
}

static int emit_record(struct app_ring_reader *reader, const struct kontend_record *record,
		       struct capture_sink *sink)
{
	bool is_annotation = record_is_annotation(record);
	struct app *app = reader->app;

	if (record == &reader->ring.gap.header)
		return emit_gap(reader, sink);
	if (!record->tid || record->cpu >= KONTEND_MAX_CPUS ||
	    record->context != KONTEND_CONTEXT_TASK)
		return refuse_record(app);
	if (is_annotation ? !context_wants(app->context, WANT_ANNOTATIONS) :
			    record->type != KONTEND_RECORD_WAIT)
		return 0;
	if (!app_may_name(app)) {
		app->dropped++;
		return 0;
	}
	return is_annotation ? emit_annotation(reader, record, sink) : emit_wait(app, record, sink);
}

int app_emit_front(struct app_ring_reader *reader, struct capture_sink *sink)
{
	int err = emit_record(reader, reader->ring.front, sink);

	kontend_ring_consume(&reader->ring);
	check_front(reader, kontend_ring_refill(&reader->ring));
	return err;
}

static void count_unwritten(struct app *app)
{
	uint64_t ringless = load_relaxed(shm_index_shared(&app->index)->drops.events);

	if (ringless - app->ringless >= MAX_NEWLY_DROPPED)
		app_note_damage(app, 0, "its header is damaged");
	else
		app->dropped += ringless - app->ringless;
	app->ringless = ringless;

	for (size_t i = 0; app->ended && i < app->nr_rings; i++) {
		struct ring *ring = &app->rings[i]->ring;
		uint64_t unwritten = ring->front ? 0 : kontend_ring_skip(ring);

		/* A thread that was killed as it wrote leaves one event counted, and no record. */
		if (unwritten > 1)
			app_note_damage(app, unwritten, "a ring is damaged");
		else
			app->dropped += unwritten;
	}
}

static void report_fault(struct app *app)
{
	if (app->damaged || !app->fault_reported)
		app->context->open.period.blind |= CAPTURE_BLIND_APPLICATION;
	if (app->fault_reported)
		return;
	app->fault_reported = true;
	/* How much is missing may be past telling. */
	app->damaged = MAX(app->damaged, 1);
	app_explain(app, "has lost events", app->index.fault,
		    "look for stray writes in the program, and leave its ring file alone");
}

int app_end_sweep(struct app *app, uint64_t time_ns, struct capture_sink *sink)
{
	struct capture_loss dropped = { .time_ns = time_ns, .reason = KONTEND_LOSS_DROPPED };
	struct capture_loss damaged = { .time_ns = time_ns, .reason = CAPTURE_LOSS_DAMAGED };

	count_unwritten(app);
	if (app->mapping.cut)
		app->index.fault = "it is cut short";
	if (app->index.fault)
		report_fault(app);
	dropped.count = app->dropped;
	damaged.count = app->damaged;
	app->dropped = 0;
	app->damaged = 0;
	return emit_loss(app, &dropped, sink) ?: emit_loss(app, &damaged, sink);
}
