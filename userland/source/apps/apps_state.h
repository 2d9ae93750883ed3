/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of the applications' source share. */
#ifndef SOURCE_APPS_APPS_STATE_H
#define SOURCE_APPS_APPS_STATE_H

#include "ring/merge.h"
#include "source/apps/app.h"
#include "source/apps/app_filter.h"
#include "source/apps/listener.h"
#include "source/apps/targets.h"
#include "util/alloc.h"

struct apps {
	struct source source;
	struct source_context *context;
	struct app_filter filter;
	struct listener *listener; /* or NULL */
	struct targets targets;
	uint64_t next_search_ns;
	uint64_t next_reaping_ns;
	bool reads_history; /* all that the memory holds is read once, and nothing is followed */
	uint64_t start_ns;
	struct intern refused; /* pids */
	struct intern followed; /* pid -> whether its memory was read, since the last period */

	struct app **items;
	size_t count;
	size_t capacity;
	size_t nr_rings;

	struct ring_merge merge;
	size_t merge_capacity;
	uint64_t newest_ns;
	bool ends_period;
	bool lists_waiters;
	bool has_reaped; /* in this sweep */
	bool backlogged;
};

extern const struct source_ops apps_ops;

static inline struct apps *apps_of(struct source *source)
{
	return container_of(source, struct apps, source);
}

#endif
