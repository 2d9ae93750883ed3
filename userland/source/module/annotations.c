// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/annotations.h"

#include <stdlib.h>

#include "source/module/device.h"
#include "source/records.h"
#include "source/timer_log.h"
#include "names/names.h"
#include "util/alloc.h"

struct annotations {
	struct source_context *context;
	struct kontend *device;
	struct intern names; /* the module's id -> its text, allocated */
	uint32_t next_name; /* all below it have been read */
	struct timer_log timers;
	struct capture_sink *timer_sink;
};

struct annotations *annotations_new(struct source_context *context, struct kontend *device)
{
	struct annotations *annotations = xcalloc(1, sizeof(*annotations));

	annotations->context = context;
	annotations->device = device;
	annotations->names.value_size = sizeof(char *);
	return annotations;
}

void annotations_free(struct annotations *annotations)
{
	if (!annotations)
		return;
	for (uint32_t i = 0; i < annotations->names.count; i++)
		free(*(char **)intern_value(&annotations->names, i));
	intern_clear(&annotations->names);
	timer_log_clear(&annotations->timers);
	free(annotations);
}

static int take_name(const struct kontend_record *record, void *data)
{
	const struct kontend_name_record *name = (const void *)record;
	struct annotations *annotations = data;
	char **text;

	if (record->type != KONTEND_RECORD_NAME)
		return 0;
	text = intern_get(&annotations->names, &name->id, sizeof(name->id), NULL);
	*text = xasprintf("%.*s", name->text_bytes, (const char *)name + name->text_offset);
	annotations->next_name = name->id + 1;
	return 0;
}

/* The capture's string for the module's name @id. */
static uint32_t find_name(struct annotations *annotations, uint32_t id)
{
	char **text;

	if (!id)
		return 0;
	if (id >= annotations->next_name)
		device_explain(kontend_read_names(annotations->device, annotations->next_name,
						  take_name, annotations),
			       "read modules' names");
	text = intern_find(&annotations->names, &id, sizeof(id));
	return text ? capture_add_text(annotations->context->capture, *text) : 0;
}

int annotations_emit(struct annotations *annotations, const struct kontend_record *record,
		     struct capture_sink *sink)
{
	const struct kontend_annotation *annotation = (const void *)record;
	struct source_context *context = annotations->context;
	struct capture_annotation item;

	if (!sink_taking(sink, annotation) || !annotation_of_record(record, &item))
		return 0;
	item.node = context_node(context);
	item.flags |= ANNOTATION_FROM_KERNEL;
	item.name = find_name(annotations, annotation->name);
	if (record->tid)
		item.task = names_thread(context->names, record->tid, annotation->pid, NULL);
	return sink_annotation(sink, &item);
}

static int take_timer(const struct kontend_record *record, void *data)
{
	const struct kontend_timer_record *raw = (const void *)record;
	struct annotations *annotations = data;
	uint64_t buckets[KONTEND_NR_BUCKETS];
	struct capture_timer timer;

	if (record->type != KONTEND_RECORD_TIMER)
		return 0;
	timer = (struct capture_timer){
		.node = context_node(annotations->context),
		.stats.count = raw->count,
		.stats.wait_ns = raw->total_ns,
		.stats.min_ns = raw->min_ns,
		.stats.max_ns = raw->max_ns,
		.stats.histogram.counts = (void *)((const char *)raw + raw->buckets_offset),
		.stats.histogram.first = raw->first_bucket,
		.stats.histogram.nr = raw->nr_buckets,
	};
	if (!timer_log_update(&annotations->timers, raw->id, &timer, buckets) ||
	    !annotations->timer_sink)
		return 0;
	timer.owner = find_name(annotations, raw->owner);
	timer.name = find_name(annotations, raw->name);
	timer.description = find_name(annotations, raw->description);
	return sink_timer(annotations->timer_sink, &timer);
}

int annotations_emit_timers(struct annotations *annotations, struct capture_sink *sink)
{
	annotations->timer_sink = sink;
	return device_explain(kontend_read_timers(annotations->device, take_timer, annotations),
			      "read modules' timers");
}
