// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/capture.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

static void add_empty_entries(struct capture *capture)
{
	capture_add_string(capture, "", 0);
	capture_add_node(capture, &(struct capture_node){ 0 });
	capture_add_frame(capture, &(struct capture_frame){ 0 });
	capture_add_stack(capture, NULL, 0);
	capture_add_lock(capture, &(struct capture_lock){ 0 });
	capture_add_task(capture, &(struct capture_task){ 0 });
	capture_add_site(capture, &(struct capture_site){ 0 });
}

static void clear_tables(struct capture *capture)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		intern_clear(&capture->tables[kind]);
	id_set_clear(&capture->pinned);
}

struct capture *capture_new(void)
{
	struct capture *capture = xcalloc(1, sizeof(*capture));

	capture->pinned.capture = capture;
	add_empty_entries(capture);
	return capture;
}

void capture_free(struct capture *capture)
{
	if (capture)
		clear_tables(capture);
	free(capture);
}

void capture_reset(struct capture *capture)
{
	clear_tables(capture);
	add_empty_entries(capture);
	capture->generation++;
}

void capture_collect(struct capture *capture, const struct id_set *kept)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++) {
		uint32_t count = capture_count(capture, kind);
		bool *stays = xcalloc(count, sizeof(*stays));

		for (uint32_t id = 0; id < count; id++)
			stays[id] = !id || id_set_has(kept, kind, id) ||
				    id_set_has(&capture->pinned, kind, id);
		intern_retain(&capture->tables[kind], stays);
		free(stays);
	}
}

size_t capture_size(const struct capture *capture)
{
	size_t size = 0;

	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		size += capture->tables[kind].count - capture->tables[kind].nr_free;
	return size;
}

bool capture_exceeds(const struct capture *capture, uint32_t limit)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++) {
		if (capture_count(capture, kind) > limit)
			return true;
	}
	return false;
}

uint32_t capture_count(const struct capture *capture, enum capture_kind kind)
{
	return capture->tables[kind].count;
}

uint32_t capture_add_entry(struct capture *capture, enum capture_kind kind, const void *entry,
			   size_t size)
{
	return intern_add(&capture->tables[kind], entry, size);
}

const void *capture_entry(const struct capture *capture, enum capture_kind kind, uint32_t id,
			  size_t *size)
{
	return intern_key(&capture->tables[kind], id, size);
}

uint32_t capture_add_string(struct capture *capture, const char *text, size_t length)
{
	return capture_add_entry(capture, CAPTURE_STRING, text, strnlen(text, length));
}

uint32_t capture_add_text(struct capture *capture, const char *text)
{
	return capture_add_string(capture, text, strlen(text));
}

uint32_t capture_add_node(struct capture *capture, const struct capture_node *node)
{
	return capture_add_entry(capture, CAPTURE_NODE, node, sizeof(*node));
}

uint32_t capture_add_frame(struct capture *capture, const struct capture_frame *frame)
{
	return capture_add_entry(capture, CAPTURE_FRAME, frame, sizeof(*frame));
}

uint32_t capture_add_stack(struct capture *capture, const uint32_t *frames, size_t nr_frames)
{
	return capture_add_entry(capture, CAPTURE_STACK, frames, nr_frames * sizeof(*frames));
}

uint32_t capture_add_lock(struct capture *capture, const struct capture_lock *lock)
{
	return capture_add_entry(capture, CAPTURE_LOCK, lock, sizeof(*lock));
}

uint32_t capture_add_task(struct capture *capture, const struct capture_task *task)
{
	return capture_add_entry(capture, CAPTURE_TASK, task, sizeof(*task));
}

uint32_t capture_add_site(struct capture *capture, const struct capture_site *site)
{
	return capture_add_entry(capture, CAPTURE_SITE, site, sizeof(*site));
}

const char *capture_string(const struct capture *capture, uint32_t id)
{
	return capture_entry(capture, CAPTURE_STRING, id, NULL);
}

const struct capture_node *capture_node(const struct capture *capture, uint32_t id)
{
	return capture_entry(capture, CAPTURE_NODE, id, NULL);
}

const struct capture_frame *capture_frame(const struct capture *capture, uint32_t id)
{
	return capture_entry(capture, CAPTURE_FRAME, id, NULL);
}

const uint32_t *capture_stack(const struct capture *capture, uint32_t id, size_t *nr_frames)
{
	const uint32_t *frames = capture_entry(capture, CAPTURE_STACK, id, nr_frames);

	*nr_frames /= sizeof(*frames);
	return frames;
}

const struct capture_lock *capture_lock(const struct capture *capture, uint32_t id)
{
	return capture_entry(capture, CAPTURE_LOCK, id, NULL);
}

const struct capture_task *capture_task(const struct capture *capture, uint32_t id)
{
	return capture_entry(capture, CAPTURE_TASK, id, NULL);
}

const struct capture_site *capture_site(const struct capture *capture, uint32_t id)
{
	return capture_entry(capture, CAPTURE_SITE, id, NULL);
}
