// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/names.h"

#include <errno.h>
#include <kontend/kontend.h>
#include <stdlib.h>
#include <string.h>

#include "names/app_places.h"
#include "names/cgroups.h"
#include "names/internal.h"
#include "names/kallsyms.h"
#include "names/known.h"
#include "names/locks.h"
#include "names/proc.h"
#include "names/processes.h"
#include "util/alloc.h"
#include "util/message.h"

#define PODS_DIRECTORY "/var/log/pods"
#define TRUNCATED_FRAME "[truncated]"

/* As a key of the cache, only the addresses in use count. */
struct raw_stack {
	uint32_t process_version; /* 0 without application frames */
	uint16_t nr_kernel;
	bool kernel_cut;
	bool user_cut;
	uint64_t addresses[2 * KONTEND_MAX_STACK_DEPTH];
};

/* Each of a stack's two parts can end in a mark. */
struct frame_list {
	size_t count;
	uint32_t ids[2 * (KONTEND_MAX_STACK_DEPTH + 1)];
};

struct named_stack {
	uint32_t id;
	uint32_t caller; /* the name of the function that chose the lock */
};

struct user_place {
	struct binary *binary;
	uint64_t file_offset;
};

void names_check_generation(struct names *names)
{
	if (!capture_was_reset(names->capture, &names->generation))
		return;
	intern_clear(&names->stacks);
	intern_clear(&names->user_frames);
	intern_clear(&names->tasks);
	intern_clear(&names->threads);
	if (names->locks)
		locks_forget_ids(names->locks);
	app_places_free(names->app_places);
	names->app_places = app_places_new(names->capture);

	/* These hold no ids, but they too would grow for as long as a session runs. */
	cgroups_free(names->cgroups);
	names->cgroups = cgroups_new();
	pods_destroy(&names->pods);
	pods_init(&names->pods, PODS_DIRECTORY);
}

static void apply_record(const struct sideband_record *record, void *data)
{
	struct names *names = data;

	if (record->kind == SIDEBAND_CGROUP)
		cgroups_created(names->cgroups, record->cgroup_id, record->text);
	else
		processes_apply(names->processes, record);
}

/* This makes no system call unless a record is waiting. */
static void read_sideband(struct names *names)
{
	if (names->sideband && sideband_read(names->sideband, apply_record, names))
		intern_clear(&names->tasks);
}

/* A call can be a function's last instruction, so look just before its return address. */
static bool find_function(const struct names *names, uint64_t address, struct kernel_symbol *symbol)
{
	return kallsyms_find(names->kallsyms, address - 1, symbol) && symbol->text;
}

static struct capture_frame kernel_frame(struct names *names, uint64_t address)
{
	struct capture_frame frame = { .address = address };
	struct kernel_symbol symbol;

	if (find_function(names, address, &symbol)) {
		frame.function = capture_add_text(names->capture, symbol.name);
		frame.offset = symbol.offset + 1;
		frame.object = capture_add_text(names->capture, symbol.module);
	}
	return frame;
}

/* Returns false unless @address is in code that process @pid has mapped from a file. */
static bool find_user_frame(struct names *names, uint32_t pid, uint64_t address, bool is_return,
			    struct capture_frame *frame)
{
	struct user_place place = { 0 };
	struct capture_frame *known;
	bool added;

	if (pid)
		place.binary = processes_find_code(names->processes, pid, address - is_return,
						   &place.file_offset);
	if (!place.binary)
		return false;
	known = intern_get(&names->user_frames, &place, sizeof(place), &added);
	if (added) {
		uint64_t offset = place.file_offset;
		char *function = binary_function(place.binary, place.file_offset, &offset);

		known->function = capture_add_text(names->capture, function ?: "");
		known->offset = offset;
		known->object = capture_add_text(names->capture, binary_path(place.binary));
		known->user = 1;
		free(function);
	}
	*frame = *known;
	frame->offset += is_return;
	frame->address = address;
	return true;
}

static void add_frame(struct names *names, struct frame_list *list, struct capture_frame frame)
{
	list->ids[list->count++] = capture_add_frame(names->capture, &frame);
}

