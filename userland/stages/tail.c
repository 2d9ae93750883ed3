// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/tail.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

struct tail_item {
	bool is_annotation;
	union {
		struct capture_wait wait;
		struct capture_annotation annotation;
	};
	char *text; /* the copy of a message's */
	size_t text_capacity;
};

static struct tail_item *next_item(struct capture_sink *sink, bool is_annotation)
{
	struct tail *tail = container_of(sink, struct tail, sink);
	size_t index = tail->count++ % tail->limit;

	tail->items = xgrow(tail->items, &tail->capacity, index + 1, sizeof(*tail->items));
	tail->items[index].is_annotation = is_annotation;
	return &tail->items[index];
}

static int keep_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	next_item(sink, false)->wait = *wait;
	return 0;
}

static int keep_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct tail_item *item = next_item(sink, true);

	item->annotation = *annotation;
	if (annotation->kind == ANNOTATION_MESSAGE) {
		item->text =
			xgrow(item->text, &item->text_capacity, annotation->message.bytes + 1, 1);
		item->annotation.message.text =
			memcpy(item->text, annotation->message.text, annotation->message.bytes);
	}
	return 0;
}

void tail_init(struct tail *tail, uint64_t limit)
{
	*tail = (struct tail){ .sink = { .wait = keep_wait, .annotation = keep_annotation },
			       .limit = limit };
}

void tail_destroy(struct tail *tail)
{
	for (size_t i = 0; i < tail->capacity; i++)
		free(tail->items[i].text);
	free(tail->items);
}

uint64_t tail_start_ns(const struct tail *tail)
{
	const struct tail_item *oldest;

	if (!tail->limit || tail->count < tail->limit)
		return 0;
	oldest = &tail->items[tail->count % tail->limit];
	return oldest->is_annotation ? oldest->annotation.time_ns : oldest->wait.time_ns;
}

int tail_emit(const struct tail *tail, struct capture_sink *sink)
{
	int err = 0;

	for (uint64_t i = tail->count - MIN(tail->count, tail->limit); i < tail->count && !err;
	     i++) {
		const struct tail_item *item = &tail->items[i % tail->limit];

		err = item->is_annotation ? sink_annotation(sink, &item->annotation) :
					    sink_wait(sink, &item->wait);
	}
	return err;
}
