// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/events.h"

#include <kontend/trace.h>
#include <linux/pid_namespace.h>

#include "clock.h"
#include "dispatch.h"
#include "guard.h"
#include "describe/task.h"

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

/* One event on its way to each ring that wants it. */
struct event {
	struct task_struct *task; /* NULL in an interrupt */
	unsigned long flags;
	unsigned long slots; /* those that are yet to be offered it */
	struct kontend_ring *ring; /* the one being written */
	u64 time;
	u8 context;
};

static noinline __cold bool idle_task_reaches_rings(void)
{
	if (rcu_is_watching() && cpu_online(raw_smp_processor_id()))
		return true;
	atomic_long_inc(&unreachable_events);
	return false;
}

/*
 * They are not on a CPU that is starting or deep in idle, where RCU would not protect them.
 * Outside noinstr code only an idle task gets there, which at first is known by its id alone.
 */
static __always_inline bool rings_in_reach(void)
{
	return likely(current->pid && !is_idle_task(current)) || idle_task_reaches_rings();
}

/* The recorder in the first of @slots, if it wants this CPU's events of @task. */
static __always_inline const struct kontend_listener *listener_for(unsigned long slots,
								   struct task_struct *task)
{
	const struct kontend_listener *listener =
		rcu_dereference_sched(kontend_listeners[__ffs(slots)]);

	/* A slot changes hands only a grace period after its bit was cleared. */
	if (unlikely(!listener || !raw_cpu_ptr(listener->sinks)->ring.header))
		return NULL;
	if (unlikely(listener->filter.by_task) &&
	    !kontend_filter_wants_task(&listener->filter, task))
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
	event->context = likely(in_task()) ? KONTEND_CONTEXT_TASK : interrupt_context_level();
	event->task = event->context == KONTEND_CONTEXT_TASK ? current : NULL;
	event->slots = READ_ONCE(kontend_annotation_slots);
	event->time = kontend_clock_read();
	return true;
}

static noinline void translate(struct kontend_annotation *record, struct pid_namespace *ns)
{
	record->header.tid = task_pid_nr_ns(current, ns);
	record->pid = task_tgid_nr_ns(current, ns);
}

/*
 * Room in the next ring that wants the event, with its annotation filled in, to complete and
 * commit(). After the last it leaves the guard, and returns NULL.
 */
static __always_inline void *next_record(struct event *event, u16 type, u32 name, u32 size)
{
	struct task_struct *task = event->task;

	for (; event->slots; event->slots &= event->slots - 1) {
		const struct kontend_listener *listener = listener_for(event->slots, task);
		struct kontend_annotation *record;

		if (unlikely(!listener))
			continue;
		event->ring = &raw_cpu_ptr(listener->sinks)->ring;
		record = kontend_ring_reserve(event->ring, size, event->time);
		if (unlikely(!record))
			continue;

		record->header.type = type;
		record->header.size = size;
		record->header.context = event->context;
		memset(record->header.reserved, 0, sizeof(record->header.reserved));
		record->header.tid = task ? task->pid : 0;
		record->header.time = event->time;
		record->name = name;
		record->pid = task ? task->tgid : 0;
		if (unlikely(listener->shape.pid_ns != &init_pid_ns) && task)
			translate(record, listener->shape.pid_ns);
		return record;
	}
	kontend_guard_leave(event->flags);
	return NULL;
}

static __always_inline void commit(struct event *event, void *record, u32 size)
{
	kontend_ring_commit(event->ring, record, size);
	event->slots &= event->slots - 1;
}

void __kontend_message(u32 type, const void *text, size_t bytes)
{
	u32 kept = min_t(size_t, bytes, KONTEND_MAX_MESSAGE_BYTES);
	struct kontend_message_record *record;
	u32 size = sizeof(*record) + ALIGN(kept, 8);
	struct event event = {};

	if (!begin(&event))
		return;
	while ((record = next_record(&event, KONTEND_RECORD_MESSAGE, type, size))) {
		record->text_offset = sizeof(*record);
		record->text_bytes = kept;
		record->flags = bytes > kept ? KONTEND_MESSAGE_TRUNCATED : 0;
		if (kept % 8)
			((u64 *)(record + 1))[kept / 8] = 0;
		memcpy(record + 1, text, kept);
		commit(&event, record, size);
	}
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
	struct kontend_entry_record *record;
	struct event event = {};

	if (!begin(&event))
		return;
	while ((record = next_record(&event, KONTEND_RECORD_ENTRY, type, sizeof(*record)))) {
		record->key = key;
		record->data = data;
		commit(&event, record, sizeof(*record));
	}
}
EXPORT_SYMBOL_GPL(__kontend_entry);

static void write_bare(u16 type, u32 name)
{
	struct kontend_annotation *record;
	struct event event = {};

	if (!begin(&event))
		return;
	while ((record = next_record(&event, type, name, sizeof(*record))))
		commit(&event, record, sizeof(*record));
}

void __kontend_call(u32 function)
{
	write_bare(KONTEND_RECORD_CALL, function);
}
EXPORT_SYMBOL_GPL(__kontend_call);

void __kontend_return(u32 function)
{
	write_bare(KONTEND_RECORD_RETURN, function);
}
EXPORT_SYMBOL_GPL(__kontend_return);

static __always_inline void write_interval(struct event *event, u32 name, u64 length_ns, u64 end_ns,
					   unsigned int level)
{
	struct kontend_interval_record *record;

	while ((record = next_record(event, KONTEND_RECORD_INTERVAL, name, sizeof(*record)))) {
		record->length_ns = length_ns;
		record->end_ns = end_ns;
		record->level = min_t(u32, level, KONTEND_LEVEL_IMPORTANT);
		record->reserved = 0;
		commit(event, record, sizeof(*record));
	}
}

void __kontend_scope_end(u32 name, u64 start_ticks, unsigned int level)
{
	struct event event = {};

	if (begin(&event))
		write_interval(&event, name,
			       kontend_clock_to_ns(kontend_clock_sub(event.time, start_ticks)), 0,
			       level);
}
EXPORT_SYMBOL_GPL(__kontend_scope_end);

void kontend_events_interval(u32 name, u64 start_ns, u64 end_ns, unsigned int level)
{
	struct event event = {};

	if (begin(&event))
		write_interval(&event, name, end_ns - start_ns, end_ns, level);
}

void kontend_events_counter(u32 name, const atomic64_t *value)
{
	struct kontend_counter_record *record;
	struct event event = {};

	if (!begin(&event))
		return;
	/* Read after the time, so that of several CPUs' records the latest has every change. */
	while ((record = next_record(&event, KONTEND_RECORD_COUNTER, name, sizeof(*record)))) {
		record->value = atomic64_read(value);
		commit(&event, record, sizeof(*record));
	}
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
