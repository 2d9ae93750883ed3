/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The applications' side of the live source: finds their memory, and merges their rings.
 * Trouble with one of them is explained and counted, and is never a failure.
 */
#ifndef SOURCE_APPS_APPS_H
#define SOURCE_APPS_APPS_H

#include "source/context.h"

struct apps;

/* It follows nothing until it is told to. @context must be complete. */
struct apps *apps_new(struct live_context *context);
/* NULL is harmless. */
void apps_free(struct apps *apps);
/* The context has another capture and names. Call before the old ones are freed. */
void apps_renew(struct apps *apps);

/* Follow every process that the commands which we start from now on give rise to. */
void apps_follow_commands(struct apps *apps);
/* One has started. Also search it and its offspring, who may lose the environment or the network. */
void apps_set_command(struct apps *apps, uint32_t pid);
/* Follow the configuration's pids and tids. */
void apps_follow_targets(struct apps *apps);
/* Look at them once with search_mappings(). */
void apps_search_harder(struct apps *apps);
/* Read the file @fd, or @memory. These return NULL, or why they cannot. */
const char *apps_add_file(struct apps *apps, const char *path, int fd);
const char *apps_add_memory(struct apps *apps, const char *name, const void *memory, size_t bytes);
/* Has any process been found to be instrumented? */
bool apps_found_any(const struct apps *apps);
/* Is some memory of process @pid being read? */
bool apps_have_process(const struct apps *apps, uint32_t pid);

/* Leave out all that has been recorded so far. */
void apps_start(struct apps *apps);
/* In place of apps_start(): copy all that, so that one pass gets it however fast rings turn. */
void apps_freeze(struct apps *apps);
/* The next pass, which ends a period, also adds the open waits to it. */
void apps_list_waiters(struct apps *apps);
/* The next pass is the last, so it must look for new memory. */
void apps_stop(struct apps *apps);

/* Readable when a pass is wanted; or -1. */
int apps_fd(const struct apps *apps);
/* When one is wanted anyway, since applications wake nobody. */
uint64_t apps_deadline_ns(const struct apps *apps, uint64_t now_ns);
bool apps_are_crowded(const struct apps *apps);

/*
 * A pass, in the order of these calls. Read the clock for its horizon after the first. The
 * pass that @ends_period must hold back nothing older than that, and adds the timers and the
 * dropped waits to the pending period.
 */
void apps_prepare_pass(struct apps *apps, bool ends_period);
void apps_begin_pass(struct apps *apps);
int apps_pass_until(struct apps *apps, uint64_t time_ns, struct capture_sink *sink);
int apps_end_pass(struct apps *apps, uint64_t time_ns, struct capture_sink *sink);
/* The time of the newest record that was read. */
uint64_t apps_newest_ns(const struct apps *apps);

#endif
