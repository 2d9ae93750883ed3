/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A gzipped pprof profile, with symbols and no addresses. Write errors are left in the stream. */
#ifndef FORMATS_PPROF_H
#define FORMATS_PPROF_H

#include <stdio.h>

#include "analysis/ranking.h"

#define PPROF_QUERY                                                                          \
	((struct query){ .keys = { KEY_STACK, KEY_LOCK, KEY_THREAD, KEY_PROCESS, KEY_CGROUP, \
				   KEY_HOLDER, KEY_NODE },                                   \
			 .nr_keys = 7 })

/*
 * A sample for each group. Its stack is KEY_HOLDER_STACK if @ranking has that key, or else KEY_STACK,
 * which it must then have. The other keys become labels.
 */
void pprof_write(FILE *out, const struct ranking *ranking);

#endif
