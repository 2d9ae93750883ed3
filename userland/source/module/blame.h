/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fetches the records that the module's blames refer to, and puts them in sites. */
#ifndef SOURCE_MODULE_BLAME_H
#define SOURCE_MODULE_BLAME_H

#include "source/module/stack_samples.h"

struct blames;

struct blames *blames_new(struct source_context *context, struct kontend *device,
			  struct stack_samples *samples);
void blames_free(struct blames *blames);

/* The id of the stack in @record, which is that of @key's holder, or NULL if it was lost. */
uint32_t blames_name_stack(struct blames *blames, const struct kontend_holder_stack_record *record,
			   const struct kontend_key *key);
/* The id of @site, which was named from @key, with all that @blame adds. */
uint32_t blames_apply(struct blames *blames, uint32_t site, const struct kontend_key *key,
		      const struct kontend_blame *blame);

#endif
