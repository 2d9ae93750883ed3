// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A row tells only in which period its waits ended. So what a process no longer has,
 * after an exec, an exit or a new mapping in its place, is retired for two periods
 * before it is forgotten, and an address has a name only if all that held it agree.
 */
#include "names/processes.h"

#include <errno.h>
#include <linux/kontend.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "names/proc.h"
#include "util/alloc.h"
#include "util/message.h"

#define RETIRED_PERIODS 2
#define MIN_PROCESSES_TO_COMPACT 4096
/* A chain of forks can be endless, so the farthest ancestors are left out. */
#define MAX_ANCESTORS_BYTES 1024

struct code {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct binary *binary;
	unsigned int retired; /* 0 while it is mapped; then 1, and one more for each period */
};

struct process {
	char name[KONTEND_COMM_BYTES];
	uint32_t version; /* 0 if this entry is unused */
	unsigned int retired; /* as for its code, from when it is gone */
	bool followed; /* sideband records keep it up to date, and have not told of its exit */
	bool unread; /* its mmap_lock was held when its mappings were wanted */
	bool needs_code; /* its mappings were read on demand, since it last executed a program */
	uint32_t parent;
	char *ancestors; /* NULL until they have been traced */
	struct code *code;
	size_t nr_code;
	size_t code_capacity;
};

struct processes {
	struct intern table; /* pid -> struct process */
	struct binaries binaries;
	uint32_t last_version;
	bool mappings;
	bool lost_records;
	bool warned;
};

static void retire_code(struct process *process, uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < process->nr_code; i++) {
		struct code *code = &process->code[i];

		if (!code->retired && code->start >= start && code->end <= end)
			code->retired = 1;
	}
}

/* Takes over a reference to @code's binary. */
static void add_code(struct processes *processes, struct process *process, const struct code *code)
{
	retire_code(process, code->start, code->end);
	for (size_t i = 0; i < process->nr_code; i++) {
		struct code *old = &process->code[i];

		if (old->start == code->start && old->end == code->end &&
		    old->offset == code->offset && old->binary == code->binary) {
			old->retired = 0;
			binary_put(code->binary);
			return;
		}
	}
	process->code =
		xgrow(process->code, &process->code_capacity, process->nr_code + 1, sizeof(*code));
	process->code[process->nr_code++] = *code;
	process->version = ++processes->last_version;
}

static void add_mapping(struct processes *processes, struct process *process, uint32_t pid,
			const struct file_mapping *mapping)
{
	struct code code = { .start = mapping->start,
			     .end = mapping->end,
			     .offset = mapping->offset };

	/* Compilers at run time make these by the thousand, and they have no symbols. */
	if (!mapping->path[0] || !strcmp(mapping->path, "//anon")) {
		retire_code(process, code.start, code.end);
		return;
	}
	code.binary = binaries_get(&processes->binaries, proc_is_ours() ? pid : 0, mapping);
	add_code(processes, process, &code);
}

struct look {
	struct processes *processes;
	struct process *process;
	uint32_t pid;
};

static void found_mapping(const struct file_mapping *mapping, void *data)
{
	const struct look *look = data;

	add_mapping(look->processes, look->process, look->pid, mapping);
}

static void read_mappings(struct processes *processes, struct process *process, uint32_t pid)
{
	process->unread =
		!proc_read_maps(pid, found_mapping, &(struct look){ processes, process, pid });
}

static void look_at(struct processes *processes, struct process *process, uint32_t pid)
{
	proc_read_comm(pid, process->name);
	if (!process->parent)
		process->parent = proc_status_id(pid, "PPid:");
	if (processes->mappings)
		read_mappings(processes, process, pid);
}

static struct process *get(struct processes *processes, uint32_t pid, bool look_if_new)
{
	struct process *process = intern_get(&processes->table, &pid, sizeof(pid), NULL);

	if (!process->version) {
		process->version = ++processes->last_version;
		if (look_if_new)
			look_at(processes, process, pid);
	} else if (process->unread) {
		read_mappings(processes, process, pid);
	}
	return process;
}

static void trace_ancestors(struct processes *processes, struct process *process)
{
	char *text = xasprintf("%s", "");

	for (uint32_t pid = process->parent; pid && strlen(text) <= MAX_ANCESTORS_BYTES;) {
		const struct process *ancestor = get(processes, pid, true);

		xappendf(&text, "%s%u", *text ? " " : "", pid);
		if (ancestor->ancestors && *ancestor->ancestors) {
			xappendf(&text, " %s", ancestor->ancestors);
			break;
		}
		pid = ancestor->parent;
	}
	while (strlen(text) > MAX_ANCESTORS_BYTES)
		*strrchr(text, ' ') = '\0';
	free(process->ancestors);
	process->ancestors = text;
}

static void look_at_all(struct processes *processes)
{
	DIR *list = proc_list(0);
	uint32_t pid;

	while ((pid = proc_next_id(list)))
		look_at(processes, get(processes, pid, false), pid);
	/* Ancestors are traced now, since one that exits is soon forgotten. */
	for (uint32_t id = 0; id < processes->table.count; id++) {
		struct process *process = intern_value(&processes->table, id);

		if (process->parent && !process->ancestors)
			trace_ancestors(processes, process);
	}
}

