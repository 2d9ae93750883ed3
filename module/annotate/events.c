// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/events.h"

#include <kontend/trace.h>
#include <linux/pid_namespace.h>

#include "clock.h"
#include "dispatch.h"
#include "guard.h"
#include "source/pairing.h"

/* One for each of task, softirq, hardirq and NMI. */
#define NR_DRAFTS 4

/* Where messages are formatted: outside the guard, so that interrupts stay on meanwhile. */
struct drafts {
	unsigned int used;
	char text[NR_DRAFTS][KONTEND_MAX_MESSAGE_BYTES + 1];
};

static struct drafts __percpu *drafts __read_mostly;

static atomic_long_t unreachable_events;

static int set_unreachable(const char *text, const struct kernel_param *parameter)
{
	return -EPERM;
}

static int get_unreachable(char *buffer, const struct kernel_param *parameter)
{
	return sysfs_emit(buffer, "%ld\n", atomic_long_read(&unreachable_events));
}

static const struct kernel_param_ops unreachable_ops = {
	.set = set_unreachable,
	.get = get_unreachable,
};
module_param_cb(unreachable_events, &unreachable_ops, NULL, 0444);
MODULE_PARM_DESC(unreachable_events, "Shows the annotations lost on idle or starting CPUs");

/* One event on its way. */
struct event {
	struct task_struct *task; /* NULL in an interrupt */
	unsigned long flags;
	u64 time;
};

/* They are not on a CPU that is starting or deep in idle, where RCU would not protect them. */
static __always_inline bool rings_in_reach(void)
{
	if (likely(rcu_is_watching() && cpu_online(raw_smp_processor_id())))
		return true;
	atomic_long_inc(&unreachable_events);
	return false;
}

/* The recorder in the first of @slots, if it wants this CPU's events of @task. */
static __always_inline const struct kontend_listener *listener_for(unsigned long slots,
								   struct task_struct *task)
{
	const struct kontend_listener *listener =
		rcu_dereference_sched(kontend_listeners[__ffs(slots)]);

	/* The slot may have changed hands since its bit was read. */
	if (!listener || !(listener->shape.flags & KONTEND_CONFIG_ANNOTATIONS) ||
	    !raw_cpu_ptr(listener->sinks)->ring.header)
		return NULL;
	if (listener->filter.by_task && !kontend_filter_wants_task(&listener->filter, task))
		return NULL;
	return listener;
}

/* Count the current context's event as dropped, from outside the guard. */
static noinline void refuse(void)
{
	struct task_struct *task = kontend_in_thread() ? current : NULL;
	unsigned long flags, slots;

	local_irq_save(flags);
	slots = rings_in_reach() ? READ_ONCE(kontend_annotation_slots) : 0;
	for (; slots; slots &= slots - 1) {
		const struct kontend_listener *listener = listener_for(slots, task);

		if (listener)
			kontend_ring_refuse(&raw_cpu_ptr(listener->sinks)->ring);
	}
	local_irq_restore(flags);
}

/* Enter the guard. The time is taken inside it, so that each ring is in order. */
static __always_inline bool begin(struct event *event)
{
	if (unlikely(!kontend_guard_enter(&event->flags))) {
		refuse();
		return false;
	}
	if (unlikely(!rings_in_reach())) {
		kontend_guard_leave(event->flags);
		return false;
	}
	event->task = kontend_in_thread() ? current : NULL;
	event->time = kontend_clock_read();
	return true;
}

static __always_inline void identify(struct kontend_annotation *record, struct task_struct *task,
				     struct pid_namespace *ns)
{
	if (!task)
		return;
	record->header.tid = likely(ns == &init_pid_ns) ? task->pid : task_pid_nr_ns(task, ns);
	record->pid = likely(ns == &init_pid_ns) ? task->tgid : task_tgid_nr_ns(task, ns);
}

/* Write a record of @size bytes and then @text to every ring that wants it, and leave the guard. */
static __always_inline void finish(const struct event *event,
				   const struct kontend_annotation *draft, u32 size,
				   const void *text, u32 text_bytes)
{
	u32 whole = size + ALIGN(text_bytes, 8);
	unsigned long slots;

	for (slots = READ_ONCE(kontend_annotation_slots); slots; slots &= slots - 1) {
		const struct kontend_listener *listener = listener_for(slots, event->task);
		struct kontend_annotation *record;
		struct kontend_ring *ring;
		void *room;

		if (!listener)
			continue;
		ring = &raw_cpu_ptr(listener->sinks)->ring;
		room = kontend_ring_reserve(ring, whole, event->time);
		if (!room)
			continue;
		memcpy(room, draft, size);
		if (text_bytes) {
			*(u64 *)(room + whole - 8) = 0;
			memcpy(room + size, text, text_bytes);
		}
		record = room;
		record->header.size = whole;
		record->header.context = interrupt_context_level();
		record->header.time = event->time;
		identify(record, event->task, listener->shape.pid_ns);
		kontend_ring_commit(ring, &record->header, whole);
	}
	kontend_guard_leave(event->flags);
}

