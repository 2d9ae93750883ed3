/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A capture's dictionary: everything that its rows and events refer to.
 *
 * Entries are interned, so equal things have equal ids. Id 0 of each kind is its empty
 * entry: "", no frames, nobody. Ids and pointers to entries stay valid until capture_reset().
 * Strings are any bytes but NUL, and each output escapes them.
 */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include <linux/kontend.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/intern.h"

/* A machine that was measured, or one worker on it. Text fields are string ids, here and below. */
struct capture_node {
	uint32_t name;
	uint32_t kernel_release;
	uint32_t nr_cpus; /* those measured */
	uint32_t hook; /* KONTEND_HOOK_* */
	int64_t wall_offset_ns; /* CLOCK_REALTIME minus CLOCK_MONOTONIC */
	uint32_t cpu_model;
	uint32_t command; /* the command line that measured it */
	/* The labels that a program saved a profiler with. They count only if @is_worker is 1. */
	uint32_t worker_type;
	uint32_t tag;
	int64_t worker;
	uint32_t is_worker;
	uint32_t reserved;
};

struct capture_frame {
	uint64_t address;
	uint32_t function; /* a bare, demangled name; 0 if unknown */
	uint32_t offset; /* into the function, or else into the object */
	uint32_t object; /* a module or a file; 0 for the kernel itself */
	uint32_t user; /* 1 in an application */
};

enum capture_named_by {
	NAMED_BY_NONE,
	NAMED_BY_CALLER,
	NAMED_BY_CACHE,
	NAMED_BY_MEMBER,
	NAMED_BY_SYMBOL,
};

/* One lock. Those with the same name are instances of a class. */
struct capture_lock {
	uint64_t address; /* 0 if instances were merged */
	uint32_t name; /* never holds an address */
	uint32_t named_by;
};

struct capture_task {
	uint32_t tid;
	uint32_t pid;
	uint32_t comm;
	uint32_t process_comm;
	uint32_t cgroup; /* its path */
	uint32_t pod; /* "namespace/name" under Kubernetes */
};

/* A holder state beyond KONTEND_HOLDER_*: the spinlock's previous contended acquirer. */
#define CAPTURE_HOLDER_INFERRED 0x80

/* Events were lost or forgotten, so the interval that a wait fell in cannot be told. */
#define CAPTURE_INTERVAL_UNKNOWN UINT32_MAX

/* Who waited for what, where, behind whom. */
struct capture_site {
	uint32_t node;
	uint32_t lock;
	uint32_t stack;
	uint32_t waiter; /* a task; 0 in an interrupt */
	uint32_t holder; /* a task */
	uint8_t type; /* KONTEND_LOCK_* */
	uint8_t context; /* KONTEND_CONTEXT_* */
	uint8_t holder_state; /* KONTEND_HOLDER_* */
	uint8_t reserved;
	uint32_t interval; /* a string. Only analysis/interval_attribution.h sets it, and files leave it out. */
};

/* An entry refers only to kinds before its own. */
enum capture_kind {
	CAPTURE_STRING,
	CAPTURE_NODE,
	CAPTURE_FRAME,
	CAPTURE_STACK,
	CAPTURE_LOCK,
	CAPTURE_TASK,
	CAPTURE_SITE,
	CAPTURE_NR_KINDS,
};

struct capture {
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

/* Ids of a kind run from 0 to one less than this. */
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
