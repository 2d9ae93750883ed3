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

#include "capture/capture.h"
#include "capture/stats.h"

/* Beside KONTEND_BLIND_*: the device was out of reach, so only applications were measured. */
#define CAPTURE_BLIND_KERNEL (1U << 16)
/* An application's memory was damaged, or the application could not be followed. */
#define CAPTURE_BLIND_APPLICATION (1U << 17)
#define CAPTURE_BLIND_KNOWN                                                     \
	(KONTEND_BLIND_SPINLOCKS | KONTEND_BLIND_CLOCK | CAPTURE_BLIND_KERNEL | \
	 CAPTURE_BLIND_APPLICATION)

/* A stretch of time, and what its rows do not hold. */
struct capture_period {
	uint32_t node;
	uint32_t blind; /* KONTEND_BLIND_* and CAPTURE_BLIND_* */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t dropped_count;
	uint64_t dropped_wait_ns;
	uint64_t dropped_spin_ns;
	uint64_t missed;
};

/* The waits of one site that ended on one CPU in one period. */
struct capture_row {
	uint32_t site;
	uint32_t cpu;
	struct stats stats;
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

/* A reason beside KONTEND_LOSS_*: an application wrote over its ring, or cut it short. */
#define CAPTURE_LOSS_DAMAGED 0x80

/* Events of any kind that a ring lost. */
struct capture_loss {
	uint32_t node;
	uint32_t cpu;
	uint64_t time_ns;
	uint64_t count;
	uint32_t reason; /* KONTEND_LOSS_* */
	uint32_t task; /* whose ring it is, in an application; 0 for the kernel's */
};

#define CAPTURE_ELAPSED_UNKNOWN UINT64_MAX

/* A wait that was open at @time_ns. */
struct capture_waiter {
	uint32_t site;
	uint32_t cpu;
	uint32_t holder_stack;
	uint32_t reserved;
	uint64_t time_ns;
	uint64_t wait_id;
	uint64_t elapsed_ns;
};

enum capture_annotation_kind {
	ANNOTATION_MESSAGE,
	ANNOTATION_ENTRY,
	ANNOTATION_CALL,
	ANNOTATION_RETURN,
	ANNOTATION_INTERVAL,
	ANNOTATION_COUNTER,
	NR_ANNOTATION_KINDS,
};

#define ANNOTATION_FROM_KERNEL (1U << 0)
#define ANNOTATION_TRUNCATED (1U << 1)
#define ANNOTATION_READ_BACK (1U << 2) /* no event, but a counter's value as its reader found it */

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

/* What one timer measured in one period. Extremes are those since it began. */
struct capture_timer {
	uint32_t node;
	uint32_t task; /* its process, with the main thread's id; 0 in the kernel */
	uint32_t owner; /* a string: its module or program */
	uint32_t name;
	uint32_t description;
	struct stats stats; /* wait_ns is the total; failed and spin_ns are 0 */
};

enum capture_scope {
	SCOPE_THREAD,
	SCOPE_PROCESS,
	SCOPE_SYSTEM,
	SCOPE_CPU,
	SCOPE_CGROUP,
	NR_SCOPES,
};

/* Only in sums: a counter that a program keeps itself, for a process or the kernel. */
#define SCOPE_NAMED NR_SCOPES

enum capture_unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_HERTZ,
	UNIT_THOUSANDTHS,
	UNIT_LETTER,
	NR_UNITS,
};

/* A sampled counter that the machine provides, or why it does not. Comes before its samples. */
struct capture_counter {
	uint32_t node;
	uint32_t name; /* a string, unique within its scope */
	uint32_t absent; /* a string, the reason; 0 if it is provided */
	uint8_t scope; /* enum capture_scope */
	uint8_t unit; /* enum capture_unit */
	uint8_t cumulative; /* 1 if it only grows, so that its rate is what matters */
	uint8_t reserved;
};

/* One value of a sampled counter. It holds until the next. */
struct capture_sample {
	uint32_t node;
	uint32_t name;
	uint32_t subject; /* a task, for a thread or process; a string, the path, for a cgroup */
	uint8_t scope; /* enum capture_scope */
	uint8_t reserved[3];
	uint64_t id; /* of the thread, process, CPU or cgroup; 0 for the system */
	uint64_t time_ns;
	int64_t value;
};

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
 * its end (if it looked), and period_end(). A callback must copy what it keeps, and
 * stops the source by returning a negative errno.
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

static inline int sink_period_end(struct capture_sink *sink)
{
	sink = sink_taking(sink, period_end);
	return sink ? sink->period_end(sink) : 0;
}

#endif
