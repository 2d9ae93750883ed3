/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of the module's source share. */
#ifndef SOURCE_MODULE_KERNEL_STATE_H
#define SOURCE_MODULE_KERNEL_STATE_H

#include "names/locks.h"
#include "source/module/annotations.h"
#include "source/module/backlog.h"
#include "source/module/blame.h"
#include "source/module/open_holders.h"
#include "source/module/stack_samples.h"
#include "source/module/untimed.h"
#include "source/source.h"

struct kernel {
	struct source source;
	struct source_context *context;
	struct kontend *device;
	struct kernel_layout layout;
	struct annotations *annotations;
	struct spool *spool;
	struct stack_samples *samples;
	struct blames *blames;
	bool has_recorder; /* one of its own, and not the resident one */
	uint64_t collect_interval_ns;
	uint64_t next_collect_ns;
	bool overflowed; /* the last read found rows that a full table had folded */
	uint64_t next_refresh_ns;
	bool has_sleeps; /* the module knows them, and any resident recorder takes them */
	struct untimed untimed;
	struct open_holders open_holders;
	bool finds_holders; /* lists of waiters say where their holders are */
	bool searches; /* this list of waiters looks at all sleeping threads */
	uint64_t missed; /* without statistics, the recorder's count at the last period's end */

	struct kontend_reader *reader; /* NULL without events */
	uint64_t until_ns; /* of this sweep */
	const struct kontend_record *next; /* NULL when the sweep has ended */

	/* While naming is deferred, each of these gets one batch in a period. */
	struct backlog waiters;
	struct backlog rows;
	struct backlog events;
};

extern const struct source_ops kernel_ops;

static inline bool is_resident(const struct kernel *kernel)
{
	return kernel->context->request.origin == FROM_RESIDENT;
}

static inline bool defers(const struct kernel *kernel)
{
	return kernel->context->naming == NAMING_DEFERRED;
}

#endif
