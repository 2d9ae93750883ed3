/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A filter's lists of tasks, types and names, taken apart so that each item is matched alone. */
#ifndef STAGES_FILTER_ITEMS_H
#define STAGES_FILTER_ITEMS_H

#include "stages/filter.h"
#include "stages/name_pattern.h"

/* A subject passes one of these parts of a filter if it matches any of the part's items. */
#define FILTER_TASK (1U << 0)
#define FILTER_CGROUP (1U << 1)
#define FILTER_TYPE (1U << 2)
#define FILTER_LOCK (1U << 3)
#define FILTER_CALLER (1U << 4)

enum item_kind {
	ITEM_PID,
	ITEM_TID,
	ITEM_CGROUP,
	ITEM_TYPE,
	ITEM_LOCK,
	ITEM_CALLER,
	NR_ITEM_KINDS,
};

struct filter_item {
	enum item_kind kind;
	unsigned int part;
	char *text; /* as on a command line */
	uint32_t number; /* an id, or a mask of types */
	struct name_pattern pattern; /* of a lock or a caller */
	bool matched; /* by any subject so far */
	bool exists; /* it names a task or cgroup of the running machine */
};

struct filter_items {
	struct filter_item *items;
	size_t count;
	unsigned int parts; /* those that have items */
	/* private: */
	size_t capacity;
};

/* What is known of a wait, or of the owner of another item of the stream. */
struct filter_subject {
	const struct capture *capture;
	unsigned int parts; /* those that apply to it, and so the fields below that count */
	uint32_t task;
	uint32_t cgroup; /* a string */
	uint32_t type;
	char *lock;
	char *caller;
};

/* @path without /sys/fs/cgroup, if it starts with that. */
const char *cgroup_below_mount(const char *path);

/* The items borrow the strings of @filter. */
void filter_items_init(struct filter_items *items, const struct filter *filter);
void filter_items_destroy(struct filter_items *items);

/* Returns the parts that @subject fails, and marks the items that it matches. */
unsigned int filter_items_fail(struct filter_items *items, const struct filter_subject *subject);

#endif
