// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/names.h"

#include <errno.h>
#include <kontend/kontend.h>
#include <stdlib.h>
#include <string.h>

#include "capture/lock_types.h"
#include "names/app_locks.h"
#include "names/app_places.h"
#include "names/cgroups.h"
#include "names/debug_files.h"
#include "names/internal.h"
#include "names/kallsyms.h"
#include "names/locks.h"
#include "names/proc.h"
#include "names/processes.h"
#include "names/stacks.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/side_thread.h"

#define PODS_DIRECTORY "/var/log/pods"
/* Cgroups whose tasks never wait add nothing to the dictionary, and so bring no reset. */
#define MAX_NEW_CGROUPS 16384

/* These hold no ids, but they too would grow for as long as a session runs. */
static void forget_cgroups(struct names *names)
{
	cgroups_free(names->cgroups);
	names->cgroups = cgroups_new();
	names->nr_new_cgroups = 0;
	pods_destroy(&names->pods);
	pods_init(&names->pods, PODS_DIRECTORY);
}

struct symbol_reader {
	struct side_thread side;
	struct kallsyms *_Atomic result;
};

void names_check_generation(struct names *names)
{
	if (!capture_was_reset(names->capture, &names->generation))
		return;
	intern_clear(&names->stacks);
	intern_clear(&names->tasks);
	intern_clear(&names->threads);
	intern_clear(&names->functions);
	names->batch++;
	if (names->locks)
		locks_forget_ids(names->locks);
	if (names->layout) {
		objects_forget_ids(names->objects);
		app_locks_forget_ids(names->app_locks);
	}
	app_places_free(names->app_places);
	names->app_places = app_places_new(names->capture);

	forget_cgroups(names);
}

static void apply_record(const struct sideband_record *record, void *data)
{
	struct names *names = data;

	names->nr_new_cgroups += record->kind == SIDEBAND_CGROUP;
	if (record->kind == SIDEBAND_CGROUP)
		cgroups_created(names->cgroups, record->cgroup_id, record->text);
	else
		processes_apply(names->processes, record);
}

/* This makes no system call unless a record is waiting. */
static void read_sideband(void *data)
{
	struct names *names = data;

	if (names->sideband && sideband_read(names->sideband, apply_record, names))
		intern_clear(&names->tasks);
}

uint32_t names_ancestors(struct names *names, uint32_t pid)
{
	read_sideband(names);
	return capture_add_text(names->capture, processes_ancestors(names->processes, pid));
}

uint32_t names_add_task(struct names *names, const struct kontend_task *raw,
			const char *process_comm, uint32_t ancestors)
{
	struct capture_task task = { .tid = raw->tid, .pid = raw->pid, .ancestors = ancestors };

	task.comm = capture_add_string(names->capture, raw->comm, sizeof(raw->comm));
	task.process_comm = task.comm;
	if (raw->pid && raw->pid != raw->tid)
		task.process_comm = capture_add_text(names->capture, process_comm);
	if (raw->cgroup_id) {
		const char *path = cgroups_path(names->cgroups, raw->cgroup_id);

		task.cgroup = capture_add_text(names->capture, path);
		task.pod = capture_add_text(names->capture, pods_find(&names->pods, path));
	}
	return capture_add_task(names->capture, &task);
}

uint32_t names_task(struct names *names, const struct kontend_task *raw)
{
	char comm[KONTEND_COMM_BYTES + 1] = "";
	const char *process_comm = comm;
	uint32_t *id, ancestors;

	if (!raw->tid && !raw->cgroup_id && !raw->comm[0])
		return 0;
	names_check_generation(names);
	id = intern_find(&names->tasks, raw, sizeof(*raw));
	if (id)
		return *id;
	ancestors = names_ancestors(names, raw->pid);
	id = intern_get(&names->tasks, raw, sizeof(*raw), NULL);
	memcpy(comm, raw->comm, sizeof(raw->comm));
	if (raw->pid && raw->pid != raw->tid)
		process_comm = processes_name(names->processes, raw->pid, comm);
	*id = names_add_task(names, raw, process_comm, ancestors);
	return *id;
}

