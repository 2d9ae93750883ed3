/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An application's threads, from the ids of its pid namespace to tasks with ours. */
#ifndef NAMES_APP_THREADS_H
#define NAMES_APP_THREADS_H

#include "names/names.h"
#include "util/intern.h"

struct app_threads {
	struct names *names;
	uint32_t pid; /* 0 if it is not to be looked for in /proc */
	uint32_t own_pid;
	uint64_t cgroup_id;
	char comm[KONTEND_COMM_BYTES];
	struct intern known; /* own tid -> struct thread */
	struct intern listed; /* our tids that have been translated */
};

/* As names_app_new() and names_app_task(). */
void app_threads_init(struct app_threads *threads, struct names *names, uint32_t pid,
		      uint32_t own_pid, const char *comm);
void app_threads_clear(struct app_threads *threads);
uint32_t app_threads_task(struct app_threads *threads, uint32_t own_tid, const char *comm);
/* The holder of a lock that processes share may be a thread of another, and then has no pid. */
uint32_t app_threads_holder(struct app_threads *threads, const struct kontend_task *holder);

#endif