uint32_t names_truncated_frame(struct names *names, bool user)
{
	const struct capture_frame frame = {
		.function = capture_add_text(names->capture, TRUNCATED_FRAME),
		.user = user,
	};

	return capture_add_frame(names->capture, &frame);
}

/* Returns the name of the function that chose the lock. */
static uint32_t add_kernel_frames(struct names *names, struct frame_list *list,
				  const struct raw_stack *raw)
{
	bool in_helpers = true;
	uint32_t caller = 0;

	for (size_t i = 0; i < raw->nr_kernel; i++) {
		struct capture_frame frame = kernel_frame(names, raw->addresses[i]);

		if (in_helpers)
			caller = frame.function;
		in_helpers = in_helpers &&
			     known_lock_helper(capture_string(names->capture, caller));
		add_frame(names, list, frame);
	}
	return caller;
}

/*
 * The first address is where the thread ran. Any other may be the application's data, which a bad
 * frame pointer led to, so it is kept only if it is known to be code. One frame with no address
 * stands for those that were left out between two that are kept.
 */
static void add_user_frames(struct names *names, struct frame_list *list, const uint64_t *addresses,
			    size_t count, uint32_t pid)
{
	bool gap = false;

	for (size_t i = 0; i < count; i++) {
		struct capture_frame frame = { .address = addresses[i], .user = 1 };

		if (!find_user_frame(names, pid, addresses[i], i > 0, &frame) && i > 0) {
			gap = true;
			continue;
		}
		if (gap)
			add_frame(names, list, (struct capture_frame){ .user = 1 });
		gap = false;
		add_frame(names, list, frame);
	}
}

static struct named_stack name_new_stack(struct names *names, const struct raw_stack *raw,
					 size_t nr_user, uint32_t pid)
{
	struct frame_list list = { .count = 0 };
	struct named_stack stack = { .caller = add_kernel_frames(names, &list, raw) };

	if (raw->kernel_cut)
		list.ids[list.count++] = names_truncated_frame(names, false);
	add_user_frames(names, &list, raw->addresses + raw->nr_kernel, nr_user, pid);
	/* A folded row has lost all its application frames, and one mark is enough. */
	if (raw->user_cut && (nr_user || !raw->kernel_cut))
		list.ids[list.count++] = names_truncated_frame(names, true);
	stack.id = capture_add_stack(names->capture, list.ids, list.count);
	return stack;
}

/* @cuts has the KONTEND_FLAG_*_CUT bits that concern @stack. */
static struct named_stack name_stack(struct names *names, const struct kontend_record *record,
				     const struct kontend_stack *stack, unsigned int cuts,
				     uint32_t pid)
{
	size_t count = stack->nr_kernel + stack->nr_user;
	struct named_stack *named;
	struct raw_stack raw;
	bool added;

	names_check_generation(names);
	if (!count || count > ARRAY_SIZE(raw.addresses))
		return (struct named_stack){ 0 };
	raw.process_version = 0;
	raw.nr_kernel = stack->nr_kernel;
	raw.kernel_cut = cuts & (KONTEND_FLAG_KERNEL_CUT | KONTEND_FLAG_HOLDER_CUT);
	raw.user_cut = cuts & KONTEND_FLAG_USER_CUT;
	memcpy(raw.addresses, kontend_stack_frames(record, stack), count * sizeof(uint64_t));
	if (stack->nr_user && pid) {
		read_sideband(names);
		processes_need_code(names->processes, pid);
		raw.process_version = processes_version(names->processes, pid);
	}
	named = intern_get(&names->stacks, &raw,
			   offsetof(struct raw_stack, addresses) + count * sizeof(uint64_t),
			   &added);
	if (added)
		*named = name_new_stack(names, &raw, stack->nr_user, pid);
	return *named;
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
		    const struct kontend_key *key, const struct kontend_stack *stack)
{
	unsigned int cuts = record->flags & (KONTEND_FLAG_KERNEL_CUT | KONTEND_FLAG_USER_CUT);
	struct named_stack named = name_stack(names, record, stack, cuts, key->waiter.pid);
	struct capture_site site = {
		.node = names->node,
		.stack = named.id,
		.type = key->type,
		.context = key->context,
		.holder_state = key->holder_state,
		.flags = record->flags & KONTEND_FLAG_SLEEP ? SITE_IS_SLEEP : 0,
	};

	site.lock = locks_name(names->locks, key, named.caller);
	site.waiter = names_task(names, &key->waiter);
	site.holder = names_task(names, &key->holder);
	return capture_add_site(names->capture, &site);
}

