/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the kernel's source says and its BTF does not. Functions and caches that
 * a kernel lacks do no harm, and a type is only a claim for BTF to confirm.
 * selftests/long/known_names_test.sh holds the lists against the newest kernel.
 */
#ifndef NAMES_KNOWN_H
#define NAMES_KNOWN_H

#include <stdbool.h>

/* The structure in the slab cache @cache, if its name does not tell; else NULL. */
const char *known_cache_type(const char *cache);
/* The structure in the static @variable, if its name does not tell; else NULL. */
const char *known_variable_type(const char *variable);
/* The structure that holds the locks of an object of @kind, if only one can; else NULL. */
const char *known_object_type(unsigned int kind);
/* Is @type allocated with a size of its own, as it ends in a variable part? */
bool known_variable_size(const char *type);

/* The structure whose locks @function takes, or NULL. */
const char *known_caller_type(const char *function);
/* Does @function join or leave the wait queue of whatever file is polled? */
bool known_poller(const char *function);
/* The structure that a poller may lock in a kmalloc cache that is, or is not, @accounted. */
const char *known_polled_type(bool accounted);
/* Can a poller's lock with the member's @name be in no other structure of that cache? */
bool known_polled_lock(const char *name);
/* Is @type never in a kmalloc cache that is, or is not, @accounted to cgroups? */
bool known_to_avoid(const char *type, bool accounted);

/* An allocation that holds an element for each possible NUMA node. */
struct node_array {
	const char *type; /* of an element */
	unsigned int header_bytes;
};

/* The arrays whose locks are taken by a caller of @type, up to one without a type; or NULL. */
const struct node_array *known_node_arrays(const char *type);

/* The KONTEND_LOCK_* that a thread asleep in @function waits for, or -1. */
int known_lock_function(const char *function);
/* Is @function between a lock function and the scheduler, though outside their section? */
bool known_sleep_helper(const char *function);
/* Is @function on the way of every sleep of its kind, so that it explains none? */
bool known_scheduler_function(const char *function);
/* Is @function the kernel's own code for a lock of @type, which only the scheduler shows? */
bool known_sleep_function(unsigned int type, const char *function);
/* The name that a frame of @function gives to a lock of @type, or NULL. */
const char *known_lock_of_function(unsigned int type, const char *function);
/* The name of any other lock of @type, or NULL if the type does not tell. */
const char *known_type_lock(unsigned int type);

#endif
