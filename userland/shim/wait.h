/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The contended path. All that can be done before the lock is ours is done then. */
#ifndef SHIM_WAIT_H
#define SHIM_WAIT_H

#include "shim/shim.h"

#pragma GCC visibility push(hidden)

/* Make @call, which found its lock taken, and record the wait. Returns the C library's result. */
int shim_wait(const struct shim_call *call);

#pragma GCC visibility pop

#endif
