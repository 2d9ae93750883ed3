// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/item_buffer.h"

#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

union item {
	struct capture_wait wait;
	struct capture_loss loss;
	struct capture_annotation annotation;
	struct capture_period period;
	struct capture_row row;
	struct capture_timer timer;
	struct capture_waiter waiter;
	struct capture_sample sample;
};

/* The item follows, and then its text or buckets. */
struct label {
	uint32_t kind;
	uint32_t size; /* of all three, a multiple of 8 */
};

static const size_t item_sizes[] = {
	[ITEM_WAIT] = sizeof(struct capture_wait),
	[ITEM_LOSS] = sizeof(struct capture_loss),
	[ITEM_ANNOTATION] = sizeof(struct capture_annotation),
	[ITEM_PERIOD] = sizeof(struct capture_period),
	[ITEM_ROW] = sizeof(struct capture_row),
	[ITEM_TIMER] = sizeof(struct capture_timer),
	[ITEM_WAITER] = sizeof(struct capture_waiter),
	[ITEM_SAMPLE] = sizeof(struct capture_sample),
};

#define MOVE(type, field, kind) \
	remap_id(transplant, CAPTURE_##kind, &((struct capture_##type *)item)->field)

static void item_transplant(enum item_kind kind, void *item, struct id_map *transplant)
{
	switch (kind) {
	case ITEM_WAIT:
		MOVE(wait, site, SITE);
		break;
	case ITEM_LOSS:
		MOVE(loss, node, NODE);
		MOVE(loss, task, TASK);
		break;
	case ITEM_ANNOTATION:
		MOVE(annotation, node, NODE);
		MOVE(annotation, task, TASK);
		MOVE(annotation, name, STRING);
		break;
	case ITEM_PERIOD:
		MOVE(period, node, NODE);
		break;
	case ITEM_ROW:
		MOVE(row, site, SITE);
		break;
	case ITEM_TIMER:
		MOVE(timer, node, NODE);
		MOVE(timer, task, TASK);
		MOVE(timer, owner, STRING);
		MOVE(timer, name, STRING);
		MOVE(timer, description, STRING);
		break;
	case ITEM_WAITER:
		MOVE(waiter, site, SITE);
		MOVE(waiter, holder_stack, STACK);
		break;
	case ITEM_SAMPLE:
		MOVE(sample, node, NODE);
		MOVE(sample, name, STRING);
		if (((struct capture_sample *)item)->scope == SCOPE_CGROUP)
			MOVE(sample, subject, STRING);
		else
			MOVE(sample, subject, TASK);
		break;
	}
}

/* What @item points to. Returns its size. */
static size_t find_extra(enum item_kind kind, const void *item, const void **extra)
{
	const struct capture_timer *timer = item;
	const struct capture_annotation *annotation = item;
	const struct capture_row *row = item;

	if (kind == ITEM_ANNOTATION && annotation->kind == ANNOTATION_MESSAGE) {
		*extra = annotation->message.text;
		return annotation->message.bytes;
	}
	if (kind == ITEM_ROW) {
		*extra = row->stats.histogram.counts;
		return row->stats.histogram.nr * sizeof(*row->stats.histogram.counts);
	}
	if (kind == ITEM_TIMER) {
		*extra = timer->stats.histogram.counts;
		return timer->stats.histogram.nr * sizeof(*timer->stats.histogram.counts);
	}
	return 0;
}

static struct label *label_at(const struct parcel *parcel, size_t offset)
{
	return (void *)(parcel->bytes + offset);
}

void parcel_add(struct parcel *parcel, enum item_kind kind, const void *item,
		struct id_map *transplant)
{
	const void *extra = NULL;
	size_t extra_bytes = find_extra(kind, item, &extra);
	size_t size = roundup(sizeof(struct label) + item_sizes[kind] + extra_bytes, 8);
	struct label *label;

	parcel->bytes = xgrow(parcel->bytes, &parcel->capacity, parcel->used + size, 1);
	label = label_at(parcel, parcel->used);
	parcel->used += size;
	*label = (struct label){ kind, size };
	memcpy(label + 1, item, item_sizes[kind]);
	if (extra_bytes)
		memcpy((char *)(label + 1) + item_sizes[kind], extra, extra_bytes);
	item_transplant(kind, label + 1, transplant);
}

void parcel_transplant(struct parcel *parcel, struct id_map *transplant)
{
	for (size_t at = 0; at < parcel->used; at += label_at(parcel, at)->size)
		item_transplant(label_at(parcel, at)->kind, label_at(parcel, at) + 1, transplant);
}

static int pass_on(const struct label *label, struct capture_sink *sink)
{
	const void *extra = (const char *)(label + 1) + item_sizes[label->kind];
	union item item;

	memcpy(&item, label + 1, item_sizes[label->kind]);
	switch (label->kind) {
	case ITEM_WAIT:
		return sink_wait(sink, &item.wait);
	case ITEM_LOSS:
		return sink_loss(sink, &item.loss);
	case ITEM_ANNOTATION:
		if (item.annotation.kind == ANNOTATION_MESSAGE)
			item.annotation.message.text = extra;
		return sink_annotation(sink, &item.annotation);
	case ITEM_PERIOD:
		return sink_period(sink, &item.period);
	case ITEM_ROW:
		item.row.stats.histogram.counts = (uint64_t *)extra;
		return sink_row(sink, &item.row);
	case ITEM_TIMER:
		item.timer.stats.histogram.counts = (uint64_t *)extra;
		return sink_timer(sink, &item.timer);
	case ITEM_WAITER:
		return sink_waiter(sink, &item.waiter);
	default:
		return sink_sample(sink, &item.sample);
	}
}

int parcel_emit(const struct parcel *parcel, struct capture_sink *sink)
{
	int err = 0;

	for (size_t at = 0; at < parcel->used && !err; at += label_at(parcel, at)->size)
		err = pass_on(label_at(parcel, at), sink);
	return err;
}
