/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A capture's dictionary: everything that its rows and events refer to.
 *
 * Entries are interned, so equal things have equal ids. Id 0 of each kind is its empty
 * entry: "", no frames, nobody. Ids and pointers to entries stay valid until capture_reset()
 * or capture_collect().
 * Strings are any bytes but NUL, and each output escapes them.
 */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>

#include "capture/id_set.h"
#include "layout/capture_items.h"
#include "util/intern.h"

/* Events were lost or forgotten, so the interval that a wait fell in cannot be told. */
#define CAPTURE_INTERVAL_UNKNOWN UINT32_MAX

/* The task that held @site's lock; 0 if that is unknown, or only its process is known. */
static inline uint32_t site_holder_thread(const struct capture_site *site)
{
	return site->holder_state == KONTEND_HOLDER_PROCESS ? 0 : site->holder;
}

/* Does @task stand for many processes of one program? Only that has ancestors and no id. */
static inline bool task_is_merged(const struct capture_task *task)
{
	return !task->pid && task->ancestors;
}

struct capture {
	int64_t start_wall_ns; /* of the earliest file that was opened into it, or 0 */
	struct id_set pinned; /* what no collection removes */
	/* private: */
	uint32_t generation;
	struct intern tables[CAPTURE_NR_KINDS];
};

struct capture *capture_new(void);
void capture_free(struct capture *capture);
/*
 * Empty the dictionary in place, nodes included, and start a new generation. Only the
 * dictionary's owner calls this, between two periods.
 */
void capture_reset(struct capture *capture);

/*
 * Remove the entries that are neither pinned nor @kept. The others keep their ids, but move in
 * memory, and the ids that are freed go to new entries.
 */
void capture_collect(struct capture *capture, const struct id_set *kept);

/* How often the dictionary has been reset. */
static inline uint32_t capture_generation(const struct capture *capture)
{
	return capture->generation;
}

/*
 * Code that caches ids keeps a *@generation beside them, which starts at 0. This returns true
 * once after a reset, when the cache must be emptied, and brings *@generation up to date.
 */
static inline bool capture_was_reset(const struct capture *capture, uint32_t *generation)
{
	if (*generation == capture->generation)
		return false;
	*generation = capture->generation;
	return true;
}

/* The number of entries, of all kinds. */
size_t capture_size(const struct capture *capture);

/* Ids of a kind are below this. Unless there has been a collection, all of them are in use. */
uint32_t capture_count(const struct capture *capture, enum capture_kind kind);
/* Does it have more than @limit entries of any kind? */
bool capture_exceeds(const struct capture *capture, uint32_t limit);

/* @text ends after @length bytes or at a NUL, whichever is first. */
uint32_t capture_add_string(struct capture *capture, const char *text, size_t length);
uint32_t capture_add_text(struct capture *capture, const char *text);
uint32_t capture_add_node(struct capture *capture, const struct capture_node *node);
uint32_t capture_add_frame(struct capture *capture, const struct capture_frame *frame);
/* @frames are frame ids, leaf first, the kernel's before the application's. */
uint32_t capture_add_stack(struct capture *capture, const uint32_t *frames, size_t nr_frames);
uint32_t capture_add_lock(struct capture *capture, const struct capture_lock *lock);
uint32_t capture_add_task(struct capture *capture, const struct capture_task *task);
uint32_t capture_add_site(struct capture *capture, const struct capture_site *site);

const char *capture_string(const struct capture *capture, uint32_t id);
const struct capture_node *capture_node(const struct capture *capture, uint32_t id);
const struct capture_frame *capture_frame(const struct capture *capture, uint32_t id);
const uint32_t *capture_stack(const struct capture *capture, uint32_t id, size_t *nr_frames);
const struct capture_lock *capture_lock(const struct capture *capture, uint32_t id);
const struct capture_task *capture_task(const struct capture *capture, uint32_t id);
const struct capture_site *capture_site(const struct capture *capture, uint32_t id);

/* Entries of any kind as bytes, for capture files. @size may be NULL when reading. */
uint32_t capture_add_entry(struct capture *capture, enum capture_kind kind, const void *entry,
			   size_t size);
const void *capture_entry(const struct capture *capture, enum capture_kind kind, uint32_t id,
			  size_t *size);

#endif