/*
 * Cut the scheduler and the lock's own functions off the start of @stack. Returns
 * the KONTEND_LOCK_* that the innermost of them waits for, or -1 if there is none.
 */
static int trim_sleeper(const struct names *names, const struct kontend_record *record,
			struct kontend_stack *stack)
{
	int type = -1;

	for (; stack->nr_kernel; stack->nr_kernel--, stack->offset += sizeof(uint64_t)) {
		uint64_t address = *kontend_stack_frames(record, stack);
		struct kernel_symbol symbol;

		if (!find_function(names, address, &symbol) ||
		    (!kallsyms_in_scheduler(names->kallsyms, address - 1) &&
		     !known_sleep_helper(symbol.name) && known_lock_function(symbol.name) < 0))
			break;
		if (type < 0)
			type = known_lock_function(symbol.name);
	}
	return type;
}

bool names_waiter(struct names *names, const struct kontend_waiter_record *record, uint32_t site,
		  struct capture_waiter *waiter)
{
	const struct kontend_record *header = &record->header;
	unsigned int holder_cut = header->flags & KONTEND_FLAG_HOLDER_CUT;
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
		int type = trim_sleeper(names, header, &stack);

		if (type < 0)
			return false;
		key = (struct kontend_key){ .type = type, .waiter = key.waiter };
		waiter->elapsed_ns = CAPTURE_ELAPSED_UNKNOWN;
		waiter->site = names_site(names, header, &key, &stack);
	}
	waiter->holder_stack =
		name_stack(names, header, &record->holder_stack, holder_cut, key.holder.pid).id;
	return true;
}

static void forget_kernel_names(struct names *names)
{
	intern_clear(&names->stacks);
	locks_forget(names->locks);
}

void names_refresh(struct names *names)
{
	read_sideband(names);
	if (names->kallsyms && kallsyms_refresh(names->kallsyms))
		forget_kernel_names(names);
}

void names_end_period(struct names *names)
{
	read_sideband(names);
	if (names->kallsyms && kallsyms_end_period(names->kallsyms))
		forget_kernel_names(names);
	processes_end_period(names->processes);
	intern_clear(&names->threads);
	intern_clear(&names->tasks);
}

int names_poll_fd(const struct names *names)
{
	return names->sideband ? sideband_fd(names->sideband) : -1;
}

struct names *names_new(struct capture *capture, const struct kernel_layout *layout, uint32_t node,
			bool user_stacks)
{
	struct names *names = xcalloc(1, sizeof(*names));

	names->capture = capture;
	names->node = node;
	names->generation = capture_generation(capture);
	names->stacks.value_size = sizeof(struct named_stack);
	names->user_frames.value_size = sizeof(struct capture_frame);
	names->tasks.value_size = sizeof(uint32_t);
	names->threads.value_size = sizeof(uint32_t);
	names->app_places = app_places_new(capture);

	/* Listen for changes before reading /proc, so that none falls in between. */
	if (layout) {
		names->kallsyms = kallsyms_new("/proc");
		names->locks = locks_new(capture, layout, names->kallsyms);
		names->sideband = sideband_open(user_stacks);
		if (!names->sideband && user_stacks)
			message("cannot follow new processes through perf events (%s), so frames of those that exit early will have no names; run as root, or lower kernel.perf_event_paranoid",
				strerror(errno));
	}
	names->processes = processes_new(layout && user_stacks);
	names->cgroups = cgroups_new();
	pods_init(&names->pods, PODS_DIRECTORY);
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	intern_clear(&names->stacks);
	intern_clear(&names->user_frames);
	intern_clear(&names->tasks);
	intern_clear(&names->threads);
	app_places_free(names->app_places);
	pods_destroy(&names->pods);
	cgroups_free(names->cgroups);
	processes_free(names->processes);
	sideband_close(names->sideband);
	locks_free(names->locks);
	kallsyms_free(names->kallsyms);
	free(names);
}
