/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's records of processes and cgroups, from a perf event that counts nothing.
 * It tells of those that are gone by the time their waits are read.
 */
#ifndef NAMES_SIDEBAND_H
#define NAMES_SIDEBAND_H

#include "names/binaries.h"

struct sideband;

enum sideband_kind {
	SIDEBAND_FORK, /* pid, parent */
	SIDEBAND_EXEC, /* pid, text */
	SIDEBAND_RENAME, /* pid, text */
	SIDEBAND_EXIT, /* pid; of its first thread, which others may outlive */
	SIDEBAND_MAPPING, /* pid, mapping */
	SIDEBAND_CGROUP, /* cgroup_id, text */
	SIDEBAND_LOST,
};

/* Ids are those of our pid namespace. Its strings last until the callback returns. */
struct sideband_record {
	enum sideband_kind kind;
	uint32_t pid;
	uint32_t parent;
	uint64_t cgroup_id;
	const char *text;
	struct file_mapping mapping;
};

/*
 * NULL, with errno set, if perf events are not to be had. @prompt is for a reader that opens each
 * file as it is mapped, and gets it build ids in place of inodes.
 */
struct sideband *sideband_open(bool prompt);
void sideband_close(struct sideband *sideband);

/* Readable when records pile up or, if prompt, as soon as there is any. */
int sideband_fd(const struct sideband *sideband);
/* Report every record in time order. Returns true if there was any. */
bool sideband_read(struct sideband *sideband,
		   void (*callback)(const struct sideband_record *record, void *data), void *data);

#endif
