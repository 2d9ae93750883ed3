/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Timers, intervals, counters and a flight recorder for kernel modules, in the vocabulary
 * of the applications' <kontend/trace.h>. See Documentation/instrumenting-modules.rst.
 *
 * - Unless it says that it sleeps, a call works in any context, NMI included, takes no lock
 *   and cannot fail: what finds no room is counted as dropped.
 * - With KONTEND_DISABLE defined, all of this compiles to nothing and needs no kontend.ko.
 *   The arguments of what records something are then checked, but not evaluated.
 * - Names that start with __kontend or __KONTEND serve the macros, and are not for modules.
 */
#ifndef KONTEND_TRACE_H
#define KONTEND_TRACE_H

#include <linux/jump_label.h>
#include <linux/kontend_annotation.h>
#include <linux/module.h>
#include <linux/stdarg.h>

/* As a threshold: put nothing in the rings. Timers and counters keep their figures. */
#define KONTEND_LEVEL_OFF 3

/* This takes a declaration, and then the body that the function has with KONTEND_DISABLE. */
#ifdef KONTEND_DISABLE
#define __KONTEND_API(declaration, ...) \
	static inline declaration       \
	{                               \
		__VA_ARGS__;            \
	}                               \
	struct kontend_timer
#else
#define __KONTEND_API(declaration, ...) declaration
#endif

/* clang-format off */

/* Now, on CLOCK_MONOTONIC. */
__KONTEND_API(u64 kontend_time_ns(void), return 0);

/*
 * Names, which all modules share, last as long as kontend.ko. The text is copied, up to
 * KONTEND_MAX_NAME_BYTES. Those that no longer fit all get the id of "(too many names)".
 */
__KONTEND_API(u32 kontend_name(const char *text), return 0);
__KONTEND_API(u32 kontend_name_n(const char *text, size_t bytes), return 0);
/* The id of a name that exists, or else 0. */
__KONTEND_API(u32 kontend_find_name(const char *text), return 0);
/* The text of an id, or else NULL. */
__KONTEND_API(const char *kontend_name_text(u32 name), return NULL);

/* Intervals below the threshold are left out. It is kontend.ko's parameter "level". */
__KONTEND_API(void kontend_set_level(unsigned int level));
__KONTEND_API(unsigned int kontend_get_level(void), return KONTEND_LEVEL_OFF);

/* What kontend_timer_read() gives. Set @size to the size of the structure first. */
struct kontend_timer_summary {
	u32 size;
	u32 reserved;
	u64 count;
	u64 total_ns;
	u64 min_ns;
	u64 max_ns;
	u64 p50_ns; /* percentiles are within 12.5% */
	u64 p90_ns;
	u64 p99_ns;
};

#define KONTEND_TIMER_NO_SUMMARY (1U << 0) /* print none when the module unloads */

/*
 * Timers; the macros below are the usual way to them. One module's timers of one name are
 * one timer, which that module may use until it has unloaded. NULL is harmless.
 */
struct kontend_timer;

__KONTEND_API(struct kontend_timer *__kontend_timer(struct module *owner, const char *name,
						    const char *description, u32 flags),
		return NULL);
/* Sleeps. NULL if there is no memory, or loaded modules have 4,096 timers. */
#define kontend_timer(name, description, flags) \
	__kontend_timer(THIS_MODULE, name, description, flags)
__KONTEND_API(void kontend_timer_add(struct kontend_timer *timer, u64 ns));
/* Add the time since @begin_ns, which came from kontend_time_ns(). Returns the time now. */
__KONTEND_API(u64 kontend_timer_end(struct kontend_timer *timer, u64 begin_ns), return 0);
/* Add all that @from has measured to @into. @from keeps it too. */
__KONTEND_API(void kontend_timer_merge(struct kontend_timer *into, struct kontend_timer *from));
/* 0, or -EINVAL for no timer or a short size. */
__KONTEND_API(int kontend_timer_read(struct kontend_timer *timer,
				     struct kontend_timer_summary *summary),
		return 0);
/* Put the summary of one timer, or of all this module's, in the kernel log. */
__KONTEND_API(void kontend_timer_print(struct kontend_timer *timer));
__KONTEND_API(void __kontend_print_timers(struct module *owner));
#define kontend_print_timers() __kontend_print_timers(THIS_MODULE)

/*
 * Profilers. NULL stands for the default one, which all modules share and the macros write
 * to. Its intervals are only in the recorders' rings. Any other profiler is the module's
 * own, and keeps as many intervals as it was made for.
 */
struct kontend_profiler;

