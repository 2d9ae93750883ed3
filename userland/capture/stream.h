/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * How measurements travel: a source (the live machine, or files) adds names to a
 * capture's dictionary and pushes rows and events into a sink (a summary, a file,
 * a format that prints as it goes). Nothing in between keeps the events.
 *
 * Times are nanoseconds of the node's CLOCK_MONOTONIC.
 */
#ifndef CAPTURE_STREAM_H
#define CAPTURE_STREAM_H

#include <string.h>

#include "capture/capture.h"
#include "capture/stats.h"

/* Time that a site gains or loses in earlier periods. Only stages/passed_time.h makes these. */
struct row_amendment {
	uint64_t from_ns; /* if @to_ns is set, the row's own time passed between these too */
	uint64_t to_ns;
	uint64_t wait_ns;
	uint64_t spin_ns;
	bool takes_back;
};

/* The waits of one site that ended on one CPU in one period. */
struct capture_row {
	uint32_t site;
	uint32_t cpu;
	struct stats stats;
	struct row_amendment amendment;
};

/*
 * The holds of one lock, by one holder in one piece of code, that ended in one period while others
 * waited. The site has no waiter. Its type, and any stack, are those of a wait that they held up.
 * It has no holder if that was folded away, and only a node if the holds were dropped.
 */
struct capture_hold {
	uint32_t site;
	struct stats stats; /* wait_ns is the total, and spin_ns is 0 */
};

/* One wait. Where there are rows too, they already count it. */
struct capture_wait {
	uint32_t site;
	uint32_t cpu;
	uint64_t time_ns; /* its end */
	uint64_t seq;
	uint64_t wait_ns;
	uint64_t spin_ns;
	uint64_t nested_ns;
	int32_t result;
};

/* @wait as a waiter, in its last moment. */
static inline struct capture_waiter waiter_at_end(const struct capture_wait *wait)
{
	return (struct capture_waiter){
		.site = wait->site,
		.cpu = wait->cpu,
		.time_ns = wait->time_ns,
		.elapsed_ns = wait->wait_ns + wait->nested_ns,
	};
}

/* One event of instrumented code. */
struct capture_annotation {
	uint32_t node;
	uint32_t task; /* 0 in an interrupt */
	uint32_t cpu;
	uint32_t name; /* a string: the type, function, interval or counter; 0 for plain text */
	uint8_t kind; /* enum capture_annotation_kind */
	uint8_t flags; /* ANNOTATION_* bits */
	uint8_t context; /* KONTEND_CONTEXT_* */
	uint8_t level; /* of an interval: KONTEND_LEVEL_* */
	uint32_t depth; /* sources leave it 0: see stages/call_depth.h */
	uint64_t time_ns; /* when it was written */
	uint64_t seq;
	union {
		struct {
			const char *text; /* any bytes */
			uint32_t bytes;
		} message;
		struct {
			uint64_t key;
			uint64_t data;
		} entry;
		struct {
			uint64_t start_ns;
			uint64_t end_ns;
		} interval;
		int64_t value; /* of a counter */
	};
};

/* Is it the recorder's own note of what fired a trigger? */
static inline bool annotation_is_hit(const struct capture *capture,
				     const struct capture_annotation *annotation)
{
	return annotation->kind == ANNOTATION_MESSAGE && !annotation->task &&
	       !(annotation->flags & ANNOTATION_FROM_KERNEL) &&
	       !strcmp(capture_string(capture, annotation->name), "trigger");
}

/* What one timer measured in one period. Extremes are those since it began. */
struct capture_timer {
	uint32_t node;
	uint32_t task; /* its process, with the main thread's id; 0 in the kernel */
	uint32_t owner; /* a string: its module or program */
	uint32_t name;
	uint32_t description;
	struct stats stats; /* wait_ns is the total; failed and spin_ns are 0 */
};

/* Only in sums: a counter that a program keeps itself, for a process or the kernel. */
#define SCOPE_NAMED NR_SCOPES

/* The samples of one counter of one subject have equal bytes here. */
struct series_key {
	uint32_t node;
	uint32_t name;
	uint64_t scope;
	uint64_t id;
};

static inline struct series_key series_key(const struct capture_sample *sample)
{
	return (struct series_key){ sample->node, sample->name, sample->scope, sample->id };
}

