/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of the files, mounts, processes and sockets that locks belong to. */
#ifndef NAMES_OBJECTS_H
#define NAMES_OBJECTS_H

#include "capture/capture.h"

/* Beyond this many locks with objects, only those with ever more waiting get their objects' names. */
#define OBJECTS_ALWAYS_NAMED 8192

struct kernel_layout;
struct objects;

struct seen_object {
	uint64_t id; /* from a record; may be 0 */
	uint64_t waited_ns; /* that record's time */
};

struct objects *objects_new(struct capture *capture, const struct kernel_layout *layout);
void objects_free(struct objects *objects);
/* Drop the cached ids, which a reset of the dictionary has made void. */
void objects_forget_ids(struct objects *objects);
/* Mounts come, go and move, so they are read again in each period. */
void objects_end_period(struct objects *objects);

/* The string id of the object of @key's lock, or 0. */
uint32_t objects_name(struct objects *objects, const struct kontend_key *key,
		      struct seen_object seen);

#endif