uint32_t names_thread(struct names *names, uint32_t tid, uint32_t pid, const char *comm)
{
	struct kontend_task raw = { .tid = tid, .pid = pid };
	uint32_t *id;
	bool added;

	if (comm)
		memcpy(raw.comm, comm, strnlen(comm, sizeof(raw.comm)));
	names_check_generation(names);
	id = intern_get(&names->threads, &raw, sizeof(raw), &added);
	if (!added)
		return *id;
	if (!raw.pid)
		raw.pid = proc_status_id(tid, "Tgid:");
	if (!raw.comm[0])
		proc_read_comm(tid, raw.comm);
	raw.cgroup_id = cgroups_of_thread(names->cgroups, tid);
	*id = names_task(names, &raw);
	return *id;
}

uint32_t names_site(struct names *names, const struct kontend_record *record,
		    const struct kontend_key *key, const struct kontend_stack *stack,
		    uint64_t waited_ns)
{
	return names_object_site(names, record, key, stack, waited_ns, (struct seen_object){ 0 });
}

uint32_t names_object_site(struct names *names, const struct kontend_record *record,
			   const struct kontend_key *key, const struct kontend_stack *stack,
			   uint64_t waited_ns, struct seen_object object)
{
	struct named_stack named = stacks_name_wait(names, record, key, stack);
	struct capture_site site = {
		.node = names->node,
		.stack = named.id,
		.type = key->type,
		.context = key->context,
		.holder_state = key->holder_state,
		.flags = record->flags & KONTEND_FLAG_SLEEP ? SITE_IS_SLEEP : 0,
	};

	if (lock_type_in(key->type, KONTEND_APPLICATION_TYPES))
		site.lock = app_locks_name(names->app_locks,
					   &(struct seen_wait){ record, key, waited_ns }, &named);
	else
		site.lock = locks_name(names->locks, key, named.caller, named.lock,
				       object.id & KONTEND_OBJECT_KIND_MASK,
				       objects_name(names->objects, key, object));
	site.waiter = names_task(names, &key->waiter);
	site.holder = names_task(names, &key->holder);
	return capture_add_site(names->capture, &site);
}

uint32_t names_cgroup(struct names *names, uint64_t id)
{
	return capture_add_text(names->capture, cgroups_path(names->cgroups, id));
}

uint32_t names_settle_site(struct names *names, uint32_t id)
{
	struct capture_site site = *capture_site(names->capture, id);

	if (!names->app_locks || !(site.flags & SITE_IS_SLEEP))
		return id;
	site.lock = app_locks_settle(names->app_locks, &site);
	return capture_add_site(names->capture, &site);
}

bool names_waiter(struct names *names, const struct kontend_waiter_record *record, uint32_t site,
		  struct capture_waiter *waiter)
{
	const struct kontend_record *header = &record->header;
	struct kontend_stack stack = record->stack;
	struct kontend_key key = record->key;

	*waiter = (struct capture_waiter){
		.site = site,
		.cpu = header->cpu,
		.time_ns = header->time,
		.wait_id = record->wait_id,
		.elapsed_ns = record->elapsed_ns,
	};
	if (header->type == KONTEND_RECORD_SLEEPER) {
		int type = stacks_trim_sleeper(names, header, &stack);

		if (type < 0)
			return false;
		if (!key.lock || key.type != type)
			key = (struct kontend_key){ .type = type, .waiter = key.waiter };
		waiter->elapsed_ns = CAPTURE_ELAPSED_UNKNOWN;
		waiter->site = names_object_site(
			names, header, &key, &stack, 0,
			(struct seen_object){ .id = key.lock ? record->object_id : 0 });
	}
	if (key.holder_state == KONTEND_HOLDER_THROTTLED && record->throttled_by) {
		struct capture_site throttled = *capture_site(names->capture, waiter->site);

		throttled.throttled_by = names_cgroup(names, record->throttled_by);
		waiter->site = capture_add_site(names->capture, &throttled);
	}
	waiter->holder_stack = stacks_name_holder(names, record);
	return true;
}

