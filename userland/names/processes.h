/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Processes' names, ancestors and code, kept for as long as records may refer to them. */
#ifndef NAMES_PROCESSES_H
#define NAMES_PROCESSES_H

#include "names/sideband.h"

struct processes;

/* Look at all that run now; with @mappings, at their code too. */
struct processes *processes_new(bool mappings);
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

/* Know @pid's code from now on, also if that of other processes is not followed. */
void processes_need_code(struct processes *processes, uint32_t pid);
/* A number that changes whenever processes_find_code() may answer otherwise for @pid. */
uint32_t processes_version(struct processes *processes, uint32_t pid);
/* The file at @address, and where in it. NULL if there is none, or has been another lately. */
struct binary *processes_find_code(struct processes *processes, uint32_t pid, uint64_t address,
				   uint64_t *file_offset);

#endif
