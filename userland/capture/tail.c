// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/tail.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

struct tail_item {
	bool is_mark;
	union {
		struct capture_event event;
		struct capture_mark mark;
	};
	char *text; /* the copy of a message's */
	size_t text_capacity;
};

static struct tail_item *next_item(struct capture_sink *sink, bool is_mark)
{
	struct tail *tail = container_of(sink, struct tail, sink);
	size_t index = tail->count++ % tail->limit;

	tail->items = xgrow(tail->items, &tail->capacity, index + 1, sizeof(*tail->items));
	tail->items[index].is_mark = is_mark;
	return &tail->items[index];
}

static int keep_event(struct capture_sink *sink, const struct capture_event *event)
{
	next_item(sink, false)->event = *event;
	return 0;
}

static int keep_mark(struct capture_sink *sink, const struct capture_mark *mark)
{
	struct tail_item *item = next_item(sink, true);

	item->mark = *mark;
	if (mark->kind == MARK_MESSAGE) {
		item->text = xgrow(item->text, &item->text_capacity, mark->message.bytes + 1, 1);
		item->mark.message.text =
			memcpy(item->text, mark->message.text, mark->message.bytes);
	}
	return 0;
}

void tail_init(struct tail *tail, uint64_t limit)
{
	*tail = (struct tail){ .sink = { .event = keep_event, .mark = keep_mark }, .limit = limit };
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
	return oldest->is_mark ? oldest->mark.time_ns : oldest->event.time_ns;
}

int tail_pass_on(const struct tail *tail, struct capture_sink *sink)
{
	int err = 0;

	for (uint64_t i = tail->count - MIN(tail->count, tail->limit); i < tail->count && !err;
	     i++) {
		const struct tail_item *item = &tail->items[i % tail->limit];

		err = item->is_mark ? sink_mark(sink, &item->mark) : sink_event(sink, &item->event);
	}
	return err;
}
