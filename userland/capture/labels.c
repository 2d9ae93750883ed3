// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/labels.h"

#include <inttypes.h>
#include <linux/kontend_annotation.h>

#include "util/alloc.h"

#define NAME_OF(names, index) \
	(((index) < ARRAY_SIZE(names) ? (names)[index] : NULL) ?: LABEL_UNKNOWN)

const char *holder_state_name(unsigned int state)
{
	static const char *const names[] = {
		[KONTEND_HOLDER_UNKNOWN] = LABEL_UNKNOWN,
		[KONTEND_HOLDER_READERS] = "readers",
		[KONTEND_HOLDER_RUNNING] = "running",
		[KONTEND_HOLDER_PREEMPTED] = "preempted",
		[KONTEND_HOLDER_IO] = "io",
		[KONTEND_HOLDER_ASLEEP] = "asleep",
		[KONTEND_HOLDER_LOCK_WAIT] = "lock-wait",
		[KONTEND_HOLDER_PROCESS] = "process",
		[KONTEND_HOLDER_THROTTLED] = "throttled",
		[KONTEND_HOLDER_RCU] = "rcu",
		[KONTEND_HOLDER_NOBODY] = "nobody",
	};

	return state == CAPTURE_HOLDER_INFERRED ? "inferred" : NAME_OF(names, state);
}

const char *context_name(unsigned int context)
{
	static const char *const names[] = {
		[KONTEND_CONTEXT_TASK] = "task",
		[KONTEND_CONTEXT_SOFTIRQ] = "softirq",
		[KONTEND_CONTEXT_HARDIRQ] = "hardirq",
		[KONTEND_CONTEXT_NMI] = "nmi",
	};

	return NAME_OF(names, context);
}

const char *hook_name(unsigned int hook)
{
	static const char *const names[] = {
		[KONTEND_HOOK_IDLE] = "idle",		[KONTEND_HOOK_FTRACE] = "ftrace",
		[KONTEND_HOOK_KRETPROBE] = "kretprobe", [KONTEND_HOOK_TRACEPOINT] = "tracepoint",
		[KONTEND_HOOK_PARAVIRT] = "paravirt",
	};

	return NAME_OF(names, hook);
}

const char *hook_meaning(unsigned int hook)
{
	static const char *const meanings[] = {
		[KONTEND_HOOK_IDLE] = "nothing is attached until a recorder runs",
		[KONTEND_HOOK_FTRACE] = "sees every spinlock wait",
		[KONTEND_HOOK_KRETPROBE] = "sees every spinlock wait, at a higher cost than ftrace",
		[KONTEND_HOOK_TRACEPOINT] = "misses each spinlock's first waiter",
		[KONTEND_HOOK_PARAVIRT] = "the tracepoints see every wait of a paravirtual guest",
	};

	return hook < ARRAY_SIZE(meanings) ? meanings[hook] : "a newer kind";
}

const char *named_by_name(unsigned int named_by)
{
	static const char *const names[] = {
		[NAMED_BY_NONE] = "none",     [NAMED_BY_CALLER] = "caller",
		[NAMED_BY_CACHE] = "cache",   [NAMED_BY_MEMBER] = "member",
		[NAMED_BY_SYMBOL] = "symbol", [NAMED_BY_TYPE] = "type",
		[NAMED_BY_PATH] = "path",     [NAMED_BY_ID] = "id",
	};

	return NAME_OF(names, named_by);
}

const char *level_name(unsigned int level)
{
	static const char *const names[] = {
		[KONTEND_LEVEL_DEBUG] = "debug",
		[KONTEND_LEVEL_INFO] = "info",
		[KONTEND_LEVEL_IMPORTANT] = "important",
	};

	return NAME_OF(names, level);
}

