/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module's sampler. It has a recorder of its own, so that samples and waits never take each
 * other's room. Every failure but the sink's is explained before it is returned.
 */
#ifndef SOURCE_MODULE_SAMPLER_H
#define SOURCE_MODULE_SAMPLER_H

#include "source/counters/series.h"
#include "source/request.h"

struct sampler;

/* Gets each record of a process, after its samples have been emitted. */
typedef int (*sampler_process_fn)(void *data, const struct kontend_sample_record *record);

/* The module must be loaded. Samples go to @writer. NULL after a message. */
struct sampler *sampler_open(const struct request *request, const struct sample_writer *writer,
			     sampler_process_fn found_process, void *data);
/* NULL is harmless. */
void sampler_close(struct sampler *sampler);

/* Also listens for "kontend watch". */
int sampler_start(struct sampler *sampler);
/* Sample the command that has started as @pid. */
int sampler_follow(struct sampler *sampler, uint32_t pid);
/* Stop, and emit all that is left, with the closing values. */
int sampler_stop(struct sampler *sampler);

/* Add the descriptors that are readable when sampler_emit() has work to @epoll, once started. */
int sampler_wake(const struct sampler *sampler, int epoll);
/* Emit the list of counters. It comes before any sample, and again after a dictionary's reset. */
int sampler_list(struct sampler *sampler);
/* Serve "kontend watch", and emit the new samples. */
int sampler_emit(struct sampler *sampler);

#endif
