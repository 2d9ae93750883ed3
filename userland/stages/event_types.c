// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/event_types.h"

#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "util/list.h"
#include "util/message.h"
#include "util/nearest.h"

#define WAIT_TYPE "wait"

bool event_types_add(struct event_types *types, const char *list)
{
	const char *rest = list, *item;
	size_t length;

	types->wanted.value_size = sizeof(list);
	types->seen.value_size = sizeof(bool);
	while (next_list_item(&rest, &item, &length)) {
		if (!length) {
			message("--type: '%s' has an empty name; give a list such as message,call",
				list);
			return false;
		}
		*(const char **)intern_get(&types->wanted, item, length, NULL) = list;
	}
	return true;
}

bool event_types_are_all(const struct event_types *types)
{
	return !types->wanted.count;
}

static bool item_matches(const struct event_types *types, uint32_t item, const char *name)
{
	/* A program's own type may have a comma in its name. */
	return !strcasecmp(intern_key(&types->wanted, item, NULL), name) ||
	       !strcasecmp(*(const char **)intern_value(&types->wanted, item), name);
}

/* Note that an event goes by the @length bytes at @name. Returns 1 if that is wanted, else 0. */
static unsigned int see(struct event_types *types, const char *name, size_t length)
{
	bool added, *wanted = intern_get(&types->seen, name, length, &added);

	for (uint32_t i = 0; added && i < types->wanted.count; i++)
		*wanted |= item_matches(types, i,
					intern_key(&types->seen, types->seen.count - 1, NULL));
	return *wanted;
}

bool event_types_have_wait(struct event_types *types, const struct capture *capture,
			   const struct capture_wait *wait)
{
	const char *type = lock_type_name(capture_site(capture, wait->site)->type);

	return event_types_are_all(types) ||
	       (see(types, WAIT_TYPE, strlen(WAIT_TYPE)) | see(types, type, strlen(type)) |
		see(types, type, strcspn(type, ":")));
}

bool event_types_have_annotation(struct event_types *types, const struct capture *capture,
				 const struct capture_annotation *annotation)
{
	const char *type = annotation_type_name(capture, annotation);
	const char *kind = annotation_kind_name(annotation->kind);

	return event_types_are_all(types) ||
	       (see(types, type, strlen(type)) | see(types, kind, strlen(kind)));
}

static bool was_seen(const struct event_types *types, uint32_t item)
{
	for (uint32_t i = 0; i < types->seen.count; i++) {
		if (item_matches(types, item, intern_key(&types->seen, i, NULL)))
			return true;
	}
	return false;
}

void event_types_explain(const struct event_types *types)
{
	for (uint32_t i = 0; i < types->wanted.count && types->seen.count; i++) {
		const char *name = intern_key(&types->wanted, i, NULL);
		char *nearest;

		if (was_seen(types, i))
			continue;
		nearest = nearest_names(name, &types->seen);
		message("nothing matches --type %s; nearest: %s", name, nearest);
		free(nearest);
	}
}