const char *scope_name(unsigned int scope)
{
	static const char *const names[NR_SCOPES] = {
		[SCOPE_THREAD] = "thread", [SCOPE_PROCESS] = "process", [SCOPE_SYSTEM] = "system",
		[SCOPE_CPU] = "cpu",	   [SCOPE_CGROUP] = "cgroup",
	};

	return NAME_OF(names, scope);
}

const char *unit_name(unsigned int unit)
{
	static const char *const names[NR_UNITS] = {
		[UNIT_COUNT] = "count",
		[UNIT_NS] = "ns",
		[UNIT_BYTES] = "bytes",
		[UNIT_HERTZ] = "hertz",
		[UNIT_THOUSANDTHS] = "thousandths",
		[UNIT_LETTER] = "letter",
	};

	return NAME_OF(names, unit);
}

const char *annotation_kind_name(unsigned int kind)
{
	static const char *const names[NR_ANNOTATION_KINDS] = {
		[ANNOTATION_MESSAGE] = "message",   [ANNOTATION_ENTRY] = "entry",
		[ANNOTATION_CALL] = "call",	    [ANNOTATION_RETURN] = "return",
		[ANNOTATION_INTERVAL] = "interval", [ANNOTATION_COUNTER] = "counter",
	};

	return NAME_OF(names, kind);
}

const char *annotation_type_name(const struct capture *capture,
				 const struct capture_annotation *annotation)
{
	if (annotation->name &&
	    (annotation->kind == ANNOTATION_MESSAGE || annotation->kind == ANNOTATION_ENTRY))
		return capture_string(capture, annotation->name);
	return annotation_kind_name(annotation->kind);
}

static const char *string_or_unknown(const struct capture *capture, uint32_t string)
{
	return string ? capture_string(capture, string) : LABEL_UNKNOWN;
}

char *string_label(const struct capture *capture, uint32_t string)
{
	return xasprintf("%s", string_or_unknown(capture, string));
}

char *frame_label(const struct capture *capture, uint32_t frame)
{
	const struct capture_frame *entry = capture_frame(capture, frame);

	if (!entry->function && entry->object)
		return xasprintf("%s+%#x", capture_string(capture, entry->object), entry->offset);
	return string_label(capture, entry->function);
}

char *task_label(const struct capture *capture, uint32_t comm, uint32_t id)
{
	if (!comm && !id)
		return xasprintf(LABEL_UNKNOWN);
	/* A holder that was an interrupt is named after its context. */
	if (!id && capture_string(capture, comm)[0] == '[')
		return string_label(capture, comm);
	return xasprintf("%s/%u", string_or_unknown(capture, comm), id);
}

char *subject_label(const struct capture *capture, const struct capture_sample *sample)
{
	const struct capture_task *task;

	switch (sample->scope) {
	case SCOPE_THREAD:
	case SCOPE_PROCESS:
		task = capture_task(capture, sample->subject);
		return task_label(capture,
				  (sample->scope == SCOPE_PROCESS ? task->process_comm : 0) ?:
					  task->comm,
				  sample->id);
	case SCOPE_NAMED:
		return sample->subject ? actor_label(capture, KEY_PROCESS, sample->subject,
						     KONTEND_CONTEXT_TASK) :
					 xasprintf("kernel");
	case SCOPE_CPU:
		return xasprintf("CPU %" PRIu64, sample->id);
	case SCOPE_CGROUP:
		return string_label(capture, sample->subject);
	default:
		return xasprintf("%s", scope_name(sample->scope));
	}
}

char *worker_label(const struct capture *capture, uint32_t id)
{
	const struct capture_node *node = capture_node(capture, id);
	const char *name = string_or_unknown(capture, node->name);

	if (!node->is_worker)
		return xasprintf("%s", name);
	return xasprintf("%s %s %" PRId64 "%s%s%s", name,
			 node->worker_type ? capture_string(capture, node->worker_type) : "worker",
			 node->worker, node->tag ? " (" : "", capture_string(capture, node->tag),
			 node->tag ? ")" : "");
}