static void forget_kernel_names(struct names *names)
{
	intern_clear(&names->stacks);
	locks_forget(names->locks);
}

void names_refresh(struct names *names)
{
	unsigned int late_loads = debug_files_late_loads();

	names_check_generation(names);
	names->batch++;
	if (names->late_loads != late_loads)
		intern_clear(&names->stacks);
	names->late_loads = late_loads;
	if (names->app_locks)
		app_locks_begin_batch(names->app_locks);
	read_sideband(names);
	if (names->kallsyms && kallsyms_refresh(names->kallsyms))
		forget_kernel_names(names);
}

uint64_t names_batch(struct names *names)
{
	names_check_generation(names);
	return names->batch;
}

void names_end_period(struct names *names)
{
	if (names->nr_new_cgroups > MAX_NEW_CGROUPS)
		forget_cgroups(names);
	read_sideband(names);
	if (names->kallsyms && kallsyms_end_period(names->kallsyms))
		forget_kernel_names(names);
	processes_end_period(names->processes);
	if (names->objects)
		objects_end_period(names->objects);
	intern_clear(&names->threads);
	intern_clear(&names->tasks);
}

int names_poll_fd(const struct names *names)
{
	return names->sideband ? sideband_fd(names->sideband) : -1;
}

static void read_symbols(struct side_thread *side)
{
	container_of(side, struct symbol_reader, side)->result = kallsyms_new("/proc");
}

void names_begin_symbols(struct names *names)
{
	if (!names->layout || names->kallsyms || names->reader)
		return;
	names->reader = xcalloc(1, sizeof(*names->reader));
	names->reader->side.run = read_symbols;
	if (!side_thread_start(&names->reader->side))
		return;
	free(names->reader);
	names->reader = NULL;
}

bool names_lack_symbols(const struct names *names)
{
	return names->reader && !names->reader->result;
}

void names_await_symbols(struct names *names)
{
	if (!names->layout || names->kallsyms)
		return;
	if (names->reader)
		pthread_join(names->reader->side.thread, NULL);
	names->kallsyms = names->reader ? names->reader->result : kallsyms_new("/proc");
	names->locks = locks_new(names->capture, names->layout, names->kallsyms);
	free(names->reader);
	names->reader = NULL;
}

struct names *names_new(struct capture *capture, const struct kernel_layout *layout, uint32_t node,
			bool user_stacks)
{
	struct names *names = xcalloc(1, sizeof(*names));

	names->capture = capture;
	names->node = node;
	names->layout = layout;
	names->generation = capture_generation(capture);
	names->tasks.value_size = sizeof(uint32_t);
	names->threads.value_size = sizeof(uint32_t);
	names->functions.value_size = sizeof(struct runtime_function);
	names->app_places = app_places_new(capture);

	/* Listen for changes before reading /proc, so that none falls in between. */
	if (layout) {
		names->objects = objects_new(capture, layout);
		names->sideband = sideband_open(user_stacks);
		if (!names->sideband && user_stacks)
			message("cannot follow new processes through perf events (%s), so frames of those that exit early will have no names; run as root, or lower kernel.perf_event_paranoid",
				strerror(errno));
	}
	names->processes = processes_new(layout && user_stacks, read_sideband, names);
	if (layout)
		names->app_locks = app_locks_new(capture, layout, names->processes);
	names->cgroups = cgroups_new();
	pods_init(&names->pods, PODS_DIRECTORY);
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	if (names->reader)
		names_await_symbols(names);
	intern_clear(&names->stacks);
	intern_clear(&names->tasks);
	intern_clear(&names->threads);
	intern_clear(&names->functions);
	app_places_free(names->app_places);
	pods_destroy(&names->pods);
	cgroups_free(names->cgroups);
	processes_free(names->processes);
	sideband_close(names->sideband);
	app_locks_free(names->app_locks);
	objects_free(names->objects);
	locks_free(names->locks);
	kallsyms_free(names->kallsyms);
	free(names);
}
