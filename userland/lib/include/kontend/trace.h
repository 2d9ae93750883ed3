/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Timers, intervals, counters and a flight recorder for C and C++. Link with -lkontend.
 * They need neither the module nor privileges. See Documentation/instrumenting.rst.
 *
 * - Any thread may call anything. Unless it says otherwise, a call also works in a signal
 *   handler, leaves errno alone and cannot fail: what finds no room is counted as dropped.
 * - A function that can fail returns a negative errno.
 * - Unlike the device client in <kontend/kontend.h>, this half of the library has state for the
 *   whole process, and prints to standard error: timers' summaries at exit, and warnings about
 *   its environment variables. Loading libkontend.so reads those variables and registers fork
 *   handlers, whichever half is used, and dlclose() leaves it loaded.
 * - With KONTEND_DISABLE defined, all of this compiles to nothing and needs no library.
 *   The arguments of the macros and of kontend_log*() are then checked, but not evaluated.
 */
#ifndef KONTEND_TRACE_H
#define KONTEND_TRACE_H

#include <linux/kontend_annotation.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As a threshold: put nothing in the rings. Timers and counters keep their figures. */
#define KONTEND_LEVEL_OFF 3

/* Names that start with kontend__ or KONTEND__ serve the macros, and are not for programs. */
#define KONTEND__PASTE(a, b) a##b
#define KONTEND__JOIN(a, b) KONTEND__PASTE(a, b)
#define KONTEND__UNIQUE(prefix) KONTEND__JOIN(prefix, __COUNTER__)
#define KONTEND__UNUSED __attribute__((__unused__))
#define KONTEND__PRINTF(format, first) __attribute__((__format__(__printf__, format, first)))

#ifndef KONTEND_DISABLE
#if defined(__has_attribute) && __has_attribute(__noplt__)
#define KONTEND__API(result, declaration) __attribute__((__noplt__)) declaration
#else
#define KONTEND__API(result, declaration) declaration
#endif
#else
#define KONTEND__API(result, declaration) \
	static inline declaration         \
	{                                 \
		return result;            \
	}                                 \
	struct kontend__semicolon
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

/* Now, on the clock that the kernel's events share: CLOCK_MONOTONIC, outside time namespaces. */
KONTEND__API(0, uint64_t kontend_time_ns(void));

/*
 * Names. Intervals, counters and the types of entries and messages go by a name's id, which
 * lasts as long as the process and is the same in a forked child. The text is copied, up to
 * KONTEND_MAX_NAME_BYTES. After 131,072 names, a new one gets id 0, which is no name.
 */
KONTEND__API(0, uint32_t kontend_name(const char *text));
KONTEND__API(0, uint32_t kontend_name_n(const char *text, size_t bytes));
/* The id of a name that exists, or else 0. */
KONTEND__API(0, uint32_t kontend_find_name(const char *text));
/* The text of an id, which is never freed, or else NULL. */
KONTEND__API(NULL, const char *kontend_name_text(uint32_t name));

/* Intervals below the threshold are left out. It starts at KONTEND_LEVEL_INFO. */
KONTEND__API(, void kontend_set_level(unsigned int level));
KONTEND__API(KONTEND_LEVEL_OFF, unsigned int kontend_get_level(void));

/* What kontend_timer_read() gives. Set @size to the size of the structure first. */
struct kontend_timer_summary {
	uint32_t size;
	uint32_t reserved;
	uint64_t count;
	uint64_t total_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t p50_ns; /* percentiles are within 12.5% */
	uint64_t p90_ns;
	uint64_t p99_ns;
};

#define KONTEND_TIMER_NO_SUMMARY (1U << 0) /* print none at exit */

/*
 * Timers, by number; the macros below are the usual way to them. Timers of one name are one
 * timer, whichever file or library declares them. After 4,095, a new one gets number 0.
 */
KONTEND__API(0, uint32_t kontend_timer(const char *name, const char *description, uint32_t flags));
KONTEND__API(, void kontend_timer_add(uint32_t timer, uint64_t ns));
/* Add the time since @begin_ns, which came from kontend_time_ns(). Returns the time now. */
KONTEND__API(0, uint64_t kontend_timer_end(uint32_t timer, uint64_t begin_ns));
/* Add all that @from has measured to @into. @from keeps it too. */
KONTEND__API(, void kontend_timer_merge(uint32_t into, uint32_t from));
KONTEND__API(0, int kontend_timer_read(uint32_t timer, struct kontend_timer_summary *summary));
/* Print the summary of one timer, or of all. Not in a signal handler. */
KONTEND__API(0, int kontend_timer_print(uint32_t timer, FILE *file));
KONTEND__API(0, int kontend_print_timers(FILE *file));

