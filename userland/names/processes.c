// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What perf's records say of every process's code is noted. But unless all code is wanted, a
 * process's maps are read and its files opened only once one of its addresses needs a name.
 */
#include "names/processes.h"

#include <errno.h>
#include <linux/kontend.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "names/areas.h"
#include "names/code_map.h"
#include "names/perf_map.h"
#include "names/proc.h"
#include "os/clock.h"
#include "util/alloc.h"
#include "util/message.h"

#define MIN_PROCESSES_TO_COMPACT 4096
/* A chain of forks can be endless, so the farthest ancestors are left out. */
#define MAX_ANCESTORS_BYTES 1024
#define MAX_LAYOUTS 4096
/* How old a reading may be: if it explains an address, if it does not, and if it lacks it. */
#define HIT_AGE_NS NS_PER_SECOND
#define MISS_AGE_NS (200 * NS_PER_MS)
#define UNMAPPED_AGE_NS (5 * NS_PER_MS)
/* Reading maps takes the process's mmap_lock, so a pause this many times as long follows. */
#define PAUSE_RATIO 10

struct process {
	char name[KONTEND_COMM_BYTES];
	uint32_t version; /* 0 if this entry is unused */
	unsigned int retired; /* as for its code, from when it is gone */
	bool followed; /* sideband records keep it up to date, and have not told of its exit */
	bool unread; /* its mmap_lock was held when its mappings were wanted */
	bool wanted; /* its files are open */
	uint32_t image; /* shared with its parent from a fork to an exec, if that fork was seen */
	uint32_t parent;
	char *ancestors; /* NULL until they have been traced */
	struct code_map code;
	struct areas areas;
	uint64_t read_ns; /* when its maps were last read */
	uint64_t read_cost_ns; /* how long that took */
	struct perf_map *perf_map; /* NULL until a frame needs it */
	uint64_t perf_map_ns;
};

struct processes {
	struct intern table; /* pid -> struct process */
	struct intern layouts; /* the module's number for one -> a process that has it */
	struct binaries binaries;
	void (*catch_up)(void *data);
	void *data;
	uint32_t last_version;
	bool mappings;
	bool lost_records;
	bool warned;
};

static void note_change(struct processes *processes, struct process *process, bool changed)
{
	if (changed)
		process->version = ++processes->last_version;
}

static uint32_t id_in_proc(uint32_t pid)
{
	return proc_is_ours() ? pid : 0;
}

static void add_mapping(struct processes *processes, struct process *process, uint32_t pid,
			const struct file_mapping *mapping)
{
	struct binaries *binaries = process->wanted ? &processes->binaries : NULL;

	note_change(processes, process,
		    code_map_add(&process->code, mapping, binaries, id_in_proc(pid)));
}

/* Returns false if thread @tid shows no memory. Then what was known of the process stays. */
static bool read_maps_of(struct processes *processes, struct process *process, uint32_t tid)
{
	FILE *file = proc_open_maps(tid);
	struct maps_area area = { 0 };
	bool found = false;

	process->unread = !file && errno == EWOULDBLOCK;
	if (!file)
		return process->unread;
	for (; maps_next(file, &area); found = true) {
		const struct file_mapping mapping = proc_mapping_of(&area);

		if (!found)
			areas_clear(&process->areas);
		areas_add(&process->areas, &area);
		if (area.access[2] == 'x')
			add_mapping(processes, process, tid, &mapping);
	}
	fclose(file);
	return found;
}

/* A process can outlive its first thread. Returns false if it is gone. */
static bool read_mappings(struct processes *processes, struct process *process, uint32_t pid)
{
	uint64_t start_ns = read_clock_ns(CLOCK_MONOTONIC);
	bool found = read_maps_of(processes, process, pid);
	DIR *threads = found ? NULL : proc_list(pid);

	for (uint32_t tid; (tid = proc_next_id(threads));)
		found = found || (tid != pid && read_maps_of(processes, process, tid));
	process->read_ns = read_clock_ns(CLOCK_MONOTONIC);
	process->read_cost_ns = process->read_ns - start_ns;
	return found;
}

static bool is_older(uint64_t time_ns, uint64_t age_ns)
{
	return read_clock_ns(CLOCK_MONOTONIC) - time_ns > age_ns;
}

static void read_again(struct processes *processes, struct process *process, uint32_t pid,
		       uint64_t age_ns)
{
	uint64_t pause_ns = MIN(PAUSE_RATIO * process->read_cost_ns, HIT_AGE_NS);

	if (is_older(process->read_ns, MAX(age_ns, pause_ns)))
		read_mappings(processes, process, pid);
}

