// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/app_threads.h"

#include <stdio.h>
#include <string.h>

#include "names/cgroups.h"
#include "names/internal.h"
#include "names/proc.h"

struct thread {
	uint32_t tid; /* in our pid namespace; 0 if it was gone before that was known */
	uint32_t task;
	char comm[KONTEND_COMM_BYTES];
};

static struct thread *get(struct app_threads *threads, uint32_t own_tid)
{
	return intern_get(&threads->known, &own_tid, sizeof(own_tid), NULL);
}

static void translate_new_threads(struct app_threads *threads)
{
	DIR *list = proc_list(threads->pid);
	uint32_t tid;

	while ((tid = proc_next_id(list))) {
		bool added;

		intern_get(&threads->listed, &tid, sizeof(tid), &added);
		if (added)
			*get(threads, proc_status_id(tid, "NSpid:")) =
				(struct thread){ .tid = tid };
	}
}

static void look_for(struct app_threads *threads, struct thread *thread, uint32_t own_tid)
{
	if (own_tid == threads->own_pid)
		thread->tid = threads->pid;
	else if (threads->pid == threads->own_pid)
		thread->tid = own_tid;
	else if (threads->pid && !thread->tid)
		translate_new_threads(threads);
}

uint32_t app_threads_task(struct app_threads *threads, uint32_t own_tid, const char *comm)
{
	struct kontend_task raw = { .pid = threads->pid ?: threads->own_pid };
	bool named = comm && comm[0];
	struct thread *thread;

	if (!own_tid)
		return 0;
	thread = get(threads, own_tid);
	if (thread->task && (!named || !strncmp(comm, thread->comm, sizeof(thread->comm))))
		return thread->task;

	if (!thread->task)
		look_for(threads, thread, own_tid);
	memcpy(raw.comm, named ? comm : threads->comm,
	       strnlen(named ? comm : threads->comm, sizeof(raw.comm)));
	if (!named && thread->tid)
		proc_read_comm(thread->tid, raw.comm);
	raw.tid = thread->tid ?: own_tid;
	raw.cgroup_id = threads->cgroup_id;
	memcpy(thread->comm, raw.comm, sizeof(raw.comm));
	thread->task = names_add_task(threads->names, &raw, threads->comm,
				      names_ancestors(threads->names, threads->pid));
	return thread->task;
}

uint32_t app_threads_holder(struct app_threads *threads, const struct kontend_task *holder)
{
	struct kontend_task raw = { .tid = holder->tid };

	if (holder->pid || !holder->tid)
		return app_threads_task(threads, holder->tid, holder->comm);
	if (threads->pid == threads->own_pid)
		return names_thread(threads->names, holder->tid, 0, holder->comm);
	memcpy(raw.comm, holder->comm, sizeof(raw.comm));
	return names_task(threads->names, &raw);
}

void app_threads_init(struct app_threads *threads, struct names *names, uint32_t pid,
		      uint32_t own_pid, const char *comm)
{
	*threads = (struct app_threads){
		.names = names,
		.pid = pid,
		.own_pid = own_pid,
		.known.value_size = sizeof(struct thread),
	};
	snprintf(threads->comm, sizeof(threads->comm), "%.*s", KONTEND_COMM_BYTES - 1, comm ?: "");
	if (!pid)
		return;
	proc_read_comm(pid, threads->comm);
	threads->cgroup_id = cgroups_of_thread(names->cgroups, pid);
	if (pid != own_pid)
		translate_new_threads(threads);
}

void app_threads_clear(struct app_threads *threads)
{
	intern_clear(&threads->known);
	intern_clear(&threads->listed);
}