#define KONTEND_DEFAULT_INTERVALS (1U << 16)
#define KONTEND_MAX_INTERVALS (1U << 22)

/* These three sleep. Making one gives 0, -ENOMEM, or -EINVAL beyond KONTEND_MAX_INTERVALS. */
__KONTEND_API(int kontend_profiler_new_sized(struct kontend_profiler **profiler, u32 intervals),
		return (*profiler = NULL, 0));
__KONTEND_API(int kontend_profiler_copy(struct kontend_profiler *profiler,
					struct kontend_profiler **copy),
		return (*copy = NULL, 0));
__KONTEND_API(void kontend_profiler_free(struct kontend_profiler *profiler));
#define kontend_profiler_new(profiler) \
	kontend_profiler_new_sized(profiler, KONTEND_DEFAULT_INTERVALS)

/* Forget its intervals, zero its counters, and take @base_ns, or if that is 0 now, as its base. */
__KONTEND_API(void kontend_profiler_reset(struct kontend_profiler *profiler, u64 base_ns));
__KONTEND_API(u64 kontend_profiler_base_ns(struct kontend_profiler *profiler), return 0);
/* How many intervals it has lost since its reset. The rings count the default one's. */
__KONTEND_API(u64 kontend_profiler_dropped(struct kontend_profiler *profiler), return 0);

/* The times are those of kontend_time_ns(). An interval that ends before it starts is empty. */
__KONTEND_API(void kontend_profiler_interval(struct kontend_profiler *profiler, u32 name,
					     u64 start_ns, u64 end_ns, unsigned int level));
__KONTEND_API(void kontend_profiler_add(struct kontend_profiler *profiler, u32 name, s64 delta));
__KONTEND_API(void kontend_profiler_set(struct kontend_profiler *profiler, u32 name, s64 value));
__KONTEND_API(s64 kontend_profiler_counter(struct kontend_profiler *profiler, u32 name), return 0);

/* Later releases may add fields at the end. */
struct kontend_interval {
	const char *name;
	s64 start_ns; /* since the base time */
	s64 end_ns;
	u32 level;
	u32 tid; /* 0 in an interrupt */
};

/*
 * Pass intervals to @callback in the order that they were added, and counters in that of
 * their names' ids. A result other than 0 ends the read, which then returns it. Reading the
 * default profiler's intervals gives -EOPNOTSUPP.
 */
typedef int (*kontend_interval_fn)(const struct kontend_interval *interval, void *data);
typedef int (*kontend_counter_fn)(const char *name, s64 value, void *data);
__KONTEND_API(int kontend_profiler_read_intervals(struct kontend_profiler *profiler,
						  kontend_interval_fn callback, void *data),
		return 0);
__KONTEND_API(int kontend_profiler_read_counters(struct kontend_profiler *profiler,
						 kontend_counter_fn callback, void *data),
		return 0);

/* Ticks are those of the rings' clock. These write whatever the threshold is. */
__KONTEND_API(u64 __kontend_ticks(void), return 0);
__KONTEND_API(u64 __kontend_timer_end(struct kontend_timer *timer, u64 begin_ticks), return 0);
__KONTEND_API(void __kontend_timer_add(struct kontend_timer *timer, s64 ticks));
__KONTEND_API(__printf(1, 2) void __kontend_log(const char *format, ...));
__KONTEND_API(__printf(1, 0) void __kontend_vlog(const char *format, va_list arguments));
__KONTEND_API(void __kontend_message(u32 type, const void *text, size_t bytes));
__KONTEND_API(void __kontend_entry(u32 type, u64 key, u64 data));
__KONTEND_API(void __kontend_call(u32 function));
__KONTEND_API(void __kontend_return(u32 function));
__KONTEND_API(void __kontend_scope_end(u32 name, u64 start_ticks, unsigned int level));

/* clang-format on */

/* What KONTEND_TIMER() leaves for kontend.ko. Its size lets it grow. */
struct __kontend_declaration {
	u32 size;
	u32 flags;
	const char *name;
	const char *description;
	struct kontend_timer *timer; /* set before any code of the module runs */
};

#ifndef KONTEND_DISABLE

DECLARE_STATIC_KEY_FALSE(kontend_annotating);
extern unsigned int __kontend_threshold;
int __kontend_declaration_set(const char *text, const struct kernel_param *parameter);

/* Whether a recorder would get something of @level. The flight recorder's is important. */
#define kontend_enabled(level) \
	(static_branch_unlikely(&kontend_annotating) && (level) >= READ_ONCE(__kontend_threshold))

/*
 * A module's parameters are the one table of its own making that another module can find.
 * So declarations are parameters, which nobody can see or set, and need no call to register.
 */
