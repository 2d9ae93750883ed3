// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/annotations.h"

#include <kontend/trace.h>
#include <linux/pid_namespace.h>

#include "clock.h"
#include "describe/task.h"
#include "guard.h"
#include "recorder/dispatch.h"

/* There is a buffer for each of task, softirq, hardirq and NMI context. */
#define NR_MESSAGE_BUFFERS 4

/* Messages are formatted in these buffers outside the guard, so that interrupts stay on. */
struct message_buffers {
	unsigned int used;
	char text[NR_MESSAGE_BUFFERS][KONTEND_MAX_MESSAGE_BYTES + 1];
};

static struct message_buffers __percpu *message_buffers __read_mostly;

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

/* The state of writing one annotation to each ring that wants it. */
struct event {
	struct task_struct *task; /* NULL in an interrupt */
	unsigned long flags;
	unsigned long recorders; /* the recorders that are yet to be offered it */
	struct kontend_ring *ring; /* the one being written */
	u64 time;
	u8 context;
};

static noinline __cold bool idle_task_can_write_rings(void)
{
	if (rcu_is_watching() && cpu_online(raw_smp_processor_id()))
		return true;
	atomic_long_inc(&unreachable_events);
	return false;
}

/*
 * RCU does not protect the rings on a CPU that is starting or deep in idle. Outside noinstr code,
 * only an idle task runs there. Early in a CPU's start, only its id of 0 identifies that task.
 */
static __always_inline bool can_write_rings(void)
{
	return likely(current->pid && !is_idle_task(current)) || idle_task_can_write_rings();
}

/* Returns the first of @recorders if it wants @task's annotations on this CPU, or else NULL. */
static __always_inline const struct kontend_recorder *recorder_for(unsigned long recorders,
								   struct task_struct *task)
{
	const struct kontend_recorder *recorder =
		rcu_dereference_sched(kontend_recorders[__ffs(recorders)]);

	/* An index is reused only a grace period after its bit was cleared. */
	if (unlikely(!recorder || !raw_cpu_ptr(recorder->cpus)->ring.header))
		return NULL;
	if (unlikely(recorder->filter.by_task) &&
	    !kontend_filter_wants_task(&recorder->filter, task))
		return NULL;
	return recorder;
}

/* Count the current context's event as dropped, from outside the guard. */
static noinline void refuse(void)
{
	struct task_struct *task = kontend_in_thread() ? current : NULL;
	unsigned long flags, recorders;

	local_irq_save(flags);
	recorders = can_write_rings() ? READ_ONCE(kontend_annotation_recorders) : 0;
	for (; recorders; recorders &= recorders - 1) {
		const struct kontend_recorder *recorder = recorder_for(recorders, task);

		if (recorder)
			kontend_ring_refuse(&raw_cpu_ptr(recorder->cpus)->ring);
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
	if (unlikely(!can_write_rings())) {
		kontend_guard_leave(event->flags);
		return false;
	}
	event->context = likely(in_task()) ? KONTEND_CONTEXT_TASK : interrupt_context_level();
	event->task = event->context == KONTEND_CONTEXT_TASK ? current : NULL;
	event->recorders = READ_ONCE(kontend_annotation_recorders);
	event->time = kontend_clock_read();
	return true;
}

static noinline void translate(struct kontend_annotation *record, struct pid_namespace *ns)
{
	record->header.tid = task_pid_nr_ns(current, ns);
	record->pid = task_tgid_nr_ns(current, ns);
}

/*
 * Reserve a record in the next ring that wants the annotation, and fill in its common part. The
 * caller completes it and calls commit(). After the last ring this leaves the guard, and returns
 * NULL.
 */
static __always_inline void *next_record(struct event *event, u16 type, u32 name, u32 size)
{
	struct task_struct *task = event->task;

	for (; event->recorders; event->recorders &= event->recorders - 1) {
		const struct kontend_recorder *recorder = recorder_for(event->recorders, task);
		struct kontend_annotation *record;

		if (unlikely(!recorder))
			continue;
		event->ring = &raw_cpu_ptr(recorder->cpus)->ring;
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
		if (unlikely(recorder->format.pid_ns != &init_pid_ns) && task)
			translate(record, recorder->format.pid_ns);
		return record;
	}
	kontend_guard_leave(event->flags);
	return NULL;
}

static __always_inline void commit(struct event *event, void *record, u32 size)
{
	kontend_ring_commit(event->ring, record, size);
	event->recorders &= event->recorders - 1;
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
	depth = this_cpu_inc_return(message_buffers->used) - 1;
	if (likely(depth < NR_MESSAGE_BUFFERS)) {
		char *text = this_cpu_ptr(message_buffers)->text[depth];

		__kontend_message(0, text,
				  vsnprintf(text, sizeof(message_buffers->text[0]), format,
					    arguments));
	} else {
		refuse();
	}
	this_cpu_dec(message_buffers->used);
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

void kontend_annotations_write_interval(u32 name, u64 start_ns, u64 end_ns, unsigned int level)
{
	struct event event = {};

	if (begin(&event))
		write_interval(&event, name, end_ns - start_ns, end_ns, level);
}

void kontend_annotations_write_counter(u32 name, const atomic64_t *value)
{
	struct kontend_counter_record *record;
	struct event event = {};

	if (!begin(&event))
		return;
	/* The value is read after the time, so the latest record on any CPU has every change. */
	while ((record = next_record(&event, KONTEND_RECORD_COUNTER, name, sizeof(*record)))) {
		record->value = atomic64_read(value);
		commit(&event, record, sizeof(*record));
	}
}

/* A second call is harmless, but the caller serialises calls. */
int kontend_annotations_alloc(void)
{
	if (!message_buffers)
		message_buffers = alloc_percpu(struct message_buffers);
	return message_buffers ? 0 : -ENOMEM;
}

void kontend_annotations_free(void)
{
	free_percpu(message_buffers);
}
