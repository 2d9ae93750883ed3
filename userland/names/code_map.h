/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The executable memory of one process. A row tells only in which period its waits ended. So code
 * that is gone is retired for two periods before it is forgotten, and an address has a file only
 * if all that held it agree.
 */
#ifndef NAMES_CODE_MAP_H
#define NAMES_CODE_MAP_H

#include "names/binaries.h"

#define RETIRED_PERIODS 2

/* All zeros is an empty map. Functions that return a bool tell whether they have changed it. */
struct code_map {
	struct code *code; /* in the order of their starts */
	size_t count;
	size_t capacity;
	struct jit_range *jit;
	size_t nr_jit;
	size_t jit_capacity;
};

/* With no @binaries its file is not opened yet. @pid is as for binaries_get(). */
bool code_map_add(struct code_map *map, const struct file_mapping *mapping,
		  struct binaries *binaries, uint32_t pid);
/* Add what @parent has mapped, where @map has nothing. */
bool code_map_inherit(struct code_map *map, const struct code_map *parent);
void code_map_retire_all(struct code_map *map);
/* Open the files that are not open yet, and forget the retired ones. */
void code_map_open(struct code_map *map, struct binaries *binaries, uint32_t pid);
/* Call once for each period. */
bool code_map_age(struct code_map *map);
void code_map_clear(struct code_map *map);

/* These are as the functions of the same ends in processes.h. */
bool code_map_has_file(const struct code_map *map, const char *name);
struct binary *code_map_find(const struct code_map *map, uint64_t address, uint64_t *file_offset);
struct binary *code_map_find_data(const struct code_map *map, uint64_t *address);
bool code_map_is_jit(const struct code_map *map, uint64_t address);

#endif
