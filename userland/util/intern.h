/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A hash table that gives each distinct run of bytes an id, counting from 0, and
 * optionally a value. Pointers last until something is removed from the table.
 * Keys are compared as bytes: a structure used as one must have no padding.
 *
 *	struct intern set = { 0 }, map = { .value_size = sizeof(struct thing) };
 */
#ifndef UTIL_INTERN_H
#define UTIL_INTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct intern {
	size_t value_size;
	uint32_t count; /* ids are below this */
	uint32_t nr_free; /* among those */
	/* private: */
	uint32_t next_free; /* no lower id is */
	uint32_t nr_slots;
	struct intern_slot *slots;
	struct intern_entry **entries;
	struct intern_block *blocks;
};

/* Frees everything, and leaves the table empty and usable. */
void intern_clear(struct intern *table);

/* The id of @key, which is copied if it is new. */
uint32_t intern_add(struct intern *table, const void *key, size_t size);
/* The value of @key, which is all zero if it is new. @added may be NULL. */
void *intern_get(struct intern *table, const void *key, size_t size, bool *added);
/* The value of @key, or NULL if it is not there. */
void *intern_find(const struct intern *table, const void *key, size_t size);

/* Keys and values are aligned to 8 bytes, and a NUL follows each key. @size may be NULL. */
const void *intern_key(const struct intern *table, uint32_t id, size_t *size);
void *intern_value(const struct intern *table, uint32_t id);

/* Remove the entries for which @goes returns true. The others keep their order, but not their ids. */
void intern_remove_if(struct intern *table, bool (*goes)(const void *key, void *value, void *data),
		      void *data);

/*
 * Remove the entries whose ids are false in @stays. The others keep their ids, and new entries take
 * the free ones. A table with free ids can have no values, and cannot be gone through.
 */
void intern_retain(struct intern *table, const bool *stays);

#endif
