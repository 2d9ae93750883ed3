/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A lock's holder. Its name is taken here, as it may have exited when the wait is read. */
#ifndef SHIM_HOLDER_H
#define SHIM_HOLDER_H

#include "shim/shim.h"

#pragma GCC visibility push(hidden)

#define SHIM_READERS (-1)

/* The thread that holds @call's lock, SHIM_READERS, or 0 if there is no telling. */
int shim_holder(const struct shim_call *call);
/* Put @holder, from shim_holder(), in @key. */
void shim_name_holder(const struct shim_call *call, int holder, struct kontend_key *key);

#pragma GCC visibility pop

#endif
