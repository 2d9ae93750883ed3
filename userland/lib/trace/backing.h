/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The file behind the shared memory: a memfd, or the one that KONTEND_RING names. */
#ifndef LIB_TRACE_BACKING_H
#define LIB_TRACE_BACKING_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* All but the last are called under the setup lock. */

/* Returns how far the file may grow, or 0 if there is none. An empty @path asks for a memfd. */
uint64_t kontend_backing_create(const char *path);
/* Its descriptor, or -1 if the program has closed that and it cannot be opened again. */
int kontend_backing_fd(void);
/* Make sure that storing to this part cannot fault for want of disk space. */
bool kontend_backing_reserve(uint64_t offset, uint64_t bytes);
/* Give it to the reader that @address, a value of APP_ENV_READER, names. */
void kontend_backing_hand_over(const char *address);
/* In a forked child. */
void kontend_backing_forget(void);

#pragma GCC visibility pop

#endif
