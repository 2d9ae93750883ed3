/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the environment asks for. A setuid program ignores all of it. */
#ifndef LIB_TRACE_SETTINGS_H
#define LIB_TRACE_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct settings {
	char ring_path[PATH_MAX]; /* absolute, or empty */
	char reader[256];
	uint32_t ring_bytes; /* 0 if rings are to grow as they are needed */
	uint32_t level; /* the threshold to start with */
	bool publish_malloc;
};

/*
 * Read the settings, under the setup lock. A variable keeps the first value that it was seen to
 * have, as a daemon may clear its environment and change directory before its first event.
 */
const struct settings *kontend_settings(void);

/*
 * For the command, before it starts a program: complain of bad values now, and mend or remove them,
 * so that the shim does not complain again in every process.
 */
void kontend_settings_mend_environment(void);

/* Round @bytes up to a power of two, within a ring's limits. */
uint32_t kontend_fit_ring_bytes(uint64_t bytes);

#pragma GCC visibility pop

#endif