/* How far a counter rose. A cumulative one falls only when its subject's id is used again. */
static inline uint64_t sample_rise(const struct capture_sample *from,
				   const struct capture_sample *to)
{
	return to->value > from->value ? (uint64_t)to->value - from->value : 0;
}

/*
 * Embed this in the consumer. For each period a source calls wait(), annotation() and
 * loss() in time order, among them counter() and sample(), which keep order only
 * within one counter of one subject. Then come period(), row() for each of its
 * rows, timer() for each timer that moved or is new, waiter() for each wait open at
 * its end (if it looked), hold() for each of its holds, and period_end(). A callback
 * must copy what it keeps, and stops the source by returning a negative errno.
 *
 * What a sink has no callback for goes to @next, if there is one. So a stage of a chain
 * sets only the callbacks that it cares about, and ends each with sink_*(sink->next, ...).
 */
struct capture_sink {
	struct capture_sink *next;
	int (*wait)(struct capture_sink *sink, const struct capture_wait *wait);
	int (*loss)(struct capture_sink *sink, const struct capture_loss *loss);
	int (*period)(struct capture_sink *sink, const struct capture_period *period);
	int (*row)(struct capture_sink *sink, const struct capture_row *row);
	int (*waiter)(struct capture_sink *sink, const struct capture_waiter *waiter);
	int (*period_end)(struct capture_sink *sink);
	int (*annotation)(struct capture_sink *sink, const struct capture_annotation *annotation);
	int (*timer)(struct capture_sink *sink, const struct capture_timer *timer);
	int (*counter)(struct capture_sink *sink, const struct capture_counter *counter);
	int (*sample)(struct capture_sink *sink, const struct capture_sample *sample);
	int (*hold)(struct capture_sink *sink, const struct capture_hold *hold);

	/*
	 * If the last sink has is_full(), a source of files asks it between two periods whether to
	 * collect the dictionary. It then calls keep_ids() down the chain. Each sink adds the ids that
	 * it still needs to @kept, and forgets the others. Nodes are pinned, as is what periods,
	 * timers, counters and samples refer to, and the names of annotations.
	 */
	bool (*is_full)(struct capture_sink *sink);
	void (*keep_ids)(struct capture_sink *sink, struct id_set *kept);
};

/* The first sink from @sink on that has @callback, or NULL. A source may skip what nobody takes. */
#define sink_taking(sink, callback)                   \
	({                                            \
		struct capture_sink *taker_ = (sink); \
		while (taker_ && !taker_->callback)   \
			taker_ = taker_->next;        \
		taker_;                               \
	})

#define DEFINE_SINK_CALL(kind)                                           \
	static inline int sink_##kind(struct capture_sink *sink,         \
				      const struct capture_##kind *item) \
	{                                                                \
		sink = sink_taking(sink, kind);                          \
		return sink ? sink->kind(sink, item) : 0;                \
	}

/* sink_wait(sink, wait) and so on emit an item to the first sink that takes it. */
DEFINE_SINK_CALL(wait)
DEFINE_SINK_CALL(loss)
DEFINE_SINK_CALL(period)
DEFINE_SINK_CALL(row)
DEFINE_SINK_CALL(waiter)
DEFINE_SINK_CALL(annotation)
DEFINE_SINK_CALL(timer)
DEFINE_SINK_CALL(counter)
DEFINE_SINK_CALL(sample)
DEFINE_SINK_CALL(hold)

static inline int sink_period_end(struct capture_sink *sink)
{
	sink = sink_taking(sink, period_end);
	return sink ? sink->period_end(sink) : 0;
}

static inline bool sink_is_full(struct capture_sink *sink)
{
	sink = sink_taking(sink, is_full);
	return sink && sink->is_full(sink);
}

static inline void sink_keep_ids(struct capture_sink *sink, struct id_set *kept)
{
	sink = sink_taking(sink, keep_ids);
	if (sink)
		sink->keep_ids(sink, kept);
}

static inline void waiters_keep_ids(const struct capture_waiter *waiters, size_t count,
				    struct id_set *kept)
{
	for (size_t i = 0; i < count; i++) {
		id_set_add(kept, CAPTURE_SITE, waiters[i].site);
		id_set_add(kept, CAPTURE_STACK, waiters[i].holder_stack);
	}
}

#endif
