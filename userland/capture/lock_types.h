/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lock types, from the list that the module shares. A file may hold a type that the list
 * lacks. Such a type has none of the properties.
 */
#ifndef CAPTURE_LOCK_TYPES_H
#define CAPTURE_LOCK_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "layout/capture_items.h"
#include "shared/lock_types.h"

/* The size of an array by lock type: a mask has one bit for each. */
#define MAX_LOCK_TYPES 32
/* The mask of the one type that is no lock. */
#define SLEEP_TYPE (1U << KONTEND_LOCK_SLEEP)

/* @types is a mask, such as KONTEND_KERNEL_TYPES or KONTEND_SPINNING_TYPES. */
static inline bool lock_type_in(unsigned int type, uint32_t types)
{
	return type < MAX_LOCK_TYPES && (types & 1U << type);
}

/* The first of @types from @type on, or MAX_LOCK_TYPES. */
static inline unsigned int next_lock_type(unsigned int type, uint32_t types)
{
	while (type < MAX_LOCK_TYPES && !lock_type_in(type, types))
		type++;
	return type;
}

#define for_each_lock_type(type, types)                                           \
	for (unsigned int type = next_lock_type(0, types); type < MAX_LOCK_TYPES; \
	     type = next_lock_type(type + 1, types))

/* Did the module see the waits of @site? If not, their application recorded them. */
static inline bool site_is_from_module(const struct capture_site *site)
{
	return (site->flags & SITE_IS_SLEEP) ||
	       !lock_type_in(site->type, KONTEND_APPLICATION_TYPES);
}

/* "rwsem:W", or LABEL_UNKNOWN. */
const char *lock_type_name(unsigned int type);

/* How much of a type's name is left without its mode: that of "rwsem". */
size_t lock_family_length(unsigned int type);
/* The first type whose name differs from @type's in its mode at most. */
unsigned int lock_family(unsigned int type);

/*
 * Add a list such as "mutex,rwsem:W" to @mask. What comes before a name's colon is an alias
 * for all types that share it: "rwsem" means both. Fails as parse_choice() does.
 */
int parse_lock_types(const char *option, const char *text, uint32_t *mask);
/* Every name and alias, as "spinlock, rwlock, rwlock:R". The caller frees it. */
char *lock_type_choices(void);

#endif
