/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The running machine in Prometheus' text format, version 0.0.4. Nothing here loads the module or
 * clears anything. The functions return 0, or a negative errno after a message, and then have
 * written nothing. Write errors are left in the stream.
 */
#ifndef SERVE_METRICS_H
#define SERVE_METRICS_H

#include <stdio.h>

#include "serve/conceal.h"
#include "serve/hot_locks.h"
#include "serve/resident_locks.h"

#define METRICS_DEFAULT_LOCKS 20
/* How the text always begins. */
#define METRICS_SIGNATURE "# HELP kontend_"

/* What can be found out with no history. A metric names at most @most_locks locks (0 for all). */
int metrics_write_once(FILE *out, size_t most_locks, unsigned int concealed);
/*
 * The same for a server, which has counted the waits for @types in @hot, and keeps @resident from
 * scrape to scrape.
 */
int metrics_write_served(FILE *out, size_t most_locks, uint32_t types, const struct hot_locks *hot,
			 struct resident_locks *resident);

#endif
