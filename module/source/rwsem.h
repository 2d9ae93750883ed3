/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KONTEND_SOURCE_RWSEM_H
#define KONTEND_SOURCE_RWSEM_H

#include <linux/rwsem.h>

/* The hooks are tried on this lock, which nobody contends for. Its waits do not count. */
extern struct rw_semaphore kontend_trial_rwsem;

#endif