static void apply_fork(struct processes *processes, struct process *child, uint32_t parent_pid)
{
	const struct process *parent = get(processes, parent_pid, true);

	retire_code(child, 0, UINT64_MAX);
	child->retired = 0;
	child->followed = true;
	child->parent = parent_pid;
	trace_ancestors(processes, child);
	memcpy(child->name, parent->name, sizeof(child->name));
	for (size_t i = 0; i < parent->nr_code; i++) {
		if (parent->code[i].retired)
			continue;
		binary_hold(parent->code[i].binary);
		add_code(processes, child, &parent->code[i]);
	}
}

void processes_apply(struct processes *processes, const struct sideband_record *record)
{
	struct process *process;

	if (record->kind == SIDEBAND_LOST) {
		processes->lost_records = true;
		return;
	}
	process = get(processes, record->pid, false);
	if (record->kind == SIDEBAND_FORK)
		apply_fork(processes, process, record->parent);
	if (record->kind == SIDEBAND_EXEC) {
		retire_code(process, 0, UINT64_MAX);
		process->needs_code = false;
	}
	if (record->kind == SIDEBAND_EXEC || record->kind == SIDEBAND_RENAME)
		snprintf(process->name, sizeof(process->name), "%s", record->text);
	if (record->kind == SIDEBAND_EXIT)
		process->followed = false;
	if (record->kind == SIDEBAND_MAPPING)
		add_mapping(processes, process, record->pid, &record->mapping);
}

static void forget(struct process *process)
{
	for (size_t i = 0; i < process->nr_code; i++)
		binary_put(process->code[i].binary);
	free(process->code);
	free(process->ancestors);
	*process = (struct process){ 0 };
}

static void age(struct processes *processes, struct process *process, uint32_t pid)
{
	size_t kept = 0;

	if (!process->retired && !process->followed && kill(pid, 0) && errno == ESRCH)
		process->retired = 1;
	if (process->retired && process->retired++ >= RETIRED_PERIODS) {
		forget(process);
		return;
	}
	for (size_t i = 0; i < process->nr_code; i++) {
		struct code *code = &process->code[i];

		if (code->retired && code->retired++ >= RETIRED_PERIODS)
			binary_put(code->binary);
		else
			process->code[kept++] = *code;
	}
	if (kept != process->nr_code)
		process->version = ++processes->last_version;
	process->nr_code = kept;
}

static void compact(struct intern *table)
{
	struct intern used = { .value_size = table->value_size };

	for (uint32_t id = 0; id < table->count; id++) {
		const struct process *process = intern_value(table, id);

		if (process->version)
			memcpy(intern_get(&used, intern_key(table, id, NULL), sizeof(uint32_t),
					  NULL),
			       process, sizeof(*process));
	}
	intern_clear(table);
	*table = used;
}

void processes_end_period(struct processes *processes)
{
	struct intern *table = &processes->table;
	uint32_t used = 0;

	for (uint32_t id = 0; id < table->count; id++) {
		struct process *process = intern_value(table, id);

		process->followed &= !processes->lost_records;
		if (process->version)
			age(processes, process, *(const uint32_t *)intern_key(table, id, NULL));
		used += !!process->version;
	}
	if (table->count >= MIN_PROCESSES_TO_COMPACT && used < table->count / 2)
		compact(table);
	if (!processes->lost_records)
		return;
	if (processes->mappings && !processes->warned)
		message("processes started faster than they could be followed, so some application frames have no names");
	processes->warned = true;
	processes->lost_records = false;
	look_at_all(processes);
}

const char *processes_name(struct processes *processes, uint32_t pid, const char *fallback)
{
	struct process *process = get(processes, pid, true);

	if (!process->name[0])
		snprintf(process->name, sizeof(process->name), "%s", fallback);
	return process->name;
}

const char *processes_ancestors(struct processes *processes, uint32_t pid)
{
	struct process *process;

	if (!pid)
		return "";
	process = get(processes, pid, true);
	if (!process->ancestors)
		trace_ancestors(processes, process);
	return process->ancestors;
}

void processes_need_code(struct processes *processes, uint32_t pid)
{
	struct process *process = get(processes, pid, true);

	if (!processes->mappings && !process->needs_code)
		read_mappings(processes, process, pid);
	process->needs_code = true;
}

uint32_t processes_version(struct processes *processes, uint32_t pid)
{
	return get(processes, pid, true)->version;
}

struct binary *processes_find_code(struct processes *processes, uint32_t pid, uint64_t address,
				   uint64_t *file_offset)
{
	const struct process *process = get(processes, pid, true);
	struct binary *found = NULL;

	for (size_t i = 0; i < process->nr_code; i++) {
		const struct code *code = &process->code[i];
		uint64_t offset = address - code->start + code->offset;

		if (address < code->start || address >= code->end)
			continue;
		if (found && (offset != *file_offset || !binary_same(found, code->binary)))
			return NULL;
		found = code->binary;
		*file_offset = offset;
	}
	return found;
}

struct binaries *processes_binaries(struct processes *processes)
{
	return &processes->binaries;
}

struct processes *processes_new(bool mappings)
{
	struct processes *processes = xcalloc(1, sizeof(*processes));

	processes->table.value_size = sizeof(struct process);
	processes->mappings = mappings;
	binaries_init(&processes->binaries);
	look_at_all(processes);
	return processes;
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	for (uint32_t id = 0; id < processes->table.count; id++)
		forget(intern_value(&processes->table, id));
	intern_clear(&processes->table);
	binaries_destroy(&processes->binaries);
	free(processes);
}
