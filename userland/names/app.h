/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names for what an application writes to its rings. They need no device and no
 * privileges, and outlive the process. All that it wrote is distrusted.
 */
#ifndef NAMES_APP_H
#define NAMES_APP_H

#include "names/names.h"

struct names_app;

/* The id of the capture's string for the application's name @id; 0 if it has none. */
typedef uint32_t (*names_app_lookup)(void *data, uint32_t id);

/*
 * One for each piece of shared memory, as soon as it is found: a process that still
 * runs then has its files opened. @pid is its id in our pid namespace, @own_pid in its
 * own, and @comm, which may be NULL, the name to use if /proc has none. With a @pid of 0,
 * as for a file that was left behind, /proc is not asked. Free it before @names.
 */
struct names_app *names_app_new(struct names *names, uint32_t pid, uint32_t own_pid,
				const char *comm, names_app_lookup lookup, void *data);
void names_app_free(struct names_app *app);

/*
 * The task id for the thread that the application calls @own_tid; its own pid gives the
 * process. @comm is NULL, or up to KONTEND_COMM_BYTES that need no final NUL. In another
 * pid namespace, ask as soon as a thread is seen: once it is gone it keeps its own id.
 */
uint32_t names_app_task(struct names_app *app, uint32_t own_tid, const char *comm);

/*
 * The site id for a private copy of a KONTEND_RECORD_WAIT, of which @record->size bytes
 * can be read. 0 if it is malformed; else it is a whole struct kontend_wait_record.
 */
uint32_t names_app_site(struct names_app *app, const struct kontend_record *record);

#endif
