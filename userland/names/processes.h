/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Processes' names, ancestors and code, kept for as long as records may refer to them. */
#ifndef NAMES_PROCESSES_H
#define NAMES_PROCESSES_H

#include "names/sideband.h"

struct area;
struct processes;

/*
 * Look at all that run now; with @mappings, at their code too. @catch_up applies the sideband's
 * records that are waiting.
 */
struct processes *processes_new(bool mappings, void (*catch_up)(void *data), void *data);
void processes_free(struct processes *processes);

/* The files of their code, which applications' names share. They stay @processes'. */
struct binaries *processes_binaries(struct processes *processes);

void processes_apply(struct processes *processes, const struct sideband_record *record);
/* Forget what went before the previous call. */
void processes_end_period(struct processes *processes);

/* The name of process @pid, or else @fallback from now on. It lasts until the next call. */
const char *processes_name(struct processes *processes, uint32_t pid, const char *fallback);

/*
 * The ids of the processes that @pid descends from, as "977 412 1". They are those that it had
 * when it was first seen, even if they have exited since. It lasts until the next call.
 */
const char *processes_ancestors(struct processes *processes, uint32_t pid);

/* Know @pid's code as it is now. Its files stay open from then on. */
void processes_need_code(struct processes *processes, uint32_t pid);
/*
 * @pid if it is known to have code at @address. Else another process that had the module's @layout
 * and has, if there is one.
 */
uint32_t processes_with_layout(struct processes *processes, uint32_t pid, uint64_t layout,
			       uint64_t address);
/* A number, never another process's, that changes whenever @pid's addresses may get other names. */
uint32_t processes_version(struct processes *processes, uint32_t pid);
/* The file at @address, and where in it. NULL if there is none, or has been another lately. */
struct binary *processes_find_code(struct processes *processes, uint32_t pid, uint64_t address,
				   uint64_t *file_offset);
/* The file whose variables are at *@address, which becomes the file's own for it; or NULL. */
struct binary *processes_find_data(struct processes *processes, uint32_t pid, uint64_t *address);
/* Does it run code from a file whose path has @name in it? */
bool processes_has_file(struct processes *processes, uint32_t pid, const char *name);
/* Is @address in executable memory that no file on a disk is behind? */
bool processes_is_jit(struct processes *processes, uint32_t pid, uint64_t address);
/* What its perf map calls such code, and how far into that @address is; or NULL. */
const char *processes_jit_name(struct processes *processes, uint32_t pid, uint64_t address,
			       uint64_t *offset);
/* The shared memory at @address, or NULL. It lasts until the next call. */
const struct area *processes_find_shared(struct processes *processes, uint32_t pid,
					 uint64_t address);

#endif