/*
 * Profilers. NULL stands for the default one, which the macros write to and the kontend
 * command reads; it keeps its intervals in the rings, so only the newest. Any other is the
 * program's own and keeps its first 4,194,304. Apart from adding to the default profiler,
 * these are not for signal handlers.
 */
struct kontend_profiler;

/* Its base time is now. */
KONTEND__API((*profiler = NULL, 0), int kontend_profiler_new(struct kontend_profiler **profiler));
KONTEND__API((*copy = NULL, 0), int kontend_profiler_copy(struct kontend_profiler *profiler,
							  struct kontend_profiler **copy));
/* NULL is harmless. */
KONTEND__API(, void kontend_profiler_free(struct kontend_profiler *profiler));
/* Forget its intervals, zero its counters, and take @base_ns, or if that is 0 now, as its base. */
KONTEND__API(, void kontend_profiler_reset(struct kontend_profiler *profiler, uint64_t base_ns));
KONTEND__API(0, uint64_t kontend_profiler_base_ns(struct kontend_profiler *profiler));
/* How many intervals it has lost since its reset. */
KONTEND__API(0, uint64_t kontend_profiler_dropped(struct kontend_profiler *profiler));

/* The times are those of kontend_time_ns(). An interval that ends before it starts is empty. */
KONTEND__API(, void kontend_profiler_interval(struct kontend_profiler *profiler, uint32_t name,
					      uint64_t start_ns, uint64_t end_ns,
					      unsigned int level));
KONTEND__API(, void kontend_profiler_add(struct kontend_profiler *profiler, uint32_t name,
					 int64_t delta));
KONTEND__API(, void kontend_profiler_set(struct kontend_profiler *profiler, uint32_t name,
					 int64_t value));
KONTEND__API(0, int64_t kontend_profiler_counter(struct kontend_profiler *profiler, uint32_t name));

/* Later releases may add fields at the end. */
struct kontend_interval {
	const char *name;
	int64_t start_ns; /* since the base time */
	int64_t end_ns;
	uint32_t level;
	uint32_t tid;
};

/*
 * Call @callback for a snapshot: intervals in the order of their ends, counters in that of
 * their names' ids. A result other than 0 ends the read, which then returns it.
 */
typedef int (*kontend_interval_fn)(const struct kontend_interval *interval, void *data);
typedef int (*kontend_counter_fn)(const char *name, int64_t value, void *data);
KONTEND__API(0, int kontend_profiler_read_intervals(struct kontend_profiler *profiler,
						    kontend_interval_fn callback, void *data));
KONTEND__API(0, int kontend_profiler_read_counters(struct kontend_profiler *profiler,
						   kontend_counter_fn callback, void *data));

/* Write a capture file. A NULL @node is the host's name; the other strings may be NULL too. */
KONTEND__API(0, int kontend_profiler_save(struct kontend_profiler *profiler, const char *path,
					  const char *node, const char *worker_type,
					  const char *tag, int64_t worker_number));

/*
 * The flight recorder. Text is cut at KONTEND_MAX_MESSAGE_BYTES, and flagged if so. The first
 * two are as safe in a signal handler as snprintf() is with their format.
 */
KONTEND__API(, KONTEND__PRINTF(1, 2) void kontend_log(const char *format, ...));
KONTEND__API(, KONTEND__PRINTF(1, 0) void kontend_vlog(const char *format, va_list arguments));
KONTEND__API(, void kontend_log_message(uint32_t type, const void *text, size_t bytes));

/* Let `kontend counters` see malloc's statistics, from a thread that wakes once a second. */
KONTEND__API(0, int kontend_publish_malloc(void));

/* These write whatever the threshold is. */
KONTEND__API(, void kontend__entry(uint32_t type, uint64_t key, uint64_t data));
KONTEND__API(, void kontend__call(uint32_t function));
KONTEND__API(, void kontend__return(uint32_t function));
KONTEND__API(, void kontend__scope_end(uint32_t name, uint64_t start_ns, unsigned int level));

#ifndef KONTEND_DISABLE

extern const uint32_t *kontend__threshold;

/* Whether something of @level would be recorded. The flight recorder's is important. */
static inline int kontend_enabled(unsigned int level)
{
	return level >= __atomic_load_n(__atomic_load_n(&kontend__threshold, __ATOMIC_ACQUIRE),
					__ATOMIC_RELAXED);
}

