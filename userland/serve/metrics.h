/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running machine in Prometheus' text format, version 0.0.4. */
#ifndef SERVE_METRICS_H
#define SERVE_METRICS_H

#include <stdio.h>

#define METRICS_DEFAULT_LOCKS 20
/* How the text always begins. */
#define METRICS_SIGNATURE "# HELP kontend_"

/*
 * Name at most @most_locks of the resident recorder's locks (0 for all). Never loads the
 * module, and clears nothing. Returns 0, or a negative errno after a message, and then
 * has written nothing. Write errors are left in the stream.
 */
int metrics_write(FILE *out, size_t most_locks);

#endif