static void look_at(struct processes *processes, struct process *process, uint32_t pid)
{
	proc_read_comm(pid, process->name);
	if (!process->parent)
		process->parent = proc_status_id(pid, "PPid:");
	if (process->wanted)
		read_mappings(processes, process, pid);
}

static struct process *get(struct processes *processes, uint32_t pid, bool look_if_new)
{
	struct process *process = intern_get(&processes->table, &pid, sizeof(pid), NULL);

	if (!process->version) {
		process->version = ++processes->last_version;
		process->image = process->version;
		process->wanted = processes->mappings;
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

static void begin_image(struct process *process, uint32_t image)
{
	code_map_retire_all(&process->code);
	areas_clear(&process->areas);
	perf_map_free(process->perf_map);
	process->perf_map = NULL;
	process->read_ns = 0;
	process->image = image;
}

static void apply_fork(struct processes *processes, struct process *child, uint32_t parent_pid)
{
	const struct process *parent = get(processes, parent_pid, true);

	begin_image(child, parent->image);
	child->wanted = processes->mappings;
	child->retired = 0;
	child->followed = true;
	child->parent = parent_pid;
	trace_ancestors(processes, child);
	memcpy(child->name, parent->name, sizeof(child->name));
	note_change(processes, child, code_map_inherit(&child->code, &parent->code));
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
	if (record->kind == SIDEBAND_EXEC)
		begin_image(process, ++processes->last_version);
	if (record->kind == SIDEBAND_EXEC || record->kind == SIDEBAND_RENAME)
		snprintf(process->name, sizeof(process->name), "%s", record->text);
	if (record->kind == SIDEBAND_EXIT)
		process->followed = false;
	if (record->kind == SIDEBAND_MAPPING)
		add_mapping(processes, process, record->pid, &record->mapping);
}

static void forget(struct process *process)
{
	code_map_clear(&process->code);
	areas_clear(&process->areas);
	perf_map_free(process->perf_map);
	free(process->ancestors);
	*process = (struct process){ 0 };
}

static void age(struct processes *processes, struct process *process, uint32_t pid)
{
	if (!process->retired && !process->followed && kill(pid, 0) && errno == ESRCH)
		process->retired = 1;
	if (process->retired && process->retired++ >= RETIRED_PERIODS)
		forget(process);
	else
		note_change(processes, process, code_map_age(&process->code));
}

static bool is_unused(const void *key, void *process, void *data)
{
	return !((struct process *)process)->version;
}

void processes_end_period(struct processes *processes)
{
	struct intern *table = &processes->table;
	uint32_t used = 0;

	for (uint32_t id = 0; id < table->count; id++) {
		struct process *process = intern_value(table, id);

		process->followed &= !processes->lost_records;
		/* An exec may have gone unseen, so what was only noted cannot be trusted. */
		if (process->version && processes->lost_records && !process->wanted)
			begin_image(process, ++processes->last_version);
		if (process->version)
			age(processes, process, *(const uint32_t *)intern_key(table, id, NULL));
		used += !!process->version;
	}
	if (table->count >= MIN_PROCESSES_TO_COMPACT && used < table->count / 2)
		intern_remove_if(table, is_unused, NULL);
	binaries_end_period(&processes->binaries);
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

static struct process *find(const struct processes *processes, uint32_t pid)
{
	struct process *process = intern_find(&processes->table, &pid, sizeof(pid));

	return process && process->version ? process : NULL;
}

/* Its parent, if that still has the memory that it passed on; else NULL. */
static struct process *forked_from(const struct processes *processes, const struct process *child)
{
	struct process *parent = find(processes, child->parent);

	return parent && parent != child && parent->image == child->image ? parent : NULL;
}

/* A parent is read along with its child, since the next children may be gone when they are met. */
static void open_code(struct processes *processes, struct process *process, uint32_t pid)
{
	struct process *parent = forked_from(processes, process);

	process->wanted = true;
	if (parent && !parent->wanted)
		open_code(processes, parent, process->parent);
	code_map_open(&process->code, &processes->binaries, id_in_proc(pid));
	if ((!read_mappings(processes, process, pid) || process->unread) && parent)
		code_map_inherit(&process->code, &parent->code);
	note_change(processes, process, true);
}

static struct process *want(struct processes *processes, uint32_t pid)
{
	struct process *process = find(processes, pid);

	if (!process || !process->wanted)
		processes->catch_up(processes->data);
	else if (!process->unread)
		return process;
	process = get(processes, pid, true);
	if (!process->wanted)
		open_code(processes, process, pid);
	return process;
}

void processes_need_code(struct processes *processes, uint32_t pid)
{
	processes->catch_up(processes->data);
	want(processes, pid);
}

static void update_perf_map(struct processes *processes, struct process *process, uint64_t age_ns)
{
	if (!process->perf_map || !is_older(process->perf_map_ns, age_ns))
		return;
	note_change(processes, process, perf_map_update(process->perf_map));
	process->perf_map_ns = read_clock_ns(CLOCK_MONOTONIC);
}

uint32_t processes_version(struct processes *processes, uint32_t pid)
{
	struct process *process = want(processes, pid);

	update_perf_map(processes, process, MISS_AGE_NS);
	return process->version;
}

static bool has_code(const struct process *process, uint64_t address)
{
	uint64_t offset;

	return code_map_find(&process->code, address, &offset) ||
	       code_map_is_jit(&process->code, address);
}

/* Perf events may be refused, lose records, or miss a CPU that came online later. */
static struct process *look_for(struct processes *processes, uint32_t pid, uint64_t address)
{
	struct process *process = want(processes, pid);

	if (has_code(process, address))
		return process;
	processes->catch_up(processes->data);
	if (!processes->mappings && !has_code(process, address))
		read_again(processes, process, pid,
			   areas_find(&process->areas, address) ? MISS_AGE_NS : UNMAPPED_AGE_NS);
	return process;
}

uint32_t processes_with_layout(struct processes *processes, uint32_t pid, uint64_t layout,
			       uint64_t address)
{
	const struct process *other;
	uint32_t *known;

	if (processes->layouts.count >= MAX_LAYOUTS)
		intern_clear(&processes->layouts);
	known = intern_get(&processes->layouts, &layout, sizeof(layout), NULL);
	if (has_code(look_for(processes, pid, address), address))
		*known = pid;
	other = *known == pid ? NULL : find(processes, *known);
	return other && has_code(other, address) ? *known : pid;
}

struct binary *processes_find_code(struct processes *processes, uint32_t pid, uint64_t address,
				   uint64_t *file_offset)
{
	return code_map_find(&look_for(processes, pid, address)->code, address, file_offset);
}

struct binary *processes_find_data(struct processes *processes, uint32_t pid, uint64_t *address)
{
	return code_map_find_data(&want(processes, pid)->code, address);
}

bool processes_has_file(struct processes *processes, uint32_t pid, const char *name)
{
	return code_map_has_file(&want(processes, pid)->code, name);
}

bool processes_is_jit(struct processes *processes, uint32_t pid, uint64_t address)
{
	return code_map_is_jit(&look_for(processes, pid, address)->code, address);
}

const char *processes_jit_name(struct processes *processes, uint32_t pid, uint64_t address,
			       uint64_t *offset)
{
	struct process *process = want(processes, pid);

	if (!code_map_is_jit(&process->code, address))
		return NULL;
	if (!process->perf_map)
		process->perf_map = perf_map_new(pid);
	update_perf_map(processes, process, UNMAPPED_AGE_NS);
	return perf_map_find(process->perf_map, address, offset);
}

static const struct area *find_area(struct processes *processes, struct process *process,
				    uint32_t pid, uint64_t address)
{
	const struct area *area = areas_find(&process->areas, address);
	uint64_t age_ns = UNMAPPED_AGE_NS;

	if (area)
		age_ns = area->name ? HIT_AGE_NS : MISS_AGE_NS;
	read_again(processes, process, pid, age_ns);
	return areas_find(&process->areas, address);
}

const struct area *processes_find_shared(struct processes *processes, uint32_t pid,
					 uint64_t address)
{
	struct process *process = want(processes, pid);
	struct process *parent = forked_from(processes, process);
	const struct area *area = find_area(processes, process, pid, address);

	if (!process->areas.count && parent)
		area = find_area(processes, parent, process->parent, address);
	return area && area->name ? area : NULL;
}

struct binaries *processes_binaries(struct processes *processes)
{
	return &processes->binaries;
}

struct processes *processes_new(bool mappings, void (*catch_up)(void *data), void *data)
{
	struct processes *processes = xcalloc(1, sizeof(*processes));

	processes->table.value_size = sizeof(struct process);
	processes->layouts.value_size = sizeof(uint32_t);
	processes->mappings = mappings;
	processes->catch_up = catch_up;
	processes->data = data;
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
	intern_clear(&processes->layouts);
	binaries_destroy(&processes->binaries);
	free(processes);
}
