/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the lists of open waits found their holders. A wait that gives up has no other stack. */
#ifndef SOURCE_MODULE_OPEN_HOLDERS_H
#define SOURCE_MODULE_OPEN_HOLDERS_H

#include "source/module/blame.h"

/* Start with all zero but @context and @blames. */
struct open_holders {
	struct source_context *context;
	struct blames *blames;
	/* private: */
	struct kontend_holder_stack_record *next; /* that of the next waiter, or NULL */
	struct intern sightings; /* by lock and holder */
	uint32_t generation;
};

void open_holders_destroy(struct open_holders *holders);

/* @record is about the next waiter of the list. NULL says that this waiter has been dealt with. */
void open_holders_expect(struct open_holders *holders, const struct kontend_record *record);
/* Give @waiter, which was named from @key, and its site the stack of their holder. */
void open_holders_place(struct open_holders *holders, const struct kontend_key *key,
			struct capture_waiter *waiter);
/* Site @id, whose waits gave up after @ns at most, with what was last seen of its holder. */
uint32_t open_holders_recall(struct open_holders *holders, uint32_t id, uint64_t ns);

#endif
