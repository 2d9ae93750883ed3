/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names that a compiler at run time writes to /tmp/perf-PID.map. The file is distrusted. */
#ifndef NAMES_PERF_MAP_H
#define NAMES_PERF_MAP_H

#include <stdbool.h>
#include <stdint.h>

#define PERF_MAP_OBJECT "[jit]"

struct perf_map;

/* The map of process @pid, in its own /tmp and under its own id. It is empty until an update. */
struct perf_map *perf_map_new(uint32_t pid);
void perf_map_free(struct perf_map *map);

/* Read what has been written since the last call. Returns true if there was anything. */
bool perf_map_update(struct perf_map *map);
/* The latest name for @address, or NULL. It lasts until the next update. */
const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *offset);

#endif
