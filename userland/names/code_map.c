// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/code_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* Compilers at run time make mappings by the thousand. Beyond this many, the last range grows. */
#define MAX_JIT_RANGES 1024

struct code {
	struct file_mapping mapping; /* it owns the path while there is no binary */
	struct binary *binary;
	uint64_t reach; /* the last end among this and all before it */
	unsigned int retired; /* 0 while it is mapped; then 1, and one more for each period */
};

struct jit_range {
	uint64_t start;
	uint64_t end;
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool is_anonymous(const char *path)
{
	return !*path || !strcmp(path, "//anon") || starts_with(path, "[anon") ||
	       starts_with(path, "/dev/zero") || starts_with(path, "/anon_hugepage");
}

/* It can hold a program, or code that a compiler writes through a second mapping. */
static bool is_memfd(const char *path)
{
	return starts_with(path, "/memfd:");
}

static void release(struct code *code)
{
	if (code->binary)
		binary_put(code->binary);
	else
		free((char *)code->mapping.path);
}

static void retire(struct code_map *map, uint64_t start, uint64_t end)
{
	for (struct code *code = map->code; code != map->code + map->count; code++) {
		if (!code->retired && code->mapping.start >= start && code->mapping.end <= end)
			code->retired = 1;
	}
}

static bool add_jit(struct code_map *map, uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < map->nr_jit; i++) {
		struct jit_range *range = &map->jit[i];

		if (start >= range->start && end <= range->end)
			return false;
		if ((start <= range->end && end >= range->start) || i == MAX_JIT_RANGES - 1) {
			*range = (struct jit_range){ MIN(start, range->start),
						     MAX(end, range->end) };
			return true;
		}
	}
	map->jit = xgrow(map->jit, &map->jit_capacity, map->nr_jit + 1, sizeof(*map->jit));
	map->jit[map->nr_jit++] = (struct jit_range){ start, end };
	return true;
}

/* Put the code in the order of its starts. Few are ever out of place. */
static void sort(struct code_map *map)
{
	uint64_t reach = 0;

	for (size_t i = 1; i < map->count; i++) {
		const struct code code = map->code[i];
		size_t place = i;

		for (; place && map->code[place - 1].mapping.start > code.mapping.start; place--)
			map->code[place] = map->code[place - 1];
		map->code[place] = code;
	}
	for (size_t i = 0; i < map->count; i++) {
		reach = MAX(reach, map->code[i].mapping.end);
		map->code[i].reach = reach;
	}
}

/* Takes over a reference to @binary, which may be NULL. The caller sorts the map. */
static void append(struct code_map *map, const struct file_mapping *mapping, struct binary *binary)
{
	struct code code = { .mapping = *mapping, .binary = binary };

	code.mapping.path = binary ? binary_path(binary) : xasprintf("%s", mapping->path);
	map->code = xgrow(map->code, &map->capacity, map->count + 1, sizeof(code));
	map->code[map->count++] = code;
}

bool code_map_add(struct code_map *map, const struct file_mapping *mapping,
		  struct binaries *binaries, uint32_t pid)
{
	bool changed = false;

	retire(map, mapping->start, mapping->end);
	if (is_anonymous(mapping->path) || is_memfd(mapping->path))
		changed = add_jit(map, mapping->start, mapping->end);
	if (is_anonymous(mapping->path))
		return changed;
	for (struct code *old = map->code; old != map->code + map->count; old++) {
		if (!memcmp(&old->mapping, mapping, offsetof(struct file_mapping, path)) &&
		    !strcmp(old->mapping.path, mapping->path) && (old->binary || !binaries)) {
			old->retired = 0;
			return changed;
		}
	}
	append(map, mapping, binaries ? binaries_get(binaries, pid, mapping) : NULL);
	sort(map);
	return true;
}

