/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Teaches the module from its stack samples, and completes the records that refer to one. */
#ifndef SOURCE_MODULE_STACK_SAMPLES_H
#define SOURCE_MODULE_STACK_SAMPLES_H

#include <kontend/kontend.h>

#include "source/module/spool.h"
#include "source/source.h"

struct stack_samples;

/* A record's key and stack, as names/names.h takes them. */
struct wait_place {
	const struct kontend_record *record;
	const struct kontend_key *key;
	const struct kontend_stack *stack;
};

struct stack_samples *stack_samples_new(struct source_context *context, struct kontend *device,
					struct spool *spool);
void stack_samples_free(struct stack_samples *samples);

/* Take those that the device's recorder has, if it wants sleeps. */
int stack_samples_read(struct stack_samples *samples);
/* The same, but the caller accounts for the sleeps that got none, and explains an error. */
int stack_samples_drain(struct stack_samples *samples, uint64_t *unsampled);
/* A kontend_record_fn whose @data is the samples. It skips records of other types. */
int stack_samples_take(const struct kontend_record *record, void *data);
/* What came of the sample @id, until the next call; or NULL. */
const struct unwound_stack *stack_samples_find(struct stack_samples *samples, uint64_t id);
/*
 * If @place refers to a sample, point it at a completed copy, which lasts until the next call.
 * Its type may have changed, and it has no blame.
 */
void stack_samples_complete(struct stack_samples *samples, struct wait_place *place);

#endif
