// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/filter_items.h"

#include <stdlib.h>
#include <string.h>

#include "capture/lock_types.h"
#include "util/alloc.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* The item takes over @text. */
static struct filter_item *add(struct filter_items *items, enum item_kind kind, char *text)
{
	static const unsigned int parts[NR_ITEM_KINDS] = {
		[ITEM_PID] = FILTER_TASK,  [ITEM_TID] = FILTER_TASK,  [ITEM_CGROUP] = FILTER_CGROUP,
		[ITEM_TYPE] = FILTER_TYPE, [ITEM_LOCK] = FILTER_LOCK, [ITEM_CALLER] = FILTER_CALLER,
	};
	struct filter_item *item;

	items->items = xgrow(items->items, &items->capacity, items->count + 1, sizeof(*item));
	item = &items->items[items->count++];
	item->kind = kind;
	item->part = parts[kind];
	item->text = text;
	items->parts |= item->part;
	return item;
}

static void add_ids(struct filter_items *items, enum item_kind kind, const uint32_t *ids,
		    uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		add(items, kind, xasprintf("%u", ids[i]))->number = ids[i];
}

/* A lock's two modes are one item, as "rwsem" is. */
static void add_types(struct filter_items *items, uint32_t mask)
{
	while (mask) {
		unsigned int first = next_lock_type(0, mask);
		const char *name = lock_type_name(first);
		size_t length = strcspn(name, ":");
		uint32_t modes = 0;

		for_each_lock_type(type, mask) {
			if (!strncmp(lock_type_name(type), name, length + 1))
				modes |= 1U << type;
		}
		if (modes == 1U << first)
			length = strlen(name);
		add(items, ITEM_TYPE, xasprintf("%.*s", (int)length, name))->number = modes;
		mask &= ~modes;
	}
}

static void add_names(struct filter_items *items, enum item_kind kind, const char *const *lists,
		      uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		const char *rest = lists[i];
		struct name_pattern pattern;

		while (name_pattern_parse(&pattern, lists[i], &rest, kind == ITEM_CALLER))
			add(items, kind, xasprintf("%s", pattern.typed))->pattern = pattern;
	}
}

void filter_items_init(struct filter_items *items, const struct filter *filter)
{
	*items = (struct filter_items){ 0 };
	add_ids(items, ITEM_PID, filter->pids, filter->nr_pids);
	add_ids(items, ITEM_TID, filter->tids, filter->nr_tids);
	if (filter->cgroup)
		add(items, ITEM_CGROUP, xasprintf("%s", filter->cgroup));
	add_types(items, filter->type_mask);
	add_names(items, ITEM_LOCK, filter->locks, filter->nr_locks);
	add_names(items, ITEM_CALLER, filter->callers, filter->nr_callers);
}

void filter_items_destroy(struct filter_items *items)
{
	for (size_t i = 0; i < items->count; i++) {
		free(items->items[i].text);
		name_pattern_clear(&items->items[i].pattern);
	}
	free(items->items);
}

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	while (*words) {
		size_t found = strcspn(words, " ");

		if (found == length && !strncmp(words, word, length))
			return true;
		words += found + strspn(words + found, " ");
	}
	return false;
}

/* What follows the directory @top in @path, or NULL if @path is not in or below it. */
static const char *below(const char *path, const char *top)
{
	size_t length;

	path += strspn(path, "/");
	top += strspn(top, "/");
	for (length = strlen(top); length && top[length - 1] == '/';)
		length--;
	if (strncmp(path, top, length) != 0 || (length && path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

const char *cgroup_below_mount(const char *path)
{
	return below(path, CGROUP_MOUNT) ?: path;
}

static bool item_matches(const struct filter_item *item, const struct filter_subject *subject)
{
	const struct capture *capture = subject->capture;
	const struct capture_task *task = capture_task(capture, subject->task);

	switch (item->kind) {
	case ITEM_PID:
		return task->pid == item->number ||
		       has_word(capture_string(capture, task->ancestors), item->text);
	case ITEM_TID:
		return task->tid == item->number;
	case ITEM_CGROUP:
		return subject->cgroup && below(capture_string(capture, subject->cgroup),
						cgroup_below_mount(item->text));
	case ITEM_TYPE:
		return lock_type_in(subject->type, item->number);
	case ITEM_LOCK:
		return name_pattern_matches(&item->pattern, subject->lock);
	default:
		return name_pattern_matches(&item->pattern, subject->caller);
	}
}

unsigned int filter_items_fail(struct filter_items *items, const struct filter_subject *subject)
{
	unsigned int failed = items->parts & subject->parts;

	for (size_t i = 0; i < items->count; i++) {
		struct filter_item *item = &items->items[i];

		if ((item->part & subject->parts) && item_matches(item, subject)) {
			item->matched = true;
			failed &= ~item->part;
		}
	}
	return failed;
}
