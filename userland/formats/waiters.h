/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The shown nodes of a linked wait graph. Write errors are left in the stream. */
#ifndef FORMATS_WAITERS_H
#define FORMATS_WAITERS_H

#include <stdio.h>

#include "analysis/wait_graph.h"

/* It shows the stack of each holder that is not running, and with @all_stacks of each waiter. */
void waiters_write_text(FILE *out, const struct wait_graph *graph, bool all_stacks);
void waiters_write_json(FILE *out, const struct wait_graph *graph);

#endif
