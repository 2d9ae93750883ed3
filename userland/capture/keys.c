// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "capture/cgroup_path.h"
#include "capture/holder_code.h"
#include "capture/labels.h"
#include "capture/lock_types.h"
#include "util/alloc.h"

static char *lock_label(const struct capture *capture, struct key_value lock)
{
	return string_label(capture, capture_lock(capture, lock.id)->name);
}

static char *lock_cell(const struct capture *capture, struct key_value lock)
{
	char *name = lock_label(capture, lock), *cell;

	if (capture_lock(capture, lock.id)->named_by != NAMED_BY_CALLER)
		return name;
	cell = xasprintf("(in %s)", name);
	free(name);
	return cell;
}

static const char *lock_named_by(const struct capture *capture, struct key_value lock)
{
	return named_by_name(capture_lock(capture, lock.id)->named_by);
}

static char *address_label(const struct capture *capture, struct key_value lock)
{
	uint64_t address = capture_lock(capture, lock.id)->address;

	return address ? xasprintf("%#" PRIx64, address) : xasprintf(LABEL_UNKNOWN);
}

static char *address_cell(const struct capture *capture, struct key_value lock)
{
	char *cell = address_label(capture, lock), *name = lock_cell(capture, lock);

	xappendf(&cell, " %s", name);
	if (capture_lock(capture, lock.id)->pid)
		xappendf(&cell, " (pid %u)", capture_lock(capture, lock.id)->pid);
	free(name);
	return cell;
}

static char *address_space(const struct capture *capture, struct key_value lock)
{
	const struct capture_lock *entry = capture_lock(capture, lock.id);

	return xasprintf("%u %u", entry->pid, entry->memory);
}

static char *object_label(const struct capture *capture, struct key_value lock)
{
	return string_label(capture, capture_lock(capture, lock.id)->object);
}

static char *type_label(const struct capture *capture, struct key_value type)
{
	return xasprintf("%s", lock_type_name(type.id));
}

static char *frames_label(const struct capture *capture, uint32_t stack, size_t max_frames)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, stack, &nr_frames);
	char *label = NULL;

	for (size_t i = 0; i < nr_frames && i < max_frames; i++) {
		char *frame = frame_label(capture, frames[i]);

		xappendf(&label, "%s%s", i ? " <- " : "", frame);
		free(frame);
	}
	return label ?: xasprintf(LABEL_UNKNOWN);
}

static char *caller_label(const struct capture *capture, struct key_value stack)
{
	return frames_label(capture, stack.id, 1);
}

static char *holder_caller_label(const struct capture *capture, struct key_value stack)
{
	return frame_label(capture, holder_code_caller(capture, stack.id, stack.state));
}

static char *stack_label(const struct capture *capture, struct key_value stack)
{
	return frames_label(capture, stack.id, SIZE_MAX);
}

static char *stack_lines(const struct capture *capture, struct key_value stack)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, stack.id, &nr_frames);
	char *lines = xasprintf("%s", "");

	for (size_t i = 0; i < nr_frames; i++) {
		if (capture_frame(capture, frames[i])->line)
			xappendf(&lines, "%zu:%u ", i, capture_frame(capture, frames[i])->line);
	}
	return lines;
}

/* NULL if the waiter is a task. */
static char *interrupt_label(struct key_value waiter)
{
	if (waiter.state == KONTEND_CONTEXT_TASK)
		return NULL;
	return xasprintf("[%s]", context_name(waiter.state));
}

static char *thread_label(const struct capture *capture, struct key_value waiter)
{
	const struct capture_task *task = capture_task(capture, waiter.id);

	return interrupt_label(waiter) ?: task_label(capture, task->comm, task->tid);
}

static char *process_label(const struct capture *capture, struct key_value waiter)
{
	const struct capture_task *task = capture_task(capture, waiter.id);
	uint32_t comm = task->process_comm ?: task->comm;

	return interrupt_label(waiter) ?: task_label(capture, comm, task->pid);
}

static char *comm_label(const struct capture *capture, struct key_value waiter)
{
	uint32_t comm = capture_task(capture, waiter.id)->comm;

	return interrupt_label(waiter) ?: string_label(capture, comm);
}

static char *cgroup_label(const struct capture *capture, struct key_value waiter)
{
	uint32_t cgroup = capture_task(capture, waiter.id)->cgroup;

	return interrupt_label(waiter) ?: string_label(capture, cgroup);
}

static const char *cgroup_pod(const struct capture *capture, struct key_value waiter)
{
	return capture_string(capture, capture_task(capture, waiter.id)->pod);
}

