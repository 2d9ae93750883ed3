/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface between a session (source/session.h) and its sources. A source explains each
 * failure but the sink's on standard error, and returns a negative errno.
 */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include <stddef.h>
#include <string.h>

#include "source/open_period.h"
#include "source/session.h"

#define MAX_SOURCES 8
/* What peek_time() returns when the sweep has nothing more. */
#define NO_ITEM UINT64_MAX

/* A sweep is one reading of all rings. Its kind says how much it takes. */
enum sweep {
	SWEEP_ROUTINE, /* events old enough that no ring can still get an older one */
	SWEEP_PERIOD, /* the same, as the last sweep of a period */
	SWEEP_DRAIN, /* all events up to now, as the last sweep of a period */
	SWEEP_LAST, /* everything, as the last sweep of the session */
};

/*
 * A session may start the kernel's source before its records can be named. It then goes through
 * the first periods twice, with the same calls. The other sources start after that.
 */
enum naming {
	NAMING_AT_ONCE,
	NAMING_DEFERRED, /* keep the records, and add only to the period's own figures */
	NAMING_CATCHING_UP, /* take the records that were kept, and none from the module */
};

/* Embed this in the source. */
struct source {
	const struct source_ops *ops;
};

/*
 * Only close() is required. Sources start in the order in which they were added, and stop and
 * close in reverse.
 */
struct source_ops {
	/* Do what is slow and needs the names, unless the session is to start at once. */
	int (*prepare)(struct source *source);
	int (*start)(struct source *source);
	/* The request's command has started as @pid, and has not been reaped. */
	int (*set_command)(struct source *source, uint32_t pid);
	/* Stop measuring. One SWEEP_LAST follows. */
	int (*stop)(struct source *source);
	void (*close)(struct source *source);

	/* Does it read the waits that process @pid records itself? This may be asked in a sweep. */
	bool (*follows)(struct source *source, uint32_t pid);

	/* A descriptor that is readable when a sweep is needed, or -1. */
	int (*fd)(struct source *source);
	/* When a sweep is needed in any case, or UINT64_MAX. */
	uint64_t (*deadline_ns)(struct source *source, uint64_t now_ns);
	/* Is a ring filling so fast that sweeps should hold back less? */
	bool (*is_backlogged)(struct source *source);

	/* Add the open waits to the open period. Unless @thorough, a costly search may be skipped. */
	int (*list_waiters)(struct source *source, bool thorough);
	/* The open period is ending: add the sums that are kept elsewhere. Its last sweep follows. */
	int (*end_period)(struct source *source);

	/* A sweep calls these in order. The session reads the clock after prepare_sweep(). */
	void (*prepare_sweep)(struct source *source, enum sweep sweep);
	/* Events up to @until_ns are wanted; UINT64_MAX means all that the rings hold. */
	int (*begin_sweep)(struct source *source, uint64_t until_ns);
	/* The time of the next item, or NO_ITEM. */
	uint64_t (*peek_time)(struct source *source);
	int (*emit_next)(struct source *source);
	/* Emit what keeps no order with events. The sweep has reached @time_ns. */
	int (*end_sweep)(struct source *source, enum sweep sweep, uint64_t time_ns);
	/* All that peek_time() offers must be taken, since the source cannot put an item back. */
	bool ends_own_sweep;
};

/* What a session shares with its sources. */
struct source_context {
	struct request request;
	struct capture *capture;
	struct capture_sink *sink; /* takes events; set before the sources start */
	struct open_period open; /* takes rows, timers and waiters */
	struct names *names;
	enum naming naming;
	size_t deferred_bytes; /* of the records that are kept */

	/* Sources set these as they open. */
	const struct kernel_layout *kernel; /* NULL unless kernel addresses are to be named */
	uint32_t hook; /* KONTEND_HOOK_* */
	bool has_waits; /* the origin keeps single waits, and not only their sums */
	bool has_own_periods; /* the source emits periods itself, and leaves @open empty */
	bool found_apps; /* set whenever an instrumented process is found */
	struct overlaps overlaps; /* set as files are read */

	struct source *sources[MAX_SOURCES];
	size_t nr_sources;
};

/* Add @source to the session, which closes it even if the rest of its opening fails. */
static inline void source_add(struct source_context *context, struct source *source,
			      const struct source_ops *ops)
{
	source->ops = ops;
	context->sources[context->nr_sources++] = source;
}

/* Run the body for each source that has the operation @op, in the order of their adding. */
#define for_each_source(source, context, op) \
	for (size_t i_ = 0;                  \
	     ((source) = next_source(context, &i_, offsetof(struct source_ops, op)));)

/* The kernel's source is the first. */
static inline size_t count_sources(const struct source_context *context)
{
	return context->naming == NAMING_AT_ONCE ? context->nr_sources : 1;
}

/* The first source from *@index on whose operation at @offset is set, or NULL. */
static inline struct source *next_source(const struct source_context *context, size_t *index,
					 size_t offset)
{
	while (*index < count_sources(context)) {
		struct source *source = context->sources[(*index)++];
		void (*op)(void);

		memcpy(&op, (const char *)source->ops + offset, sizeof(op));
		if (op)
			return source;
	}
	return NULL;
}

/* Is any of the WANT_* bits in @wants requested? */
static inline bool context_wants(const struct source_context *context, unsigned int wants)
{
	return context->request.wants & wants;
}

static inline uint32_t context_node(const struct source_context *context)
{
	return context->open.period.node;
}

#endif
