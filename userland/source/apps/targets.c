// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/targets.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "names/proc.h"
#include "util/alloc.h"
#include "util/message.h"

#define MAX_TARGETS 8192

static struct target *find(const struct targets *targets, uint32_t pid)
{
	for (size_t i = 0; i < targets->count; i++)
		if (targets->items[i].pid == pid)
			return &targets->items[i];
	return NULL;
}

const struct target *targets_find(const struct targets *targets, uint32_t pid)
{
	return find(targets, pid);
}

bool targets_descends(const struct targets *targets, uint32_t pid, uint32_t ancestor)
{
	/* Ids that were used again could form a loop. */
	for (size_t i = 0; i < targets->count && pid && pid != ancestor; i++) {
		const struct target *target = find(targets, pid);

		pid = target ? target->parent : 0;
	}
	return pid && pid == ancestor;
}

static void add(struct targets *targets, uint32_t pid, uint32_t parent, enum target_kind kind)
{
	struct target *known = find(targets, pid);

	if (known && parent)
		*known = (struct target){ pid, parent, kind };
	if (!pid || known)
		return;
	if (targets->count == MAX_TARGETS) {
		if (!targets->overflowed)
			message("only %d processes at once are searched for annotations and locks, so process %u and maybe more are left out; choose fewer with -p",
				MAX_TARGETS, pid);
		targets->overflowed = true;
		return;
	}
	targets->items = xgrow(targets->items, &targets->capacity, targets->count + 1,
			       sizeof(struct target));
	targets->items[targets->count++] = (struct target){ pid, parent, kind };
}

void targets_init(struct targets *targets, const struct filter *filter)
{
	*targets = (struct targets){ 0 };
	for (uint32_t i = 0; i < filter->nr_pids; i++)
		add(targets, proc_status_id(filter->pids[i], "Tgid:"), 0, TARGET_PROCESS);
	for (uint32_t i = 0; i < filter->nr_tids; i++)
		add(targets, proc_status_id(filter->tids[i], "Tgid:"), 0, TARGET_THREADS);
}

void targets_add_command(struct targets *targets, uint32_t pid)
{
	add(targets, pid, 0, TARGET_PROCESS);
}

void targets_destroy(struct targets *targets)
{
	free(targets->items);
}

static void add_children(struct targets *targets, uint32_t pid)
{
	DIR *threads = proc_list(pid);
	uint32_t tid, child;

	while ((tid = proc_next_id(threads))) {
		char path[64];
		FILE *list;

		snprintf(path, sizeof(path), "/proc/%u/task/%u/children", pid, tid);
		list = fopen(path, "re");
		if (!list)
			continue;
		while (fscanf(list, "%u", &child) == 1)
			add(targets, child, pid, TARGET_PROCESS);
		fclose(list);
	}
}

/* This process may descend from a target, and the memory that it holds is the others'. */
static bool is_reader(const struct target *target)
{
	return target->parent && target->pid == (uint32_t)getpid();
}

void targets_search(struct targets *targets, memory_found_fn found, void *data)
{
	size_t kept = 0;

	for (size_t i = 0; i < targets->count; i++)
		if (!kill(targets->items[i].pid, 0) || errno != ESRCH)
			targets->items[kept++] = targets->items[i];
	targets->count = kept;

	for (size_t i = 0; i < targets->count; i++) {
		const struct target target = targets->items[i];

		if (!is_reader(&target))
			search_descriptors(target.pid, found, data);
		if (target.kind == TARGET_PROCESS)
			add_children(targets, target.pid);
	}
}

bool targets_search_mappings(const struct targets *targets, memory_found_fn found, void *data)
{
	bool has_library = false;

	for (size_t i = 0; i < targets->count; i++)
		if (!is_reader(&targets->items[i]))
			has_library |= search_mappings(targets->items[i].pid, found, data);
	return has_library;
}

static void ignore(void *data, uint32_t pid, int fd)
{
}

void targets_explain_missing(uint32_t tid)
{
	int err = search_descriptors(tid, ignore, NULL);

	if (err == -ESRCH)
		message("there is no process %u; check the id with ps", tid);
	else if (err == -EXDEV)
		message("cannot look into process %u without this pid namespace's /proc; mount that",
			tid);
	else if (err)
		message("cannot look into process %u: %s; run this as its user, or as root", tid,
			strerror(-err));
	else
		message("process %u is not instrumented, or has recorded nothing yet; build it with <kontend/trace.h>, or preload the pthread shim. As root, its locks are seen with neither",
			tid);
}