static char *cgroup_cell(const struct capture *capture, struct key_value waiter)
{
	const char *pod = cgroup_pod(capture, waiter);
	char *cell = cgroup_label(capture, waiter);

	if (*pod)
		xappendf(&cell, " (pod %s)", pod);
	return cell;
}

static char *number_label(const struct capture *capture, struct key_value number)
{
	return xasprintf("%u", number.id);
}

static const char *holder_state(const struct capture *capture, struct key_value holder)
{
	return holder_state_name(holder.state);
}

static const char *holder_cgroup(const struct capture *capture, struct key_value holder)
{
	return capture_string(capture, capture_task(capture, holder.id)->cgroup);
}

static const char *throttled_by(const struct capture *capture, struct key_value holder)
{
	return capture_string(capture, holder.throttled_by);
}

static char *holder_label(const struct capture *capture, struct key_value holder)
{
	const struct capture_task *task = capture_task(capture, holder.id);

	if (holder.state == KONTEND_HOLDER_READERS || holder.state == KONTEND_HOLDER_NOBODY)
		return xasprintf("%s", holder_state(capture, holder));
	return task_label(capture, task->comm, task->tid);
}

static char *holder_cell(const struct capture *capture, struct key_value holder)
{
	const char *cgroup = holder_cgroup(capture, holder);
	char *cell = holder_label(capture, holder);

	if (holder.state < KONTEND_HOLDER_RUNNING || holder.state == KONTEND_HOLDER_NOBODY)
		return cell;
	xappendf(&cell, " (%s", holder_state(capture, holder));
	if (holder.throttled_by)
		xappendf(&cell, " by %s", throttled_by(capture, holder));
	if (cgroup_path_tells(cgroup) && strcmp(cgroup, throttled_by(capture, holder)) != 0)
		xappendf(&cell, ", in %s", cgroup);
	xappendf(&cell, ")");
	return cell;
}

static char *node_label(const struct capture *capture, struct key_value node)
{
	return string_label(capture, capture_node(capture, node.id)->name);
}

static char *interval_label(const struct capture *capture, struct key_value interval)
{
	if (interval.id == CAPTURE_INTERVAL_UNKNOWN)
		return xasprintf(LABEL_INTERVAL_LOST);
	return interval.id ? string_label(capture, interval.id) : xasprintf(LABEL_NO_INTERVAL);
}

static char *holder_interval_label(const struct capture *capture, struct key_value interval)
{
	return interval.state ? interval_label(capture, interval) : xasprintf(LABEL_UNKNOWN);
}

