/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The file behind the shared memory: a memfd, or the one that KONTEND_RING names. */
#ifndef LIB_TRACE_BACKING_H
#define LIB_TRACE_BACKING_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* All but kontend_backing_forget() are called under the setup lock. */

/* Create the file, or a memfd if @path is empty. Returns how far it may grow, or 0 on failure. */
uint64_t kontend_backing_create(const char *path);
/* The file's descriptor, or -1 if the program has closed it and it cannot be opened again. */
int kontend_backing_fd(void);
/* Make sure that storing to this part cannot fault for want of disk space. */
bool kontend_backing_reserve(uint64_t offset, uint64_t bytes);
/* Close the file, after a failure to map it or in a forked child. */
void kontend_backing_forget(void);

#pragma GCC visibility pop

#endif
