/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing instrumented modules' annotations to the recorders' rings. */
#ifndef KONTEND_ANNOTATE_ANNOTATIONS_H
#define KONTEND_ANNOTATE_ANNOTATIONS_H

#include <linux/atomic.h>
#include <linux/types.h>

/* These two sleep. */
int kontend_annotations_alloc(void);
void kontend_annotations_free(void);

void kontend_annotations_write_interval(u32 name, u64 start_ns, u64 end_ns, unsigned int level);
void kontend_annotations_write_counter(u32 name, const atomic64_t *value);

#endif
