// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/transplant.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define NODE(field)                                                                \
	{                                                                          \
		CAPTURE_NODE, offsetof(struct capture_node, field), CAPTURE_STRING \
	}
#define FRAME(field)                                                                 \
	{                                                                            \
		CAPTURE_FRAME, offsetof(struct capture_frame, field), CAPTURE_STRING \
	}
#define TASK(field)                                                                \
	{                                                                          \
		CAPTURE_TASK, offsetof(struct capture_task, field), CAPTURE_STRING \
	}
#define SITE(field, kind)                                                \
	{                                                                \
		CAPTURE_SITE, offsetof(struct capture_site, field), kind \
	}

/* Where entries refer to others, apart from stacks, which hold nothing but frames. */
static const struct reference {
	enum capture_kind kind;
	unsigned int offset;
	enum capture_kind target;
} references[] = {
	NODE(name),
	NODE(kernel_release),
	NODE(cpu_model),
	NODE(command),
	NODE(worker_type),
	NODE(tag),
	FRAME(function),
	FRAME(object),
	{ CAPTURE_LOCK, offsetof(struct capture_lock, name), CAPTURE_STRING },
	TASK(comm),
	TASK(process_comm),
	TASK(cgroup),
	TASK(pod),
	SITE(node, CAPTURE_NODE),
	SITE(lock, CAPTURE_LOCK),
	SITE(stack, CAPTURE_STACK),
	SITE(waiter, CAPTURE_TASK),
	SITE(holder, CAPTURE_TASK),
	SITE(interval, CAPTURE_STRING),
};

/* NOLINTBEGIN(misc-no-recursion): an entry refers only to kinds before its own */
static uint32_t copy_entry(struct transplant *transplant, enum capture_kind kind, uint32_t id)
{
	size_t size;
	const void *entry = capture_entry(transplant->from, kind, id, &size);
	uint32_t *words = memcpy(xcalloc(size / sizeof(*words) + 1, sizeof(*words)), entry, size);

	for (size_t i = 0; kind == CAPTURE_STACK && i < size / sizeof(*words); i++)
		transplant_id(transplant, CAPTURE_FRAME, &words[i]);
	for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
		if (references[i].kind == kind)
			transplant_id(transplant, references[i].target,
				      &words[references[i].offset / sizeof(*words)]);
	}
	id = capture_add_entry(transplant->to, kind, words, size);
	free(words);
	return id;
}

void transplant_id(struct transplant *transplant, enum capture_kind kind, uint32_t *id)
{
	uint32_t *ids;

	if (!*id)
		return;
	if (kind == CAPTURE_NODE && transplant->node) {
		*id = transplant->node;
		return;
	}
	ids = xgrow(transplant->maps[kind].ids, &transplant->maps[kind].capacity, *id + 1UL,
		    sizeof(*ids));
	transplant->maps[kind].ids = ids;
	if (!ids[*id])
		ids[*id] = copy_entry(transplant, kind, *id);
	*id = ids[*id];
}
/* NOLINTEND(misc-no-recursion) */

void transplant_clear(struct transplant *transplant)
{
	for (int kind = 0; kind < CAPTURE_NR_KINDS; kind++)
		free(transplant->maps[kind].ids);
	*transplant = (struct transplant){ 0 };
}
