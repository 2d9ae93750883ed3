// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/labels.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/message.h"

#define NAME_OF(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : LABEL_UNKNOWN)

static const char *const lock_types[] = {
	[KONTEND_LOCK_SPINLOCK] = "spinlock",
	[KONTEND_LOCK_RWLOCK_READ] = "rwlock:R",
	[KONTEND_LOCK_RWLOCK_WRITE] = "rwlock:W",
	[KONTEND_LOCK_MUTEX] = "mutex",
	[KONTEND_LOCK_RWSEM_READ] = "rwsem:R",
	[KONTEND_LOCK_RWSEM_WRITE] = "rwsem:W",
	[KONTEND_LOCK_PERCPU_RWSEM_READ] = "percpu-rwsem:R",
	[KONTEND_LOCK_PERCPU_RWSEM_WRITE] = "percpu-rwsem:W",
	[KONTEND_LOCK_RT_MUTEX] = "rt-mutex",
	[KONTEND_LOCK_SEMAPHORE] = "semaphore",
};

const char *lock_type_name(unsigned int type)
{
	return NAME_OF(lock_types, type);
}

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

const char *named_by_name(unsigned int named_by)
{
	static const char *const names[] = {
		[NAMED_BY_NONE] = "none",     [NAMED_BY_CALLER] = "caller",
		[NAMED_BY_CACHE] = "cache",   [NAMED_BY_MEMBER] = "member",
		[NAMED_BY_SYMBOL] = "symbol",
	};

	return NAME_OF(names, named_by);
}

const char *key_name(enum key key)
{
	static const char *const names[NR_KEYS] = {
		[KEY_LOCK] = "lock",	   [KEY_ADDRESS] = "address", [KEY_TYPE] = "type",
		[KEY_CALLER] = "caller",   [KEY_STACK] = "stack",     [KEY_THREAD] = "thread",
		[KEY_PROCESS] = "process", [KEY_CGROUP] = "cgroup",   [KEY_CPU] = "cpu",
		[KEY_HOLDER] = "holder",   [KEY_NODE] = "node",
	};

	return names[key];
}

static const char *string_or_unknown(const struct capture *capture, uint32_t string)
{
	return string ? capture_string(capture, string) : LABEL_UNKNOWN;
}

static char *copy(const char *text)
{
	return xasprintf("%s", text);
}

char *frame_label(const struct capture *capture, uint32_t frame)
{
	const struct capture_frame *entry = capture_frame(capture, frame);

	if (!entry->function && entry->object)
		return xasprintf("%s+%#x", capture_string(capture, entry->object), entry->offset);
	return copy(string_or_unknown(capture, entry->function));
}

static char *stack_label(const struct capture *capture, uint32_t stack, size_t max_frames)
{
	size_t nr_frames, length = 0, capacity = 0;
	const uint32_t *frames = capture_stack(capture, stack, &nr_frames);
	char *label = NULL;

	for (size_t i = 0; i < nr_frames && i < max_frames; i++) {
		char *frame = frame_label(capture, frames[i]);

		label = xgrow(label, &capacity, length + strlen(frame) + sizeof(" <- "), 1);
		length += sprintf(label + length, "%s%s", i ? " <- " : "", frame);
		free(frame);
	}
	return label ?: copy(LABEL_UNKNOWN);
}

static char *task_label(const struct capture *capture, uint32_t comm, uint32_t id)
{
	if (!comm && !id)
		return copy(LABEL_UNKNOWN);
	return xasprintf("%s/%u", string_or_unknown(capture, comm), id);
}

static char *waiter_label(const struct capture *capture, enum key key,
			  const struct capture_site *site)
{
	const struct capture_task *task = capture_task(capture, site->waiter);

	if (site->context != KONTEND_CONTEXT_TASK)
		return xasprintf("[%s]", context_name(site->context));
	if (key == KEY_THREAD)
		return task_label(capture, task->comm, task->tid);
	if (key == KEY_PROCESS)
		return task_label(capture, task->process_comm ?: task->comm, task->pid);
	return copy(string_or_unknown(capture, task->cgroup));
}

char *key_label(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu)
{
	const struct capture_site *entry = capture_site(capture, site);
	const struct capture_lock *lock = capture_lock(capture, entry->lock);
	const struct capture_task *holder = capture_task(capture, entry->holder);

	switch (key) {
	case KEY_LOCK:
		return copy(string_or_unknown(capture, lock->name));
	case KEY_ADDRESS:
		return lock->address ? xasprintf("%#" PRIx64, lock->address) : copy(LABEL_UNKNOWN);
	case KEY_TYPE:
		return copy(lock_type_name(entry->type));
	case KEY_CALLER:
		return stack_label(capture, entry->stack, 1);
	case KEY_STACK:
		return stack_label(capture, entry->stack, SIZE_MAX);
	case KEY_THREAD:
	case KEY_PROCESS:
	case KEY_CGROUP:
		return waiter_label(capture, key, entry);
	case KEY_CPU:
		return xasprintf("%u", cpu);
	case KEY_HOLDER:
		if (entry->holder_state == KONTEND_HOLDER_READERS)
			return copy(holder_state_name(entry->holder_state));
		return task_label(capture, holder->comm, holder->tid);
	case KEY_NODE:
		return copy(string_or_unknown(capture, capture_node(capture, entry->node)->name));
	case NR_KEYS:
		break;
	}
	abort();
}

int parse_choice(const char *option, const char *word, size_t length, const char *const *names,
		 size_t nr_names)
{
	char list[512] = "";

	for (size_t i = 0; i < nr_names; i++) {
		size_t used = strlen(list);

		if (strlen(names[i]) == length && !strncasecmp(word, names[i], length))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "", names[i]);
	}
	message("%s: '%.*s' is unknown; choose from %s", option, (int)length, word, list);
	return -EINVAL;
}

bool next_list_item(const char **list, const char **item, size_t *length)
{
	const char *end;

	if (!*list)
		return false;
	*item = *list + strspn(*list, " ");
	end = strchrnul(*item, ',');
	*list = *end ? end + 1 : NULL;
	while (end > *item && end[-1] == ' ')
		end--;
	*length = end - *item;
	return true;
}

int parse_lock_types(const char *option, const char *text, uint32_t *mask)
{
	const char *word;
	size_t length;

	while (next_list_item(&text, &word, &length)) {
		uint32_t found = 0;

		for (size_t type = 0; type < ARRAY_SIZE(lock_types); type++) {
			const char *name = lock_types[type];

			if (!strncasecmp(word, name, length) &&
			    (!name[length] || name[length] == ':'))
				found |= 1U << type;
		}
		if (!found)
			return parse_choice(option, word, length, lock_types,
					    ARRAY_SIZE(lock_types));
		*mask |= found;
	}
	return 0;
}