/* clang-format off */
const struct key_info key_table[NR_KEYS] = {
	[KEY_LOCK] = {
		"lock", "lock", "LOCK", "the name of the lock or of its class", SITE_PART_LOCK,
		.flags = KEY_IN_WAIT_JSON | KEY_COUNTS_LOCKS | KEY_STABLE_FIELDS,
		.label = lock_label,
		.cell = lock_cell,
		.fields = { { "named_by", lock_named_by } },
	},
	[KEY_ADDRESS] = {
		"address", "address", "ADDRESS", "each single lock", SITE_PART_LOCK,
		.flags = KEY_IN_WAIT_JSON | KEY_SHOWS_ADDRESS,
		.label = address_label,
		.cell = address_cell,
		.detail = address_space,
		.implies = &key_table[KEY_LOCK],
	},
	[KEY_TYPE] = {
		"type", "type", "TYPE", "the type of lock", SITE_PART_TYPE,
		.flags = KEY_IN_WAIT_JSON | KEY_ALWAYS_SHOWN,
		.label = type_label,
	},
	[KEY_CALLER] = {
		"caller", "caller", "CALLER", "the function that took the lock", SITE_PART_STACK,
		.flags = KEY_IN_WAIT_JSON,
		.label = caller_label,
	},
	[KEY_STACK] = {
		"stack", "stack", "STACK", "the whole stack of the wait", SITE_PART_STACK,
		.form = KEY_FORM_STACK,
		.flags = KEY_IN_WAIT_JSON,
		.label = stack_label,
		.detail = stack_lines,
	},
	[KEY_THREAD] = {
		"thread", "thread", "THREAD", "the thread that waited", SITE_PART_WAITER,
		.flags = KEY_IN_WAIT_JSON | KEY_ENDS_IN_ID,
		.alias = "tid",
		.label = thread_label,
	},
	[KEY_PROCESS] = {
		"process", "process", "PROCESS", "the process that waited", SITE_PART_WAITER,
		.flags = KEY_IN_WAIT_JSON | KEY_ENDS_IN_ID,
		.alias = "pid",
		.label = process_label,
	},
	[KEY_CGROUP] = {
		"cgroup", "cgroup", "CGROUP", "the cgroup that waited", SITE_PART_WAITER,
		.flags = KEY_IN_WAIT_JSON,
		.label = cgroup_label,
		.cell = cgroup_cell,
		.fields = { { "pod", cgroup_pod } },
	},
	[KEY_CPU] = {
		"cpu", "cpu", "CPU", "the CPU on which the wait ended", SITE_PART_CPU,
		.form = KEY_FORM_NUMBER,
		.label = number_label,
	},
	[KEY_HOLDER] = {
		"holder", "holder", "HOLDER", "the thread that held the lock", SITE_PART_HOLDER,
		.flags = KEY_IN_WAIT_JSON | KEY_ENDS_IN_ID,
		.label = holder_label,
		.cell = holder_cell,
		.fields = { { "holder_state", holder_state }, { "holder_cgroup", holder_cgroup },
			    { "throttled_by", throttled_by, .is_not_in_csv = true } },
	},
	[KEY_NODE] = {
		"node", "node", "NODE", "the machine", SITE_PART_NODE,
		.flags = KEY_IN_WAIT_JSON,
		.label = node_label,
	},
	[KEY_INTERVAL] = {
		"interval", "interval", "INTERVAL", "the interval around the wait",
		SITE_PART_INTERVAL,
		.flags = KEY_NEEDS_EVENTS,
		.label = interval_label,
	},
	[KEY_COMM] = {
		"comm", "comm", "COMM", "the name of the threads that waited", SITE_PART_WAITER,
		.label = comm_label,
	},
	[KEY_HOLDER_CALLER] = {
		"holder-caller", "holder_caller", "HOLDER'S CALLER", "the function that let go of the lock",
		SITE_PART_HOLDER_STACK,
		.flags = KEY_IN_WAIT_JSON,
		.label = holder_caller_label,
	},
	[KEY_HOLDER_STACK] = {
		"holder-stack", "holder_stack", "HOLDER'S STACK", "the holder's whole stack as it let go",
		SITE_PART_HOLDER_STACK,
		.form = KEY_FORM_STACK,
		.flags = KEY_IN_WAIT_JSON,
		.label = stack_label,
		.detail = stack_lines,
	},
	[KEY_HOLDER_INTERVAL] = {
		"holder-interval", "holder_interval", "HOLDER'S INTERVAL", "the interval that the holder was in",
		SITE_PART_HOLDER_INTERVAL,
		.flags = KEY_NEEDS_EVENTS,
		.label = holder_interval_label,
	},
	[KEY_OBJECT] = {
		"object", "object", "OBJECT", "the lock's file, mount, process or socket",
		SITE_PART_LOCK,
		.flags = KEY_IN_WAIT_JSON,
		.label = object_label,
	},
};
/* clang-format on */

struct key_value key_value(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu)
{
	const struct capture_site *entry = capture_site(capture, site);

	switch (key_table[key].part) {
	case SITE_PART_LOCK:
		return (struct key_value){ .id = entry->lock };
	case SITE_PART_TYPE:
		return (struct key_value){ .id = entry->type };
	case SITE_PART_STACK:
		return (struct key_value){ .id = entry->stack };
	case SITE_PART_WAITER:
		return (struct key_value){ .id = entry->waiter, .state = entry->context };
	case SITE_PART_CPU:
		return (struct key_value){ .id = cpu };
	case SITE_PART_HOLDER:
		return (struct key_value){ entry->holder, entry->holder_state,
					   entry->throttled_by };
	case SITE_PART_HOLDER_STACK:
		return (struct key_value){ .id = entry->holder_stack,
					   .state = lock_type_in(entry->type,
								 KONTEND_APPLICATION_TYPES) };
	case SITE_PART_HOLDER_INTERVAL:
		return (struct key_value){ .id = entry->holder_interval,
					   .state = !!site_holder_thread(entry) };
	case SITE_PART_NODE:
		return (struct key_value){ .id = entry->node };
	case SITE_PART_INTERVAL:
		return (struct key_value){ .id = entry->interval };
	}
	abort();
}

char *key_label(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu)
{
	return key_table[key].label(capture, key_value(capture, key, site, cpu));
}

char *site_cell(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu)
{
	const struct key_info *info = &key_table[key];

	return (info->cell ?: info->label)(capture, key_value(capture, key, site, cpu));
}

char *actor_label(const struct capture *capture, enum key key, uint32_t id, unsigned int context)
{
	return key_table[key].label(capture, (struct key_value){ .id = id, .state = context });
}