#define ANNOTATION(kind, id)                                     \
	{                                                        \
		.header.type = KONTEND_RECORD_##kind, .name = id \
	}
#define FINISH(event, record) finish(event, (const void *)(record), sizeof(*(record)), NULL, 0)

void __kontend_message(u32 type, const void *text, size_t bytes)
{
	const struct kontend_message_record record = {
		.annotation = ANNOTATION(MESSAGE, type),
		.text_offset = sizeof(record),
		.text_bytes = min_t(size_t, bytes, KONTEND_MAX_MESSAGE_BYTES),
		.flags = bytes > KONTEND_MAX_MESSAGE_BYTES ? KONTEND_MESSAGE_TRUNCATED : 0,
	};
	struct event event;

	if (begin(&event))
		finish(&event, (const void *)&record, sizeof(record), text, record.text_bytes);
}
EXPORT_SYMBOL_GPL(__kontend_message);

void __kontend_vlog(const char *format, va_list arguments)
{
	unsigned int depth;

	preempt_disable();
	depth = this_cpu_inc_return(drafts->used) - 1;
	if (likely(depth < NR_DRAFTS)) {
		char *text = this_cpu_ptr(drafts)->text[depth];

		__kontend_message(0, text,
				  vsnprintf(text, sizeof(drafts->text[0]), format, arguments));
	} else {
		refuse();
	}
	this_cpu_dec(drafts->used);
	preempt_enable();
}
EXPORT_SYMBOL_GPL(__kontend_vlog);

void __kontend_log(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	__kontend_vlog(format, arguments);
	va_end(arguments);
}
EXPORT_SYMBOL_GPL(__kontend_log);

void __kontend_entry(u32 type, u64 key, u64 data)
{
	const struct kontend_entry_record record = { ANNOTATION(ENTRY, type), key, data };
	struct event event;

	if (begin(&event))
		FINISH(&event, &record);
}
EXPORT_SYMBOL_GPL(__kontend_entry);

static void write_bare(const struct kontend_annotation *record)
{
	struct event event;

	if (begin(&event))
		FINISH(&event, record);
}

void __kontend_call(u32 function)
{
	write_bare(&(struct kontend_annotation)ANNOTATION(CALL, function));
}
EXPORT_SYMBOL_GPL(__kontend_call);

void __kontend_return(u32 function)
{
	write_bare(&(struct kontend_annotation)ANNOTATION(RETURN, function));
}
EXPORT_SYMBOL_GPL(__kontend_return);

void __kontend_scope_end(u32 name, u64 start_ticks, unsigned int level)
{
	struct kontend_interval_record record = {
		.annotation = ANNOTATION(INTERVAL, name),
		.level = min_t(u32, level, KONTEND_LEVEL_IMPORTANT),
	};
	struct event event;

	if (!begin(&event))
		return;
	record.length_ns = kontend_clock_to_ns(kontend_clock_sub(event.time, start_ticks));
	FINISH(&event, &record);
}
EXPORT_SYMBOL_GPL(__kontend_scope_end);

void kontend_events_interval(u32 name, u64 start_ns, u64 end_ns, unsigned int level)
{
	const struct kontend_interval_record record = {
		.annotation = ANNOTATION(INTERVAL, name),
		.length_ns = end_ns - start_ns,
		.end_ns = end_ns,
		.level = level,
	};
	struct event event;

	if (begin(&event))
		FINISH(&event, &record);
}

void kontend_events_counter(u32 name, const atomic64_t *value)
{
	struct kontend_counter_record record = { ANNOTATION(COUNTER, name) };
	struct event event;

	if (!begin(&event))
		return;
	/* After the time, so that of several CPUs' records the latest has every change. */
	record.value = atomic64_read(value);
	FINISH(&event, &record);
}

/* Repeating this is harmless, but the caller keeps two calls apart. */
int kontend_events_alloc(void)
{
	if (!drafts)
		drafts = alloc_percpu(struct drafts);
	return drafts ? 0 : -ENOMEM;
}

void kontend_events_free(void)
{
	free_percpu(drafts);
}