static bool overlaps(const struct code *codes, size_t count, const struct file_mapping *mapping)
{
	for (size_t i = 0; i < count; i++) {
		if (!codes[i].retired && codes[i].mapping.start < mapping->end &&
		    mapping->start < codes[i].mapping.end)
			return true;
	}
	return false;
}

bool code_map_inherit(struct code_map *map, const struct code_map *parent)
{
	size_t own = map->count;
	bool changed = false;

	for (size_t i = 0; i < parent->count; i++) {
		const struct code *code = &parent->code[i];

		if (code->retired || overlaps(map->code, own, &code->mapping))
			continue;
		if (code->binary)
			binary_hold(code->binary);
		append(map, &code->mapping, code->binary);
	}
	sort(map);
	for (size_t i = 0; i < parent->nr_jit; i++)
		changed |= add_jit(map, parent->jit[i].start, parent->jit[i].end);
	return changed || map->count > own;
}

void code_map_retire_all(struct code_map *map)
{
	retire(map, 0, UINT64_MAX);
	map->nr_jit = 0;
}

/* Forget the code that has been retired for @periods. */
static bool forget_retired(struct code_map *map, unsigned int periods)
{
	size_t count = map->count;

	map->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct code *code = &map->code[i];

		if (code->retired && code->retired++ >= periods)
			release(code);
		else
			map->code[map->count++] = *code;
	}
	if (map->count == count)
		return false;
	sort(map);
	return true;
}

void code_map_open(struct code_map *map, struct binaries *binaries, uint32_t pid)
{
	forget_retired(map, 0);
	for (struct code *code = map->code; code != map->code + map->count; code++) {
		struct binary *binary;

		if (code->binary)
			continue;
		binary = binaries_get(binaries, pid, &code->mapping);
		release(code);
		code->binary = binary;
		code->mapping.path = binary_path(binary);
	}
}

bool code_map_age(struct code_map *map)
{
	return forget_retired(map, RETIRED_PERIODS);
}

void code_map_clear(struct code_map *map)
{
	while (map->count)
		release(&map->code[--map->count]);
	free(map->code);
	free(map->jit);
	*map = (struct code_map){ 0 };
}

bool code_map_has_file(const struct code_map *map, const char *name)
{
	for (const struct code *code = map->code; code != map->code + map->count; code++) {
		if (code->binary && strstr(binary_path(code->binary), name))
			return true;
	}
	return false;
}

/* Returns the first code that starts after @address, or else the end of the map. */
static const struct code *first_after(const struct code_map *map, uint64_t address)
{
	size_t low = 0, high = map->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (map->code[middle].mapping.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return map->code + low;
}

struct binary *code_map_find(const struct code_map *map, uint64_t address, uint64_t *file_offset)
{
	const struct code *code = first_after(map, address);
	struct binary *found = NULL;

	while (code != map->code && (--code)->reach > address) {
		uint64_t offset = address - code->mapping.start + code->mapping.offset;

		if (address >= code->mapping.end || !code->binary)
			continue;
		if (found && (offset != *file_offset || !binary_same(found, code->binary)))
			return NULL;
		found = code->binary;
		*file_offset = offset;
	}
	return found;
}

/* A file's variables come after its code, and before the next file's. */
struct binary *code_map_find_data(const struct code_map *map, uint64_t *address)
{
	const struct code *below = first_after(map, *address);
	uint64_t offset;

	do {
		if (below == map->code)
			return NULL;
	} while (!(--below)->binary);
	if (!code_map_find(map, below->mapping.start, &offset))
		return NULL;
	return binary_holds_data(below->binary, &below->mapping, address) ? below->binary : NULL;
}

bool code_map_is_jit(const struct code_map *map, uint64_t address)
{
	for (size_t i = 0; i < map->nr_jit; i++) {
		const struct binary *binary;
		uint64_t offset;

		if (address < map->jit[i].start || address >= map->jit[i].end)
			continue;
		binary = code_map_find(map, address, &offset);
		return !binary || is_memfd(binary_path(binary));
	}
	return false;
}