static inline uint32_t kontend__cached_name(uint32_t *cache, const char *text)
{
	uint32_t name = __atomic_load_n(cache, __ATOMIC_ACQUIRE);

	if (__builtin_expect(!name, 0)) {
		name = kontend_name(text);
		__atomic_store_n(cache, name, __ATOMIC_RELEASE);
	}
	return name;
}

#define KONTEND__CONSTANT_NAME(text)                         \
	__extension__({                                      \
		static uint32_t kontend__cache;              \
		kontend__cached_name(&kontend__cache, text); \
	})
#define KONTEND__DO(call) ((void)(call))
#define KONTEND__CLEANUP(function) __attribute__((__cleanup__(function), __unused__))

/* The constructor lists a timer that never runs; a use before it has run declares it too. */
#define KONTEND__TIMER(name, description, flags)                                           \
	static inline uint32_t kontend__timer_##name(void)                                 \
	{                                                                                  \
		static uint32_t kontend__cache;                                            \
		uint32_t kontend__id = __atomic_load_n(&kontend__cache, __ATOMIC_ACQUIRE); \
		if (__builtin_expect(!kontend__id, 0)) {                                   \
			kontend__id = kontend_timer(#name, description, flags);            \
			__atomic_store_n(&kontend__cache, kontend__id, __ATOMIC_RELEASE);  \
		}                                                                          \
		return kontend__id;                                                        \
	}                                                                                  \
	__attribute__((__constructor__)) static void kontend__declare_##name(void)         \
	{                                                                                  \
		kontend__timer_##name();                                                   \
	}                                                                                  \
	struct kontend__semicolon
#define KONTEND_TIMER_ID(name) kontend__timer_##name()

#else

#pragma GCC diagnostic pop

#define kontend_enabled(level) ((void)sizeof(level), 0)
#define KONTEND__CONSTANT_NAME(text) 0U
#define KONTEND__DO(call) (0 ? (void)(call) : (void)0)
#define KONTEND__CLEANUP(function) KONTEND__UNUSED
#define KONTEND__TIMER(name, description, flags) \
	enum {                                   \
		kontend__timer_##name            \
	}
#define KONTEND_TIMER_ID(name) ((uint32_t)kontend__timer_##name)

#define kontend_log(...) KONTEND__DO(kontend_log(__VA_ARGS__))
#define kontend_log_message(...) KONTEND__DO(kontend_log_message(__VA_ARGS__))

#endif

/* A name's id. A string literal is looked up only once. */
#define KONTEND_NAME(text) \
	(__builtin_constant_p(text) ? KONTEND__CONSTANT_NAME(text) : kontend_name(text))

/* At file scope. A quiet timer prints no summary at exit. */
#define KONTEND_TIMER(name, description) KONTEND__TIMER(name, description, 0)
#define KONTEND_TIMER_QUIET(name, description) \
	KONTEND__TIMER(name, description, KONTEND_TIMER_NO_SUMMARY)

/* Beginning declares a variable, so it happens once in a block, and the end is in that block. */
#define KONTEND_TIMER_BEGIN(name) const uint64_t kontend__begin_##name = kontend_time_ns()
#define KONTEND_TIMER_END(name) \
	KONTEND__DO(kontend_timer_end(KONTEND_TIMER_ID(name), kontend__begin_##name))
#define KONTEND_TIMER_END_AND_BEGIN(name, next) \
	const uint64_t kontend__begin_##next =  \
		kontend_timer_end(KONTEND_TIMER_ID(name), kontend__begin_##name)
#define KONTEND_TIMER_ADD(name, ns) KONTEND__DO(kontend_timer_add(KONTEND_TIMER_ID(name), ns))
#define KONTEND_TIMER_MERGE(into, from) \
	KONTEND__DO(kontend_timer_merge(KONTEND_TIMER_ID(into), KONTEND_TIMER_ID(from)))
#define KONTEND_TIMER_PRINT(name) KONTEND__DO(kontend_timer_print(KONTEND_TIMER_ID(name), stderr))

/* A local sum of stretches, which storing adds to the timer of its name as one measurement. */
#define KONTEND_ACCUMULATOR(name) uint64_t kontend__sum_##name KONTEND__UNUSED = 0
#define KONTEND_ACCUMULATOR_BEGIN(name) KONTEND__DO(kontend__sum_##name -= kontend_time_ns())
#define KONTEND_ACCUMULATOR_END(name) KONTEND__DO(kontend__sum_##name += kontend_time_ns())
#define KONTEND_ACCUMULATOR_END_AND_BEGIN(name, next) \
	KONTEND__DO(kontend__hand_over(&kontend__sum_##name, &kontend__sum_##next))
#define KONTEND_ACCUMULATOR_STORE(name) \
	KONTEND__DO((KONTEND_TIMER_ADD(name, kontend__sum_##name), kontend__sum_##name = 0))

static inline void kontend__hand_over(uint64_t *ending, uint64_t *beginning)
{
	uint64_t now_ns = kontend_time_ns();

	*ending += now_ns;
	*beginning -= now_ns;
}

/* An interval from here to wherever the block is left. @name is a string. */
#define KONTEND_SCOPE(name) KONTEND_SCOPE_LEVEL(name, KONTEND_LEVEL_INFO)
#define KONTEND_SCOPE_LEVEL(name, level)                                                           \
	const struct kontend__scope KONTEND__UNIQUE(kontend__scope_)                               \
		KONTEND__CLEANUP(kontend__leave_scope) =                                           \
			kontend_enabled(level) ? kontend__enter_scope(KONTEND_NAME(name), level) : \
						 kontend__no_scope()

struct kontend__scope {
	uint64_t start_ns; /* 0 below the threshold */
	uint32_t name;
	unsigned int level;
};

static inline struct kontend__scope kontend__enter_scope(uint32_t name, unsigned int level)
{
	struct kontend__scope scope = { kontend_time_ns(), name, level };

	return scope;
}

static inline struct kontend__scope kontend__no_scope(void)
{
	struct kontend__scope scope = { 0, 0, 0 };

	return scope;
}

static inline void kontend__leave_scope(const struct kontend__scope *scope)
{
	if (scope->start_ns)
		kontend__scope_end(scope->name, scope->start_ns, scope->level);
}

#define KONTEND__IF(level, call) (kontend_enabled(level) ? (void)(call) : (void)0)

/* An interval with explicit times, and counters. @name is a string. */
#define KONTEND_INTERVAL(name, start_ns, end_ns) \
	KONTEND_INTERVAL_LEVEL(name, start_ns, end_ns, KONTEND_LEVEL_INFO)
#define KONTEND_INTERVAL_LEVEL(name, start_ns, end_ns, level) \
	KONTEND__IF(level,                                    \
		    kontend_profiler_interval(NULL, KONTEND_NAME(name), start_ns, end_ns, level))
#define KONTEND_COUNTER_ADD(name, delta) \
	KONTEND__DO(kontend_profiler_add(NULL, KONTEND_NAME(name), delta))
#define KONTEND_COUNTER_SET(name, value) \
	KONTEND__DO(kontend_profiler_set(NULL, KONTEND_NAME(name), value))
/* Reset the default profiler, with now as its base time. */
#define kontend_reset() KONTEND__DO(kontend_profiler_reset(NULL, 0))

/* Two numbers. @type is a name's id. */
#define kontend_log_entry(type, key, data) \
	KONTEND__IF(KONTEND_LEVEL_IMPORTANT, kontend__entry(type, key, data))

/* The function that these stand in was entered, or is left. */
#define KONTEND_FUNCTION_ENTER() \
	KONTEND__IF(KONTEND_LEVEL_IMPORTANT, kontend__call(KONTEND__CONSTANT_NAME(__func__)))
#define KONTEND_FUNCTION_EXIT() \
	KONTEND__IF(KONTEND_LEVEL_IMPORTANT, kontend__return(KONTEND__CONSTANT_NAME(__func__)))
/* Both: the first here, and the second wherever the block is left. */
#define KONTEND_FUNCTION()                                                                  \
	const uint32_t KONTEND__UNIQUE(kontend__function_)                                  \
		KONTEND__CLEANUP(kontend__leave_function) =                                 \
			kontend_enabled(KONTEND_LEVEL_IMPORTANT) ?                          \
				kontend__enter_function(KONTEND__CONSTANT_NAME(__func__)) : \
				0

static inline uint32_t kontend__enter_function(uint32_t function)
{
	kontend__call(function);
	return function + 1;
}

static inline void kontend__leave_function(const uint32_t *entered)
{
	if (*entered)
		kontend__return(*entered - 1);
}

#ifdef __cplusplus
}
#endif

/* Last, because it uses the above. */
#include <kontend/locks.h>

#endif
