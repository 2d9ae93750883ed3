/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns the module's addresses and ids into entries of a capture's dictionary,
 * from what the running machine knows. Results are cached until the dictionary is reset.
 */
#ifndef NAMES_NAMES_H
#define NAMES_NAMES_H

#include "capture/stream.h"
#include "names/objects.h"

struct kernel_layout;
struct names;

/*
 * Call before recording starts; @capture and @layout must outlive the result.
 * What cannot be named, such as symbols that the kernel hides, gets one warning
 * that says what to do, and is no error. With no @layout, only tasks and
 * applications (names/app.h) can be named.
 */
struct names *names_new(struct capture *capture, const struct kernel_layout *layout, uint32_t node,
			bool user_stacks);
void names_free(struct names *names);

/* Begin to read the kernel's symbols in another thread. That is optional. */
void names_begin_symbols(struct names *names);
/* Is that thread still reading? */
bool names_lack_symbols(const struct names *names);
/* Call before any of the module's waits is named. */
void names_await_symbols(struct names *names);

/* Catch up with modules and processes. Call before each batch of records. */
void names_refresh(struct names *names);
/* Until this changes, a caller may reuse the ids that it got. */
uint64_t names_batch(struct names *names);
/*
 * Call after each period's rows and events. What went before the previous call
 * (modules, processes, their code) can be in no later record, and is forgotten.
 */
void names_end_period(struct names *names);
/* Readable when names_refresh() should run soon, to see a process before it exits; or -1. */
int names_poll_fd(const struct names *names);

/* The task id for a thread as the module describes it. */
uint32_t names_task(struct names *names, const struct kontend_task *raw);
/*
 * The same from ids in our pid namespace, asking /proc for the rest. @pid may be 0 if unknown.
 * @comm is NULL, or up to KONTEND_COMM_BYTES that need no final NUL.
 */
uint32_t names_thread(struct names *names, uint32_t tid, uint32_t pid, const char *comm);
/* The same when all is known, with @process_comm as its process's name. Nothing is remembered. */
uint32_t names_add_task(struct names *names, const struct kontend_task *raw,
			const char *process_comm, uint32_t ancestors);
/* The string for the @ancestors of a task of process @pid, which is 0 if it is unknown. */
uint32_t names_ancestors(struct names *names, uint32_t pid);

/* The site id for a record's @key and @stack. @waited_ns is a wait's or a waiter's time, or 0. */
uint32_t names_site(struct names *names, const struct kontend_record *record,
		    const struct kontend_key *key, const struct kontend_stack *stack,
		    uint64_t waited_ns);
/* The same for a record that may tell of its lock's @object. */
uint32_t names_object_site(struct names *names, const struct kontend_record *record,
			   const struct kontend_key *key, const struct kontend_stack *stack,
			   uint64_t waited_ns, struct seen_object object);
/* The stack in @record, of a thread of process @pid that held a lock of @type. */
uint32_t names_holder_stack(struct names *names, const struct kontend_holder_stack_record *record,
			    unsigned int type, uint32_t pid);
/* The string for the path of the cgroup @id. */
uint32_t names_cgroup(struct names *names, uint64_t id);
/* Site @id with the name that its lock has by now. Later waits can show two locks to be one. */
uint32_t names_settle_site(struct names *names, uint32_t id);

/*
 * Fill @waiter from a KONTEND_RECORD_WAITER and its @site, or a KONTEND_RECORD_SLEEPER. Returns
 * false for a sleeper that waits for no lock. One that does has the lock's type
 * from its stack, no address, no holder, and CAPTURE_ELAPSED_UNKNOWN.
 */
bool names_waiter(struct names *names, const struct kontend_waiter_record *record, uint32_t site,
		  struct capture_waiter *waiter);

#endif