#define __KONTEND_DECLARE(name, declaration) \
	module_param_cb(name, &__kontend_declaration_ops, declaration, 0)
#ifndef __KONTEND_ITSELF
/* These are the module's own, since unloading reads them after it has released kontend.ko. */
static const struct kernel_param_ops __kontend_declaration_ops = {
	.set = __kontend_declaration_set,
};

__KONTEND_DECLARE(__kontend_instrumented, NULL);
#endif

#define __KONTEND_TIMER(id, text, timer_flags)                       \
	static struct __kontend_declaration __kontend_timer_##id = { \
		.size = sizeof(struct __kontend_declaration),        \
		.flags = timer_flags,                                \
		.name = #id,                                         \
		.description = text,                                 \
	};                                                           \
	__KONTEND_DECLARE(__kontend_timer_##id, &__kontend_timer_##id)
#define KONTEND_TIMER_ID(name) (__kontend_timer_##name.timer)

static __always_inline u32 __kontend_cached_name(u32 *cache, const char *text)
{
	u32 name = READ_ONCE(*cache);

	if (unlikely(!name)) {
		name = kontend_name(text);
		WRITE_ONCE(*cache, name);
	}
	return name;
}

#define __KONTEND_CONSTANT_NAME(text)                          \
	({                                                     \
		static u32 __kontend_cache;                    \
		__kontend_cached_name(&__kontend_cache, text); \
	})
#define __KONTEND_DO(call) ((void)(call))
#define __KONTEND_CLEANUP(function) __cleanup(function)

#else

#define kontend_enabled(level) ((void)sizeof(level), 0)
#define __KONTEND_TIMER(id, ...) \
	static struct kontend_timer *const __kontend_timer_##id __maybe_unused
#define KONTEND_TIMER_ID(name) ((typeof(__kontend_timer_##name))NULL)
#define __KONTEND_CONSTANT_NAME(...) 0U
#define __KONTEND_DO(call) (0 ? (void)(call) : (void)0)
#define __KONTEND_CLEANUP(...)

#endif

#define __KONTEND_IF(level, call) (kontend_enabled(level) ? (void)(call) : (void)0)

/* A name's id. A string literal is looked up only once. */
#define KONTEND_NAME(text) \
	(__builtin_constant_p(text) ? __KONTEND_CONSTANT_NAME(text) : kontend_name(text))

/* At file scope. A quiet timer prints no summary when its module unloads. */
#define KONTEND_TIMER(name, description) __KONTEND_TIMER(name, description, 0)
#define KONTEND_TIMER_QUIET(name, description) \
	__KONTEND_TIMER(name, description, KONTEND_TIMER_NO_SUMMARY)

/* The begin macro declares a variable: use it once in a block, and end in the same block. */
#define KONTEND_TIMER_BEGIN(name) const u64 __kontend_begin_##name = __kontend_ticks()
#define KONTEND_TIMER_END(name) \
	__KONTEND_DO(__kontend_timer_end(KONTEND_TIMER_ID(name), __kontend_begin_##name))
#define KONTEND_TIMER_END_AND_BEGIN(name, next) \
	const u64 __kontend_begin_##next =      \
		__kontend_timer_end(KONTEND_TIMER_ID(name), __kontend_begin_##name)
#define KONTEND_TIMER_ADD(name, ns) __KONTEND_DO(kontend_timer_add(KONTEND_TIMER_ID(name), ns))
#define KONTEND_TIMER_MERGE(into, from) \
	__KONTEND_DO(kontend_timer_merge(KONTEND_TIMER_ID(into), KONTEND_TIMER_ID(from)))
#define KONTEND_TIMER_PRINT(name) __KONTEND_DO(kontend_timer_print(KONTEND_TIMER_ID(name)))

/* A local sum of stretches, which storing adds to the timer of its name as one measurement. */
#define KONTEND_ACCUMULATOR(name) u64 __kontend_sum_##name __maybe_unused = 0
#define KONTEND_ACCUMULATOR_BEGIN(name) __KONTEND_DO(__kontend_sum_##name -= __kontend_ticks())
#define KONTEND_ACCUMULATOR_END(name) __KONTEND_DO(__kontend_sum_##name += __kontend_ticks())
#define KONTEND_ACCUMULATOR_END_AND_BEGIN(name, next) \
	__KONTEND_DO(__kontend_hand_over(&__kontend_sum_##name, &__kontend_sum_##next))
#define KONTEND_ACCUMULATOR_STORE(name) \
	__KONTEND_DO(__kontend_store(KONTEND_TIMER_ID(name), &__kontend_sum_##name))

static __always_inline void __kontend_hand_over(u64 *ending, u64 *beginning)
{
	u64 now = __kontend_ticks();

	*ending += now;
	*beginning -= now;
}

static __always_inline void __kontend_store(struct kontend_timer *timer, u64 *sum)
{
	__kontend_timer_add(timer, *sum);
	*sum = 0;
}

struct __kontend_scope {
	u64 start_ticks; /* 0 unless it is being recorded */
	u32 name;
	unsigned int level;
};

static __always_inline struct __kontend_scope __kontend_enter_scope(u32 name, unsigned int level)
{
	return (struct __kontend_scope){ __kontend_ticks(), name, level };
}

static __always_inline void __kontend_leave_scope(const struct __kontend_scope *scope)
{
	if (unlikely(scope->start_ticks))
		__kontend_scope_end(scope->name, scope->start_ticks, scope->level);
}

/* An interval from here to wherever the block is left. @name is a string. */
#define KONTEND_SCOPE(name) KONTEND_SCOPE_LEVEL(name, KONTEND_LEVEL_INFO)
#define KONTEND_SCOPE_LEVEL(name, level)                                                          \
	const struct __kontend_scope __UNIQUE_ID(kontend_scope) __maybe_unused __KONTEND_CLEANUP( \
		__kontend_leave_scope) =                                                          \
		kontend_enabled(level) ? __kontend_enter_scope(KONTEND_NAME(name), level) :       \
					 (struct __kontend_scope)                                 \
	{                                                                                         \
	}

/* An interval with explicit times, and counters. @name is a string. */
#define KONTEND_INTERVAL(name, start_ns, end_ns) \
	KONTEND_INTERVAL_LEVEL(name, start_ns, end_ns, KONTEND_LEVEL_INFO)
#define KONTEND_INTERVAL_LEVEL(name, start_ns, end_ns, level) \
	__KONTEND_IF(level,                                   \
		     kontend_profiler_interval(NULL, KONTEND_NAME(name), start_ns, end_ns, level))
#define KONTEND_COUNTER_ADD(name, delta) \
	__KONTEND_DO(kontend_profiler_add(NULL, KONTEND_NAME(name), delta))
#define KONTEND_COUNTER_SET(name, value) \
	__KONTEND_DO(kontend_profiler_set(NULL, KONTEND_NAME(name), value))
/* Reset the default profiler, with now as its base time. */
#define kontend_reset() __KONTEND_DO(kontend_profiler_reset(NULL, 0))

/*
 * The flight recorder. Text is cut at KONTEND_MAX_MESSAGE_BYTES, and marked if so. @type is
 * a name's id. While nothing records, the arguments are not evaluated.
 */
#define kontend_log(...) __KONTEND_IF(KONTEND_LEVEL_IMPORTANT, __kontend_log(__VA_ARGS__))
#define kontend_vlog(format, arguments) \
	__KONTEND_IF(KONTEND_LEVEL_IMPORTANT, __kontend_vlog(format, arguments))
#define kontend_log_message(type, text, bytes) \
	__KONTEND_IF(KONTEND_LEVEL_IMPORTANT, __kontend_message(type, text, bytes))
#define kontend_log_entry(type, key, data) \
	__KONTEND_IF(KONTEND_LEVEL_IMPORTANT, __kontend_entry(type, key, data))

static __always_inline u32 __kontend_enter_function(u32 function)
{
	__kontend_call(function);
	return function;
}

static __always_inline void __kontend_leave_function(const u32 *function)
{
	if (unlikely(*function))
		__kontend_return(*function);
}

/* Record that the enclosing function was entered, or is being left. */
#define KONTEND_FUNCTION_ENTER() \
	__KONTEND_IF(KONTEND_LEVEL_IMPORTANT, __kontend_call(__KONTEND_CONSTANT_NAME(__func__)))
#define KONTEND_FUNCTION_EXIT() \
	__KONTEND_IF(KONTEND_LEVEL_IMPORTANT, __kontend_return(__KONTEND_CONSTANT_NAME(__func__)))
/* Record the function's entry here, and its return wherever the block is left. */
#define KONTEND_FUNCTION()                                                            \
	const u32 __UNIQUE_ID(kontend_function)                                       \
	__maybe_unused __KONTEND_CLEANUP(__kontend_leave_function) =                  \
		kontend_enabled(KONTEND_LEVEL_IMPORTANT) ?                            \
			__kontend_enter_function(__KONTEND_CONSTANT_NAME(__func__)) : \
			0

#endif
