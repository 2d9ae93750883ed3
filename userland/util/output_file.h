/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where a command's output goes. Every failure is explained on standard error
 * before it is returned.
 */
#ifndef UTIL_OUTPUT_FILE_H
#define UTIL_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* Replace an existing file (--force). Without it, only an empty one is replaced. */
#define OUTPUT_FORCE (1U << 0)
/* Let the file appear only at output_close(), whole, and with exactly the mode given. */
#define OUTPUT_ATOMIC (1U << 1)
/* Refuse a terminal. */
#define OUTPUT_BINARY (1U << 2)
/* With OUTPUT_ATOMIC: let the umask narrow the mode, as it does for other files. */
#define OUTPUT_UMASK (1U << 3)

struct output {
	FILE *file;
	const char *name; /* for messages */
	char *path; /* NULL unless it is a regular file of our making */
	char *temporary; /* the name that it has until it is closed, if any */
	int directory; /* that holds them, while @path is set */
	bool replace;
};

/*
 * Open @path, which must outlive @output; NULL and "-" mean standard output.
 * Pipes, devices and /dev/fd/N are written to as they are; a symbolic link to a file
 * is replaced, not followed. Under sudo the file is given to the user who asked, as util/sudo.h
 * describes, unless it replaces somebody else's. Returns 0 or a negative errno.
 */
int output_open(struct output *output, const char *path, mode_t mode, unsigned int flags);
/* An existing file stays until output_close(), or until this puts the new one in its place. */
int output_publish(struct output *output);
/* Close it, and return a negative errno if any write failed. A closed pipe gets no message. */
int output_close(struct output *output);
/* Close it after a failure, and remove the file that output_open() made. */
void output_discard(struct output *output);

/* 0, or a negative errno if a write failed. Ask soon after writing: stdio keeps no cause. */
int stream_error(FILE *stream);

#endif
