/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread that wakes a lock's waiter has just let go of that lock. */
#ifndef KONTEND_BLAME_RELEASE_H
#define KONTEND_BLAME_RELEASE_H

#include "wait.h"

void kontend_release_wakes(struct task_struct *task, struct kontend_origin origin);

#endif
