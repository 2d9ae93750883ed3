/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc says of a process or a thread, if it is there and has our pid namespace's ids. */
#ifndef NAMES_PROC_H
#define NAMES_PROC_H

#include <dirent.h>
#include <linux/kontend_record.h>
#include <stdio.h>

#include "names/binaries.h"
#include "names/maps.h"

/* Does /proc have our pid namespace's ids? If not, nothing below finds anything. */
bool proc_is_ours(void);
/* The file @name of process or thread @id, for the caller to close; or NULL. */
FILE *proc_open(uint32_t id, const char *name);

/* The processes, or with a @pid its threads, for proc_next_id(); or NULL. */
DIR *proc_list(uint32_t pid);
/* 0 after the last, when @list is closed. */
uint32_t proc_next_id(DIR *list);

/* Leaves @comm alone if thread @tid is gone. */
void proc_read_comm(uint32_t tid, char comm[KONTEND_COMM_BYTES]);
/* The last number on a line of its status, such as "Tgid:" or "NSpid:"; 0 if there is none. */
uint32_t proc_status_id(uint32_t tid, const char *label);
/* False if it lives, or there is no telling. A zombie is dead. This takes no mmap_lock. */
bool proc_thread_is_dead(uint32_t pid, uint32_t tid);
/* The path of its version 2 cgroup, for the caller to free; or NULL. */
char *proc_cgroup(uint32_t tid);
/* Its maps, for the caller to close. NULL with EWOULDBLOCK means that its mmap_lock stays held. */
FILE *proc_open_maps(uint32_t pid);
/* Its path lasts as long as @area's. */
struct file_mapping proc_mapping_of(const struct maps_area *area);
/* Calls @found for each executable mapping. Returns false if its mmap_lock stays held. */
bool proc_read_maps(uint32_t pid, void (*found)(const struct file_mapping *mapping, void *data),
		    void *data);

#endif
