/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process's address space, by what stands behind it. */
#ifndef SOURCE_COUNTERS_MAPPINGS_H
#define SOURCE_COUNTERS_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum mapping_kind {
	MAPPING_ANONYMOUS,
	MAPPING_FILE,
	MAPPING_SHARED,
	MAPPING_DEVICE,
	MAPPING_DMA_BUF,
	NR_MAPPING_KINDS,
};

/* Add up a /proc/PID/maps. False if it lists nothing, as for a process that has exited. */
bool mappings_add_up(FILE *maps, int64_t bytes[NR_MAPPING_KINDS]);

#endif
