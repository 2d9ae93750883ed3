/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The shim holds a private copy of the library, and is loaded into programs of every kind. */
#ifndef LIB_TRACE_PRIVATE_COPY_H
#define LIB_TRACE_PRIVATE_COPY_H

#include <stdbool.h>

#include "layout/ring_file.h"

#pragma GCC visibility push(hidden)

/* The shim defines this. Its copy leaves KONTEND_RING and KONTEND_MALLOC to the real library. */
extern const bool kontend_private_copy __attribute__((weak));

static inline bool is_private_copy(void)
{
	return &kontend_private_copy;
}

/* What keeps the shim from working in this process. */
enum app_obstacle kontend_shim_obstacle(void);

/* If this is true, constructors and destructors must call nothing but pthread_atfork(). */
static inline bool stands_aside(void)
{
	return is_private_copy() && kontend_shim_obstacle();
}

#pragma GCC visibility pop

#endif
