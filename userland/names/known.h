/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the kernel's source says and its BTF does not. Functions and caches that
 * a kernel lacks do no harm, and a type is only a claim for BTF to confirm.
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

/* Does @function take only a lock that its caller hands it, as wait queues' functions do? */
bool known_lock_helper(const char *function);
/* The structure whose locks @function takes, or NULL. */
const char *known_caller_type(const char *function);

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
