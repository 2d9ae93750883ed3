/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that prints tables of counters at the end of each period. */
#ifndef FORMATS_COUNTER_TABLE_H
#define FORMATS_COUNTER_TABLE_H

#include <stdio.h>

#include "capture/stream.h"

/* Each table shows at most @limit processes or threads, the busiest. */
struct capture_sink *counter_table_new(FILE *out, size_t limit);
/* Give it the dictionary, before the first item. */
void counter_table_use(struct capture_sink *sink, const struct capture *capture);
void counter_table_free(struct capture_sink *sink);

#endif
